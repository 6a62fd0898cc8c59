"""The cold start on rosters that no weight was fitted to.

The bounds sit a little under the measured figures. They catch regressions and are not goals.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from orchestrator.predict.cold import ColdPolicy
from orchestrator.predict.encoder import Encoder, Reading
from orchestrator.predict.settings import PredictorSettings
from orchestrator.predict.weights import Weights
from orchestrator.predict.wording import wording
from orchestrator.runtime.caches import clear_text_caches
from orchestrator.turns.prediction import Exchange, Situation
from orchestrator.turns.roster import Profile
from tests.predict.cold_start import build_predictor
from tests.predict.roster_trials import Roster

ROSTERS = Path(__file__).with_name("rosters")


@cache
def roster(name):
    return Roster.read(ROSTERS / f"{name}.toml")


@pytest.fixture(scope="module")
def company(encoder):
    return build_predictor(roster("company").profiles, PredictorSettings(), encoder)


@pytest.mark.parametrize(
    ("name", "reached"),
    [("company", 0.75), ("office", 0.74), ("bank", 0.7), ("games", 0.8), ("broad", 0.79)],
)
def test_requests_reach_their_bot_and_small_talk_is_left_alone(encoder, name, reached):
    predictor = build_predictor(roster(name).profiles, PredictorSettings(), encoder)
    assert roster(name).accuracy(predictor, "requests") >= reached
    assert roster(name).accuracy(predictor, "small talk") >= 0.92
    assert roster(name).accuracy(predictor, "small talk after a bot") >= (0.7 if name == "bank" else 0.85)


def test_an_office_whose_requests_were_written_blind(encoder):
    predictor = build_predictor(roster("workplace").profiles, PredictorSettings(), encoder)
    assert roster("workplace").accuracy(predictor, "requests") >= 0.82
    assert roster("workplace").accuracy(predictor, "small talk") >= 0.85


def test_follow_ups_stay_with_their_bot_and_are_never_ties(company):
    assert roster("company").accuracy(company, "follow-ups") >= 0.72
    assert not any(company.predict(trial).unsure for trial, _ in roster("company").trials["follow-ups"])


def test_most_requests_that_no_bot_covers_get_silence(company):
    assert roster("company").accuracy(company, "uncovered") >= 0.6


def test_a_description_is_enough(encoder):
    bare = [replace(profile, examples=()) for profile in roster("company").profiles]
    predictor = build_predictor(bare, PredictorSettings(), encoder)
    assert roster("company").accuracy(predictor, "requests") >= 0.7
    assert roster("company").accuracy(predictor, "small talk") >= 0.9


def test_a_single_bot_does_not_answer_everything(encoder):
    predictor = build_predictor(roster("company").profiles[:1], PredictorSettings(), encoder)
    asked = predictor.predict(Situation("I forgot my password"))
    assert (asked.bot, asked.runner_up, asked.unsure) == ("helpdesk", None, False)
    assert predictor.predict(Situation("my daughter lost her first tooth")).bot is None


def test_a_bot_is_found_among_a_hundred(encoder):
    crowd = [Profile(f"branch{n}", f"Gives the opening hours of shop number {n}.") for n in range(96)]
    predictor = build_predictor([*crowd, *roster("company").profiles], PredictorSettings(), encoder)
    prediction = predictor.predict(Situation("deploy the website to production"))
    assert prediction.bot == "ci"
    assert len(prediction.scores) == 100


@pytest.mark.parametrize("text", ["", " ", "?", "🙂", "你好", "and and and", "a, a, a. also", "vpn " * 5000])
@pytest.mark.parametrize("wanted", [False, True])
def test_any_text_gets_probabilities(company, text, wanted):
    prediction = company.predict(Situation(text, wanted=wanted))
    assert sum(prediction.scores.values()) + prediction.silence == pytest.approx(1)
    assert prediction.bot or not wanted


def test_a_floor_held_by_a_removed_bot_is_ignored(company):
    history = (Exchange("1", "hello", None, bot="gone", reply="Which day?"),)
    situation = Situation("my laptop won't boot", history=history, floor="gone", question="Which day?")
    assert company.predict(situation).bot == "helpdesk"


def test_twin_bots_are_a_tie(encoder):
    helpdesk, people, *_ = roster("company").profiles
    twins = [replace(helpdesk, key="desk1"), replace(helpdesk, key="desk2"), people]
    prediction = build_predictor(twins, PredictorSettings(), encoder).predict(Situation("I can't log in"))
    assert prediction.unsure
    assert {prediction.bot, prediction.runner_up} == {"desk1", "desk2"}


def test_a_clear_request_has_no_runner_up(company):
    prediction = company.predict(Situation("my vpn won't connect"))
    assert (prediction.bot, prediction.runner_up, prediction.unsure) == ("helpdesk", None, False)


def test_off_topic_is_judged_even_when_a_bot_is_wanted(company):
    assert company.predict(Situation("penguins are my favourite animal", wanted=True)).off_topic
    assert not company.predict(Situation("reset my password", wanted=True)).off_topic


def test_the_operator_can_ask_for_more_confidence(encoder):
    strict = build_predictor(roster("company").profiles, PredictorSettings(min_confidence=1), encoder)
    assert strict.predict(Situation("meal allowance?")).bot is None
    assert strict.predict(Situation("meal allowance?", wanted=True)).bot == "expenses"


@pytest.mark.parametrize(
    "text",
    [
        "please do NOT deploy to production today",
        "thanks for resetting my password yesterday",
        "remember when the vpn was down for a whole week",
        "fyi I already submitted my expenses",
    ],
)
def test_talking_about_a_thing_is_not_asking_for_it(company, text):
    assert company.predict(Situation(text, alone=False)).bot is None


@pytest.mark.parametrize(
    "text",
    [
        "https://vpn.example.com/password-reset",
        "<https://ci.example.com|deploy>",
        "🎉🎉",
        ":rocket:",
        "!deploy prod",
    ],
)
def test_links_emoji_and_other_bots_commands_get_silence_unless_a_bot_is_addressed(company, text):
    history = (Exchange("1", "deploy the site", None, bot="ci", reply="Done."),)
    assert company.predict(Situation(text, history=history, floor="ci")).bot is None
    assert company.predict(Situation(text, wanted=True)).bot


def test_a_link_can_answer_a_question_and_an_example_makes_a_prefix_a_bots_own(encoder, company):
    question = "Which pull request?"
    history = (Exchange("1", "rerun the build", None, bot="ci", reply=question),)
    answer = Situation("https://git.example.com/pull/12", history=history, floor="ci", question=question)
    assert company.predict(answer).bot == "ci"
    dice = Profile("dice", "Rolls dice.", ("!roll 2d6", "!roll a d20"))
    predictor = build_predictor([*roster("company").profiles, dice], PredictorSettings(), encoder)
    assert predictor.predict(Situation("!roll 2d6")).bot == "dice"


def test_an_unknown_language_gets_silence_unless_addressed_or_close_to_an_example(encoder):
    german = roster("german")
    predictor = build_predictor(german.profiles, PredictorSettings(), encoder)
    assert german.accuracy(predictor, "small talk") == german.accuracy(predictor, "uncovered") == 1
    assert {predictor.predict(trial).bot for trial, _ in german.mistakes(predictor, "requests")} == {None}
    assert predictor.predict(Situation("mein Laptop startet nicht mehr")).bot == "it"
    assert predictor.predict(Situation("ich kann nichts drucken", wanted=True)).bot


def test_nothing_is_ruled_out_and_erasure_empties_the_caches(encoder):
    policy = ColdPolicy(roster("broad").profiles, encoder, Weights.load())
    opinion = policy.weigh(Situation("penguins are my favourite animal"))
    assert len(opinion.shares) == len(roster("broad").profiles)
    assert min(*opinion.shares.values(), opinion.silence, 1 - opinion.silence) > 0
    clear_text_caches()
    assert encoder.encode.cache_info().currsize == wording.cache_info().currsize == 0


def test_another_encoder_works():
    """This one has another size, other axes, and a large offset that makes all texts look alike."""
    other = Encoder.load()
    read, turn = other.read, np.linalg.qr(np.random.default_rng(0).normal(size=(512, 384)))[0].astype("f4")
    other.read = cache(lambda text: Reading(read(text).ids, read(text).tokens @ turn.T + np.float32(0.5)))
    assert Encoder.load().is_default and not other.is_default
    predictor = build_predictor(roster("company").profiles, PredictorSettings(), other)
    assert roster("company").accuracy(predictor, "requests") >= 0.68
    assert roster("company").accuracy(predictor, "small talk") >= 0.9
