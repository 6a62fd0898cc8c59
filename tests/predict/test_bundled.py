"""Terse, live-style messages to the bundled bots."""

import pytest

from orchestrator.config.loading import load_config
from orchestrator.predict.settings import PredictorSettings
from orchestrator.turns.messages import Author, Line
from orchestrator.turns.prediction import Exchange, Request, Situation
from tests.predict.cold_start import build_predictor

ADA, BEN = Author("ada", "Ada"), Author("ben", "Ben")
OPENINGS = {
    "hotel_bot": "I need a hotel",
    "restaurant_bot": "book me a table",
    "train_bot": "I need a train",
    "taxi_bot": "get me a taxi",
    "attraction_bot": "what is there to see",
}


@pytest.fixture(scope="module")
def predictor(encoder):
    return build_predictor(load_config(None).profiles, PredictorSettings(), encoder)


def after(bot, reply, text, *, alone):
    lines = [Line("1", ADA, OPENINGS[bot], None), Line("2", Author(bot, bot, "bot"), reply, None, "ada")]
    if not alone:
        lines.append(Line("3", BEN, "that film last night was so good", None))
    return Situation(
        text,
        "ada",
        history=(Exchange("1", OPENINGS[bot], None, bot=bot, reply=reply),),
        floor=bot,
        question=reply if reply.endswith("?") else "",
        lines=tuple(lines),
        alone=alone,
    )


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize(
    ("text", "bot"),
    [
        ("hotel", "hotel_bot"),
        ("cheap room for tonight", "hotel_bot"),
        ("somewhere to stay with parking", "hotel_bot"),
        ("table for two", "restaurant_bot"),
        ("any good italian places?", "restaurant_bot"),
        ("where can we eat", "restaurant_bot"),
        ("train on friday", "train_bot"),
        ("when's the last train", "train_bot"),
        ("taxi please", "taxi_bot"),
        ("cab to the station at 6", "taxi_bot"),
        ("any museums?", "attraction_bot"),
        ("things to do with kids", "attraction_bot"),
        ("did you see the match last night?", None),
        ("haha that's great", None),
        ("anyone up for lunch?", None),
        ("my code won't compile", None),
    ],
)
def test_first_messages(predictor, text, bot, alone):
    lines = () if alone else (Line("1", BEN, "morning all", None),)
    prediction = predictor.predict(Situation(text, "ada", lines=lines, alone=alone))
    assert (prediction.bot, prediction.unsure) == (bot, False)


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("bot", OPENINGS)
@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Shall I book it?", "yes"),
        ("Shall I book it?", "yes please"),
        ("Shall I book it?", "no"),
        ("Shall I book it?", "ok"),
        ("Shall I book it?", "actually make it saturday"),
        ("Shall I book it?", "how much is it?"),
        ("For how many people?", "for two"),
        ("For how many people?", "4"),
        ("Which day?", "friday"),
        ("Which day?", "tomorrow"),
        ("What time?", "7pm"),
        ("Which part of town?", "the centre"),
        ("Which part of town?", "don't mind"),
        ("Which one?", "the second one"),
    ],
)
def test_an_answer_goes_to_the_bot_that_asked(predictor, bot, question, text, alone):
    prediction = predictor.predict(after(bot, question, text, alone=alone))
    assert (prediction.bot, prediction.unsure) == (bot, False)


@pytest.mark.parametrize("reply", ["Shall I book it?", "Booked. Your reference is K7Q2."])
@pytest.mark.parametrize(
    "text",
    [
        "haha yeah I loved that film",
        "did anyone watch the football?",
        "my cat is being ridiculous today",
        "how was your weekend?",
        "lol",
    ],
)
def test_chat_after_using_a_bot_gets_silence(predictor, reply, text):
    assert predictor.predict(after("hotel_bot", reply, text, alone=False)).bot is None


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize(
    ("text", "bot"),
    [
        ("I also need a train to the coast", "train_bot"),
        ("a taxi from the hotel to the restaurant", "taxi_bot"),
        ("find a restaurant near the hotel", "restaurant_bot"),
    ],
)
def test_a_new_request_changes_bot(predictor, text, bot, alone, request):
    if alone and bot == "taxi_bot":
        request.applymarker(pytest.mark.xfail(reason="a near tie with the bot whose question is pending"))
    assert predictor.predict(after("hotel_bot", "Which day?", text, alone=alone)).bot == bot


@pytest.mark.parametrize(
    ("text", "bot", "also"),
    [
        ("I need a hotel and a taxi", "hotel_bot", {"taxi_bot": "I need a taxi"}),
        ("I need a taxi and a hotel", "taxi_bot", {"hotel_bot": "I need a hotel"}),
        ("book a hotel and taxi", "hotel_bot", {"taxi_bot": "taxi"}),
        (
            "Book a table for two. I also need a cab at 7",
            "restaurant_bot",
            {"taxi_bot": "I also need a cab at 7"},
        ),
        (
            "I need a hotel with parking and wifi, and a train on Friday",
            "hotel_bot",
            {"train_bot": "I need a train on Friday"},
        ),
        (
            "I need a train, a hotel and a taxi",
            "train_bot",
            {"hotel_bot": "I need a hotel", "taxi_bot": "I need a taxi"},
        ),
        ("a taxi from the hotel to the restaurant", "taxi_bot", {}),
        ("I need a taxi between the hotel and the restaurant", "taxi_bot", {}),
        ("a hotel with parking and wifi", "hotel_bot", {}),
        ("a hotel with a pool and a restaurant", "hotel_bot", {}),
        ("I need a taxi and I want to leave the hotel by 5", "taxi_bot", {}),
        ("Thanks for the hotel. I also need a taxi", "taxi_bot", {}),
        ("hello and I need a train", "train_bot", {}),
        ("find me a hotel and that's all, thanks", "hotel_bot", {}),
    ],
)
def test_further_requests(predictor, text, bot, also):
    prediction = predictor.predict(Situation(text))
    assert (prediction.bot, prediction.unsure) == (bot, False)
    assert prediction.also == tuple(Request(*pair) for pair in also.items())


def test_splitting_can_be_switched_off(encoder):
    whole = build_predictor(load_config(None).profiles, PredictorSettings(split_requests=False), encoder)
    assert whole.predict(Situation("I need a hotel and a taxi")).also == ()
