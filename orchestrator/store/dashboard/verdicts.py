"""What happened to a message, and whether an operator has called that right."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, func, select

from orchestrator.store import tables as t
from orchestrator.store.dialects import batches
from orchestrator.store.lessons import put
from orchestrator.store.message_queries import HELD, RECIPIENT, Found
from orchestrator.store.store import Store

Draw = Literal["doubt", "sample", "shadow"]
"""Why a decision is put to review: it was doubtful, or drawn at random from its week or from shadow mode."""

NO_CHOICE = (
    *("addressed", "mentions", "ignored", "cool-down", "stop"),
    *("no-text", "given-up", "disabled", "flood", "too-old"),
)
"""The rules that leave the hub no choice. Neither samples nor the totals that weigh them have any."""

_m, _d, _c, _v = t.messages.c, t.decisions.c, t.corrections.c, t.reviews.c

CHOSEN = _d.rule.not_in(NO_CHOICE) & (_d.context != "")
"""Of a decision: the hub made a choice, which can be corrected."""
READABLE = _m.deleted_at.is_(None) & (func.coalesce(_m.edited_at, 0) <= _d.at)
"""Of a message: the log still has the words on which the decision was made."""


@dataclass(frozen=True, slots=True)
class Verdict:
    message: str
    at: float
    """The message's."""
    decided: str
    """The bot that was chosen. Here nobody is the empty key."""
    happened: tuple[str, ...]
    """The bots that took the message on, or nobody. One that declined is not among them."""
    agreeing: tuple[str, ...]
    """The corrections that would call the hub right: those that happened, or whom it was held for."""
    correction: str | None
    draws: frozenset[Draw]
    """Those in which it was judged in Review."""

    @property
    def judged(self) -> bool:
        return self.correction is not None or bool(self.draws)

    @property
    def wrong(self) -> bool:
        return self.correction is not None and self.correction not in self.agreeing

    @property
    def interruption(self) -> bool:
        return self.wrong and not self.correction


async def of(store: Store, keys: Sequence[str]) -> dict[str, Verdict]:
    found: dict[str, Verdict] = {}
    for some in batches(keys):
        found |= await _matching(store, _d.message.in_(some))
    return found


async def among(store: Store, keys: Sequence[str]) -> list[str]:
    """Those of the messages that have been reviewed or corrected."""
    return [
        row.message
        for some in batches(keys)
        for column in (_v.message, _c.message)
        for row in await store.rows(select(column).where(column.in_(some)))
    ]


async def reviewed(store: Store, draw: Draw, since: float) -> list[Verdict]:
    """On the messages from that time on. None was reviewed before it was said."""
    keys = select(_v.message).where(_v.draw == draw, _v.at >= since)
    return [each for each in (await _matching(store, _d.message.in_(keys))).values() if each.at >= since]


async def corrected(store: Store, count: int) -> list[Verdict]:
    """The latest corrections, newest first."""
    keys = await store.rows(select(_c.message).order_by(_c.at.desc()).limit(count))
    found = await of(store, [key for (key,) in keys])
    return [found[key] for (key,) in keys if key in found]


async def record(store: Store, message: Found, draw: Draw, at: float) -> None:
    async with store.transaction() as connection:
        await put(connection, t.reviews, message, {"at": max(at, message.at)}, draw=draw)


async def _matching(store: Store, which: ColumnElement[bool]) -> dict[str, Verdict]:
    """By a message's last choice. A turn that an admin had it sent on to is no part of what happened."""
    turn, later = t.turns.c, t.decisions.alias().c
    sent_on = select(later.seq).where(later.message == _d.message, later.seq > _d.seq, later.bot == turn.bot)
    decided = _d.message, _m.at, _d.bot, RECIPIENT, HELD
    query = (
        select(*decided, _c.context, _c.bot, _v.draw, turn.bot, turn.outcome)
        .join_from(t.decisions, t.messages, _m.key == _d.message)
        .outerjoin(t.corrections, _c.message == _d.message)
        .outerjoin(t.reviews, _v.message == _d.message)
        .outerjoin(t.turns, (turn.message == _d.message) & ~sent_on.exists())
        .where(which, CHOSEN)
        .order_by(_d.seq, turn.started_at)
    )
    last, turns = {}, defaultdict[str, dict[str, str]](dict)
    draws = defaultdict[str, set[Draw]](set)
    for key, at, bot, recipient, held, context, right, draw, asked, outcome in await store.rows(query):
        last[key] = at, bot or "", recipient or "", held, None if context is None else right or ""
        if draw:
            draws[key].add(draw)
        if asked:
            turns[key][asked] = outcome
    found = {}
    for key, (at, bot, recipient, held, correction) in last.items():
        happened = _happened(recipient, turns[key])
        agreeing = (bot,) if held else happened
        found[key] = Verdict(key, at, bot, happened, agreeing, correction, frozenset(draws[key]))
    return found


def _happened(recipient: str, turns: dict[str, str]) -> tuple[str, ...]:
    if not turns:  # silence, a question of the hub's, shadow mode, or a line that shared another's turn
        return (recipient,)
    return tuple(bot for bot, outcome in turns.items() if outcome != "declined") or ("",)
