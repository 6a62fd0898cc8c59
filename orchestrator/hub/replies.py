"""Turns what a bot has said into replies, as the config wants them: private, pinging, or asking leave."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bots.content import Approval, Content
from bots.markdown import beside_code, outside_code
from orchestrator.hub import notices
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.store import approvals
from orchestrator.store.records import Reply
from orchestrator.turns.messages import HUB, TERMINAL


def say(
    work: UnitOfWork, bot: str, content: Content, request: Content, over: Reply | None, **details: Any
) -> Content:
    """Returns it as it is shown. It takes the place of `over`, a stream for which it `continues`."""
    settings = work.config.members[bot].settings
    if content.approval:
        return ask_approval(work, bot, content.approval, request, private=content.private)
    if content.private and content.choices:  # a press could not be traced to a post that is in no history
        listed = "\n".join(f"- {choice.label}" for choice in content.choices)
        content = replace(content, text=f"{content.text}\n{listed}", choices=())
    pinged = _pinged(content.text, settings.pings) if settings.pings and not content.private else ()
    words = replace(content, attachments=()) if content.attachments else content
    if words.text:
        work.say(bot, words, over=over, notify=() if over else pinged, **details)
    if over and pinged:  # an edit pings nobody
        work.say(bot, notices.SEE_ABOVE, notify=pinged, **details)
    if content.attachments:
        work.say(bot, Content(attachments=content.attachments, private=content.private), **details)
    return content


def continues(content: Content) -> bool:
    """Whether a message can take the place of the drafts before it."""
    return bool(content.text) and not content.private


def ask_approval(
    work: UnitOfWork, bot: str, approval: Approval | None, request: Content, *, private: bool = False
) -> Content:
    """With no `approval` of the bot's, the hub asks whether the bot may be given the request at all."""
    config, asker = work.config, work.message.author
    settings, name = config.members[bot].settings, config.name(bot)
    if cause := _why_nobody_can_approve(work, bot, private):
        work.notice(text := notices.unapprovable(name, cause))
        return Content(text)
    asking = notices.approval_wanted(name, asker.name, approval, request, settings.approval_seconds)
    others = tuple(each for each in settings.approvers if each != asker.id)
    reply = work.say(bot if approval else HUB, asking, notify=others)
    work.writes.append(
        approvals.opened(reply, bot, request, work.asked, work.began, settings.approval_seconds)
    )
    return asking


def _why_nobody_can_approve(work: UnitOfWork, bot: str, private: bool) -> str | None:
    config, place, asker = work.config, work.session.place, work.message.author.id
    if private:
        return "an approver must see it, and it is private"
    if config.members[bot].settings.self_approval and config.may_approve(bot, place, asker):
        return None
    if place.direct:
        return "no approver can see this conversation. Ask in a channel"
    if place.platform == TERMINAL or any(each != asker for each in config.approvers(bot)):
        return None
    return "nobody else may give it. The operator names who may, in the bot's `approvers`"


def _pinged(text: str, allowed: Mapping[str, str]) -> tuple[str, ...]:
    """By a name that the config gives, or by an id in a platform's own markup."""
    ids = {f"@{name}".casefold(): who for name, who in allowed.items()}
    ids |= {who.casefold(): who for who in allowed.values()}
    names = "|".join(re.escape(f"@{name}") for name in sorted(allowed, key=len, reverse=True))
    marked = "|".join(map(re.escape, allowed.values()))
    pattern = beside_code(rf"(?i:(?<![\w/])(?:{names})|(?<=[@&!^])(?:{marked}))(?![\w-]|\.\w)")
    found = (ids.get(match["found"].casefold()) for match in outside_code(pattern, text))
    return tuple(dict.fromkeys(filter(None, found)))
