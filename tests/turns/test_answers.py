import pytest

from orchestrator.turns.answers import after_offer, after_red


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        *[
            (text, "go_on")
            for text in ("Let’s move on", "yes", "sorry, just kidding", "no, carry on", "don't end it")
        ],
        *[(text, "end") for text in ("END", "bye!", "yes, end the conversation", "nope", "I'm done here")],
        *[(text, None) for text in ("ok, for two people", "stop at the station", "on Friday", "", "?")],
    ],
)
def test_the_choice_after_red(text, answer):
    assert after_red(text) == answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        *[(text, "accept") for text in ("Yes please", "ok", "go ahead", "sure, at 5pm", "yes thanks", "👍")],
        *[(text, "dismiss") for text in ("no", "not now", "no thanks", "never mind")],
        *[(text, None) for text in ("ok thanks", "what's the address?", "thanks, bye")],
    ],
)
def test_the_answer_to_an_offer(text, answer):
    assert after_offer(text) == answer
