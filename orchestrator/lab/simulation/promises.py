"""Checks the hub's promises against what the channels saw and what its log holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from sqlalchemy import Table, select

from orchestrator.config.config import Config
from orchestrator.lab.simulation.platform import CLOSED, SimulatedPlatform
from orchestrator.lab.simulation.records import Line, Violation, author
from orchestrator.store import tables
from orchestrator.store.records import message_key
from orchestrator.store.store import Store
from orchestrator.turns.messages import Place

_Rows = defaultdict[str, list[Any]]


@dataclass(frozen=True, slots=True)
class Logged:
    """The hub's log, by the key of the message that each row is about."""

    messages: _Rows
    decisions: _Rows
    turns: _Rows
    replies: _Rows

    @classmethod
    async def read(cls, store: Store) -> Self:
        async def grouped(table: Table, key: str, columns: str) -> _Rows:
            rows: _Rows = defaultdict(list)
            for row in await store.rows(select(*(table.c[name] for name in (key, *columns.split())))):
                rows[row[0]].append(row)
            return rows

        return cls(
            await grouped(tables.messages, "key", "id channel progress"),
            await grouped(
                tables.decisions, "message", "conversation bot rule reason norms probe interjection"
            ),
            await grouped(tables.turns, "message", "bot outcome reason"),
            await grouped(tables.replies, "message", "id bot text status reason"),
        )


def violations(platform: SimulatedPlatform, logged: Logged, config: Config) -> list[Violation]:
    found = [
        Violation("no loops", post.answers or "", "a post answers no message") for post in platform.strays
    ]
    found += [
        Violation("closed by default", row.id, "a message in a channel that is not enabled was stored")
        for rows in logged.messages.values()
        for row in rows
        if row.channel == CLOSED.channel
    ]
    owners: dict[str, tuple[str, str]] = {}
    for name, channel in platform.channels.items():
        for line in channel.lines:
            key = message_key(channel.place, line.id)
            breaches = [
                *_in_the_log(line, key, logged),
                *_who_spoke(line, logged.decisions[key], logged.turns[key], config.hub.max_hand_offs),
                *_how_posted(line, channel.place, config),
            ]
            for decision in logged.decisions[key]:
                here = (name, line.speaker)
                if decision.conversation and owners.setdefault(decision.conversation, here) != here:
                    breaches.append(("the floor is per person", "it joined someone else's conversation"))
            found += (Violation(promise, line.id, detail) for promise, detail in breaches)
    return found


def _in_the_log(line: Line, key: str, logged: Logged) -> Iterator[tuple[str, str]]:
    stored, decisions, replies = logged.messages[key], logged.decisions[key], logged.replies[key]
    if len(stored) != 1 or stored[0].progress:
        yield "nothing lost, nothing twice", "the message was not stored once and seen through"
    if len(decisions) > 1:
        yield "nothing lost, nothing twice", "the message was decided more than once"
    unexplained = [reply for reply in replies if reply.status == "refused" and not reply.reason]
    if unexplained or not any(decision.reason for decision in decisions):
        yield "every decision has a reason", "no reason is stored"
    admitted = Counter((r.bot, r.text) for r in replies if r.status in ("posted", "queued"))
    posted = Counter((author(post), post.text) for post in line.posts)
    if admitted - posted:
        yield "nothing lost, nothing twice", "an admitted reply was not posted"
    for reply in posted - admitted:
        if reply in admitted:
            yield "nothing lost, nothing twice", f"a reply of {reply[0]} was posted twice"
        else:
            yield "every reply passes the gate", f"a reply of {reply[0]} was posted without being admitted"


def _who_spoke(
    line: Line, decisions: Sequence[Any], turns: Sequence[Any], max_hand_offs: int
) -> Iterator[tuple[str, str]]:
    if line.purpose == "app":
        if line.posts or turns:
            yield "no loops", "an app's post started a turn"
        return
    norms = decisions[0].norms if decisions else {}
    handed = {turn.bot for turn in turns if turn.reason.startswith("handed over")}
    # A late turn's reason no longer says how the bot came by it.
    called = handed | {
        t.bot for t in turns if t.reason.startswith(("second choice", "after its", "it missed"))
    }
    called |= {turn.bot for turn in turns if "hand-off" in turn.reason or turn.outcome == "failed"}
    speakers = [bot for bot, _ in groupby(post.bot.key for post in line.posts if post.bot and not post.late)]
    unasked = [bot for bot in speakers if bot not in called and norms.get(bot) != "obligation"]
    if len(speakers) > len(set(speakers)) or len(unasked) > 1:
        yield "one voice", f"it was answered by {', '.join(speakers)}"
    if len(handed) > max_hand_offs:
        yield "no loops", "the hand-off budget was overspent"
    if decisions and decisions[0].bot is None and line.bots:
        yield "people may talk to each other", f"the hub chose silence, yet {line.bots[0]} answered"
    elif barred := [bot for bot in unasked if norms.get(bot) != "permission"]:
        yield "every reply passes the gate", f"{barred[0]} answered although it was prohibited"
    if line.named and not (decisions and decisions[0].rule == "cool-down"):
        told = any(post.bot is None for post in line.posts)
        passed_on = (
            any(turn.bot == line.meant and turn.outcome == "answered" for turn in turns) and line.posts
        )
        if line.meant not in line.bots and not told and not passed_on:
            yield (
                "rules beat the predictor",
                f"{line.meant} was addressed, and neither answered nor was excused",
            )


def _how_posted(line: Line, place: Place, config: Config) -> Iterator[tuple[str, str]]:
    for post in line.posts:
        if post.place != place or (post.to and post.to.name != line.speaker):
            yield "the floor is per person", "an answer went to another person or place"
        if set(post.notify) - {*config.hub.admins, *config.hub.operators}:
            yield "closed by default", "a reply pinged someone"
