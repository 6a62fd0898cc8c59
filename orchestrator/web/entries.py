"""Logged messages as the dashboard shows them, each with what became of it."""

from collections.abc import Sequence

from orchestrator.store import message_queries, tables
from orchestrator.store.dashboard import entries as queries
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store
from orchestrator.web.endpoints import Json

SHOWN_CHARACTERS = 4000

_SHOWN_SCORES = 4
_PLAIN = ("seq", "key", "id", "platform", "channel", "thread", "author_id", "author_name", "role", "at")


async def entries(store: Store, rows: Sequence[Found]) -> list[Json]:
    keys = [row.key for row in rows]
    decisions = await message_queries.decisions(store, keys)
    turns, tried, corrections = [
        await queries.about(store, table, keys)
        for table in (tables.turns, tables.replies, tables.corrections)
    ]
    posted = await queries.replies(store, [row.reply for row in rows if row.reply])
    found = []
    for row in rows:
        entry = {name: getattr(row, name) for name in _PLAIN} | {
            "text": row.text[:SHOWN_CHARACTERS] + "…" * (len(row.text) > SHOWN_CHARACTERS),
            "files": [each["name"] for each in row.attachments],
            "deleted": row.deleted_at is not None,
            "edited": row.edited_at is not None,
            "waiting": row.progress is not None,
        }
        if reply := posted.get(row.reply):
            entry |= {"level": reply.level, "choices": [choice["label"] for choice in reply.choices]}
        if decision := decisions.get(row.key):
            entry["decision"] = _decision(decision, turns.get(row.key, []), tried.get(row.key, []))
        for correction in corrections.get(row.key, []):
            entry["correction"] = correction.bot or ""
        found.append(entry)
    return found


def _decision(decision: Found, turns: Sequence[Found], replies: Sequence[Found]) -> Json:
    """Nobody has the empty key. A refused reply's words are not shown, as they were not in the channel."""
    scores = {**decision.scores, "": decision.silence or 0} if decision.scores else {}
    events = [(turn.bot, turn.outcome, turn.reason) for turn in turns if turn.outcome != "answered"]
    events += [(each.bot, f"reply {each.status}", each.reason) for each in replies if each.status != "posted"]
    return {
        name: getattr(decision, name) for name in ("rule", "policy", "probe", "interjection", "shadow")
    } | {
        "bot": decision.bot or "",
        "reason": decision.reason.partition(f" (rule {decision.rule}")[0],
        "scores": sorted(scores.items(), key=lambda pair: -pair[1])[:_SHOWN_SCORES],
        "events": list(dict.fromkeys(events)),
        "correctable": bool(decision.context),
    }
