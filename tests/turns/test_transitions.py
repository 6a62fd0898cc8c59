"""What holds of a conversation after any run of events."""

import random
from functools import cache
from typing import get_args

from bots import Interjection
from bots.content import Content
from orchestrator.store.writes import CONVERSATION
from orchestrator.turns import transitions as t
from orchestrator.turns.conversation import HISTORY, Conversation
from orchestrator.turns.decision import Decision, Settlement
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.turns.prediction import Prediction, Request
from orchestrator.turns.probes import Count
from orchestrator.turns.rules import Ruling

BOTS = ("it", "hr")
ADA, PLACE = Author("ada", "Ada"), Place("test", "acme", "general")
FLOOR_SECONDS, CONVERSATION_SECONDS = 600, 7200
ASIDE = Interjection("ticket", "Asks for the ticket", hand_to="hr")


def resumed(now, bots=BOTS):
    return t.Resumed(now, f"c{now}", bots, FLOOR_SECONDS, CONVERSATION_SECONDS)


def decided(now, bot="it", also=(), **fields):
    message = Message(PLACE, f"m{now}", ADA, Content(f"<words {now}>"), now)
    ruling = Ruling("rule", "reason", None, {bot: "obligation"} if bot else {})
    return Decision(message, message.text, ruling, Prediction(bot, also=also), **fields)


def events_of_a_message(rng, now):
    bot, other = rng.sample(BOTS, 2)
    fields = rng.choice([{}, {}, {"also": (Request(other, f"<words {now}>"),)}, {"interjections": (ASIDE,)}])
    decision, question = decided(now, bot, **fields), rng.choice(["", "Which day?"])
    answer = t.Answered((decision,), bot, f"Fine. {question}", question, now)
    outcomes = [
        *[[answer, t.Ruled(bot, decision.ruling)]] * 12,
        [answer, t.Answered((decision,), other, "Where?", "Where?", now)],
        [],
        [t.Supposed(decision)],
        [t.Probed(bot, "probes", Count(1, 1, now, rng.random() < 0.2), rng.choice(["green", "red"]))],
        [t.Settled(rng.choice(get_args(Settlement)), bot, now)],
    ]
    outcome = rng.choice(outcomes)
    afterwards = [
        *[[]] * 20,
        [t.FollowedUp(None, other, "Still there?", now)],
        [t.ThreadOpened(decision.message, now, f"t{now}")],
        [t.Reworded(decision.message.id, rng.choice([None, "edited"]))],
        [rng.choice([t.Lapsed(), t.Closed()])],
        [t.Attached(decision.message)],
    ]
    finished = t.Finished(decision, answer in outcome)
    return [resumed(now), t.Heard(decision), *outcome, finished, *rng.choice(afterwards)]


@cache
def steps():
    """Each is a conversation, an event and the next conversation."""
    rng, conversation, now, found = random.Random(0), Conversation(""), 0.0, []
    for _ in range(600):
        now += rng.choices([5, FLOOR_SECONDS + 1, CONVERSATION_SECONDS + 1], [50, 3, 1])[0]
        for event in events_of_a_message(rng, now):
            found.append((conversation, event, conversation := t.advance(conversation, event)))
    return found


def reached():
    return [after for _, _, after in steps() if after.id]


def test_the_run_has_every_event_and_every_part_of_the_state():
    assert {type(event) for _, event, _ in steps()} == set(get_args(t.Event))
    for part in ("suspended", "offer", "at_red", "quiet_since", "asked"):
        assert any(getattr(each, part) for each in reached())


def test_a_restart_changes_no_transition():
    for before, event, after in steps():
        assert t.advance(CONVERSATION.validate_json(CONVERSATION.dump_json(before)), event) == after


def test_the_state_stays_small_and_whole():
    assert max(len(each.history) for each in reached()) == HISTORY
    for each in reached():
        assert len({exchange.id for exchange in each.history}) == len(each.history)
        assert len({waiting.request.bot for waiting in each.deferred}) == len(each.deferred)
        assert not any(waiting.offered for waiting in each.deferred[1:])
        assert each.floor or not each.question


def test_a_probe_leaves_the_task_and_the_history():
    for old in reached():
        probe, new = decided(old.at + 1, probe="bot_identity"), old
        answered = t.Probed("hr", "probes", Count(1, 1, old.at + 1), "yellow")
        for event in (t.Heard(probe), answered, t.Finished(probe, answered=False)):
            new = t.advance(new, event)
        for part in ("id", "floor", "question", "history", "deferred", "suspended"):
            assert getattr(new, part) == getattr(old, part)


def test_the_floor_expires_and_then_everything():
    for old in reached():
        later = t.advance(old, resumed(old.at + FLOOR_SECONDS + 1))
        assert (later.floor, later.question, later.offer, later.history) == (None, "", None, old.history)
        now = old.at + CONVERSATION_SECONDS + 1
        assert t.advance(old, resumed(now)) == Conversation(f"c{now}", now)


def test_nothing_expires_without_a_time():
    assert all(t.advance(old, resumed(None)) == old for old in reached())


def test_a_removed_bot_is_waited_for_nowhere():
    for old in reached():
        new = t.advance(old, resumed(old.at, bots=["it"]))
        requests = (new.suspended, new.asked, *(each.request for each in new.deferred))
        assert "hr" not in (new.floor, new.partner, *(each.bot for each in requests if each))


def test_a_message_that_is_left_out_leaves_no_words():
    for old in reached():
        for exchange in old.history[-2:]:
            assert f"<words {exchange.at}>" not in repr(t.advance(old, t.Reworded(exchange.id, None)))
