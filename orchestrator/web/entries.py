"""Logged messages as the dashboard shows them, each with what became of it."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict

from bots.content import Content
from orchestrator.admin.causes import account, confirms
from orchestrator.config.config import Config
from orchestrator.hub.hub import Hub
from orchestrator.store.archive import FROM_LOG, IMPORTED, REAL_TIME
from orchestrator.store.dashboard import entries as queries
from orchestrator.store.dashboard.entries import Related, question_key
from orchestrator.store.message_queries import Found, Trail
from orchestrator.store.records import message_from
from orchestrator.web.endpoints import Json
from orchestrator.web.markdown import tree

SHOWN_CHARACTERS = 2000

_SHOWN_SCORES = 4
_OF_A_QUESTION = 80
_PLAIN = ("seq", "key", "id", "platform", "channel", "direct", "author_id", "author_name", "role")


async def entries(hub: Hub, rows: Sequence[Found], limit: int | None = SHOWN_CHARACTERS) -> list[Json]:
    """A text is cut after `limit` characters."""
    if not rows:
        return []
    related = await queries.related(hub.store, rows)
    return await asyncio.to_thread(_entries, hub, rows, related, limit)


def content(said: Content, *, markdown: bool, limit: int | None = None) -> Json:
    """A file's link is left out, since it may be a key to the file."""
    text = said.text[:limit]
    return {
        "text": text,
        "markdown": tree(text) if markdown else None,
        "cut": any(
            limit and len(each) > limit for each in (said.text, *(quote.text for quote in said.quotes))
        ),
        "files": [{"name": each.name, "size": each.size} for each in said.attachments],
        "quotes": [{"author": each.author, "text": each.text[:limit]} for each in said.quotes],
        "private": said.private,
        "partial": said.partial,
        "progress": said.progress,
    }


def _entries(hub: Hub, rows: Sequence[Found], related: Related, limit: int | None) -> list[Json]:
    last_posts = {(question_key(row), row.author_id): row for row in rows if row.role == "bot"}
    found = []
    for row in rows:
        said, trail = message_from(row).content, related.trails[row.key]
        entry = _about(row, related) | content(said, markdown=row.role == "bot", limit=limit)
        if row.role == "bot" and (asked := related.questions.get(question_key(row))):
            entry["answers"] = _question(asked)
        if row.reply in related.replies:
            entry |= _post(hub.config, row, said, related)
        if last_posts.get((question_key(row), row.author_id)) is row:
            entry["thumbs"] = _thumbs(row, related)
        if trail.decisions:
            entry["decision"] = _decision(hub.config, row, trail)
        for correction in trail.corrections:
            entry["correction"] = correction.bot or ""
            latest = hub.lessons.book.corrected(row.workspace, correction.context)
            if latest and latest.message != row.key and latest.bot != correction.bot:
                entry["overruled"] = {"bot": latest.bot or "", "key": latest.message}
        found.append(entry)
    return found


def _about(row: Found, related: Related) -> Json:
    answers = (each.author_id for each in related.imported_answers if each.answers == row.key)
    return {name: getattr(row, name) for name in _PLAIN} | {
        "at": row.at if row.at > REAL_TIME else None,
        "channel_name": related.names.of(row.platform, row.channel),
        "thread": "" if row.platform == FROM_LOG else row.thread,
        "imported": row.platform.startswith(IMPORTED),
        "answered_by": list(dict.fromkeys(answers)),
        "deleted": row.deleted_at is not None,
        "edited": row.edited_at is not None and row.reply is None,  # the hub's own posts grow by edits
        "waiting": row.progress is not None,
    }


def _question(row: Found) -> Json | None:
    if row.role != "person" or row.deleted_at is not None:
        return None
    named = {name: getattr(row, name) for name in ("key", "platform", "channel", "author_name")}
    return named | {"text": row.text[:_OF_A_QUESTION] + "…" * (len(row.text) > _OF_A_QUESTION)}


def _post(config: Config, row: Found, said: Content, related: Related) -> Json:
    """The buttons go with a reply's last part, and the pings with its first."""
    reply, approval = related.replies[row.reply], related.approvals.get(row.reply)
    member = config.members.get(reply.bot)
    names = {who: name for name, who in member.settings.pings.items()} if member else {}
    return {
        "level": reply.level,
        "choices": [choice["label"] for choice in reply.choices] if said.choices else [],
        "pings": [] if row.part else [names.get(who, who) for who in reply.notify],
        "approval": approval and {"outcome": approval.outcome, "by": approval.by_name},
    }


def _thumbs(post: Found, related: Related) -> Json:
    own = (question_key(post), post.author_id)
    given = [each.good for each in related.ratings if (each.message, each.bot) == own]
    return {"up": given.count(True), "down": given.count(False)}


def _decision(config: Config, row: Found, trail: Trail) -> Json:
    """`bot` is who the hub decided on, with the empty key for nobody. `bots` are those that took a turn."""
    decision = trail.decision
    scores = {**decision.scores, "": decision.silence or 0} if decision.scores else {}
    return asdict(account(config, trail)) | {
        **{name: getattr(decision, name) for name in ("rule", "policy", "probe", "shadow")},
        "bot": decision.bot or "",
        "sent_on": bool(trail.sent_on),
        "confirmed": any(confirms(trail, each.bot) for each in trail.corrections),
        "scores": sorted(scores.items(), key=lambda pair: -pair[1])[:_SHOWN_SCORES],
        "outdated": (row.edited_at or 0) > decision.at,
        "correctable": any(each.context for each in trail.decisions),
    }
