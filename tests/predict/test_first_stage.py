"""Plain messages are settled from static vectors, and get the answer that the encoder would lead to."""

from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from orchestrator.config.deciders import cold_policy
from orchestrator.predict import first_stage
from orchestrator.predict.settings import PredictorSettings
from orchestrator.runtime.caches import clear_text_caches
from orchestrator.turns.messages import Author, Line
from orchestrator.turns.prediction import Exchange, Situation
from tests.learning.workplace import config_of
from tests.predict.cold_start import build_predictor
from tests.predict.roster_trials import Roster

MID_CONVERSATION = {
    "speaker": "ada",
    "floor": "helpdesk",
    "alone": False,
    "history": (
        Exchange("1", "I want next Friday off", None, bot="leave", reply="Booked."),
        Exchange("2", "the vpn drops every hour", None, bot="helpdesk", reply="Try the new client."),
        Exchange("3", "brb, getting coffee", None),
    ),
    "lines": (Line("4", Author("bo", "Bo"), "what a match that was last night", None),),
}


def weigh(encoder, situation):
    """Who is wanted, and after how many passes of the encoder."""
    policy = cold_policy(config_of(), encoder)
    clear_text_caches()
    opinion = policy.weigh(situation)
    assert sum(opinion.shares.values()) == pytest.approx(1)
    bot = max(opinion.shares, key=opinion.shares.get) if opinion.silence < 0.5 else None
    return bot, encoder.read.cache_info().misses


def test_plain_talk_needs_no_pass_unless_a_bot_must_be_found_for_it(encoder):
    talk = "haha yes, the match was brilliant"
    assert weigh(encoder, Situation(talk, **MID_CONVERSATION)) == (None, 0)
    assert weigh(encoder, Situation(talk, wanted=True, **MID_CONVERSATION))[1] == 1


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("the vpn still drops, can you reset it?", "helpdesk"),
        ("how many days of holiday do I have left?", "leave"),
        ("haha yes, the match was brilliant", None),
    ],
)
def test_earlier_messages_are_never_encoded(encoder, monkeypatch, text, due):
    monkeypatch.setattr("orchestrator.predict.cold.settle", lambda *_: None)
    assert weigh(encoder, Situation(text, **MID_CONVERSATION)) == (due, 1)


@pytest.mark.parametrize("name", ["company", "games", "german"])
def test_it_seldom_changes_an_answer(encoder, monkeypatch, name):
    roster = Roster.read(Path(__file__).with_name("rosters") / f"{name}.toml")
    predictor = build_predictor(roster.profiles, PredictorSettings(), encoder)
    situations = [situation for trials in roster.trials.values() for situation, _ in trials]
    staged = [predictor.predict(each).bot for each in situations]
    monkeypatch.setattr(first_stage, "SURE_OF_SILENCE", 2)
    monkeypatch.setattr(first_stage, "SURE_OF_A_BOT", 2)
    assert (
        fmean(predictor.predict(each).bot == bot for each, bot in zip(situations, staged, strict=True)) > 0.97
    )


def test_an_estimate_is_nearest_to_its_own_text(encoder):
    texts = ["my laptop will not boot", "book a table for two", "is the payroll run late?", "kubectl hangs"]
    cosines = np.array([*map(encoder.estimate, texts)]) @ encoder.encode_all(texts).T
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert cosines.diagonal().min() > 0.6


@pytest.mark.parametrize("text", ["", "\u200b", "🙂", "word " * 10_000])
def test_any_text_has_a_unit_estimate(encoder, text):
    assert np.linalg.norm(encoder.estimate(text)) == pytest.approx(1, abs=1e-5)
