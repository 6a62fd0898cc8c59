"""Holds a record against the promises. Each check yields a line for each breach.

What a bot said is judged by its marks alone. A notice has none, so the log says which message it was for.
"""

import re
from collections import Counter, defaultdict
from itertools import combinations

from orchestrator.hub.notices import INTERRUPTED

_MARK = re.compile(r"\b(m\d+)-(\w+)")


def lost(record):
    """Stricter than promised: catching up must also bring what was never acknowledged."""
    for sent in record.sent:
        if sent.id in record.acked_unstored:
            yield f"{sent.ticket} was acknowledged before it was stored"
        elif sent.enabled and sent.id not in record.stored:
            yield f"{sent.ticket} is not in the log"


def posted_twice(record):
    said = Counter(mark for post in record.posts for mark in _MARK.findall(post.text))
    yield from (
        f"{ticket}-{kind} was posted {count} times" for (ticket, kind), count in said.items() if count > 1
    )
    notices = Counter((question.ticket, post.text) for post, question in _notices(record))
    yield from (
        f"{ticket} got the notice {text!r} {count} times"
        for (ticket, text), count in notices.items()
        if count > 1
    )
    # The hub logs one post for each part of a reply, so a second copy is one that it knows nothing of.
    yield from (
        f"post {post.id} is not in the log: {post.text[:80]!r}"
        for post in record.posts
        if post.id not in record.entries
    )


def prohibited(record):
    by_ticket = {sent.ticket: sent for sent in record.sent}
    closed = {sent.channel for sent in record.sent if not sent.enabled}
    for post in record.posts:
        if post.channel in closed:
            yield f"post {post.id} is in a channel that is not enabled"
        if post.speaker in ("muted", "gossip"):
            yield f"{post.speaker} posted {post.text[:80]!r}"
        for ticket in dict(_MARK.findall(post.text)):
            sent = by_ticket[ticket]
            if post.speaker != sent.bot:
                yield f"{post.speaker} answered {ticket}, which was for {sent.bot or 'a colleague'}"
            elif post.channel != sent.channel or sent.thread not in ("", post.thread):
                yield f"{ticket} was answered in another place"
    yield from (
        f"{sent.ticket}, for a colleague, got a notice" for _, sent in _notices(record) if not sent.bot
    )
    for sent in record.sent:
        if not sent.enabled and sent.id in record.stored:
            yield f"{sent.ticket} was stored from a channel that is not enabled"


def booked_twice(record):
    yield from (
        f"{ticket} was booked {count} times"
        for ticket, count in Counter(record.bookings).items()
        if count > 1
    )
    yield from (f"{ticket} was already in the bot's data" for ticket in marked(record, "again"))


def unanswered(record):
    """Messages that were joined into one turn share its notice, as do all that one restart cut off."""
    answered, notices = marked(record, "done"), defaultdict(list)
    for post, question in _notices(record):
        notices[question.conversation].append((post, question))
    for sent in record.sent:
        if not (sent.enabled and sent.bot) or sent.ticket in answered:
            continue
        if not any(
            question is sent
            or (
                post.at >= sent.at
                and (question.bot == sent.bot or INTERRUPTED in post.text)
                and _may_lead(question, sent)
            )
            for post, question in notices[sent.conversation]
        ):
            yield f"{sent.ticket}, for {sent.bot}, got neither an answer nor a notice"
    yield from (f"{what} is still under way" for what in record.unfinished)


def out_of_order(record):
    """A late follow-up is the one answer that may come out of turn."""
    position, conversations = {}, defaultdict(list)
    for number, post in enumerate(record.posts):
        if (entry := record.entries.get(post.id)) and not entry.late:
            position |= {
                ticket: (number, index)
                for index, (ticket, kind) in enumerate(_MARK.findall(post.text))
                if kind == "done"
            }
    for sent in record.sent:
        if sent.ticket in position:
            conversations[sent.conversation].append(sent)
    for messages in conversations.values():
        for first, second in combinations(messages, 2):
            if position[first.ticket] > position[second.ticket] and _in_order(first, second):
                yield f"{second.ticket} was answered before {first.ticket}"


def stopped_by_itself(record):
    yield from record.exits


CHECKS = (lost, posted_twice, prohibited, booked_twice, unanswered, out_of_order, stopped_by_itself)


def judge(record):
    return {check.__name__: list(check(record)) for check in CHECKS}


def marked(record, kind):
    """When each ticket first had this mark posted."""
    marks = ((mark, post) for post in reversed(record.posts) for mark in _MARK.findall(post.text))
    return {ticket: post.at for (ticket, found), post in marks if found == kind}


def _notices(record):
    by_id = {sent.id: sent for sent in record.sent}
    for post in record.posts:
        if post.speaker is None and (entry := record.entries.get(post.id)) and entry.question in by_id:
            yield post, by_id[entry.question]


def _in_order(first, second):
    """Whether the platform delivered two messages in the order in which they were written."""
    if first.route is None:
        return False
    return first.route == second.route or (first.acked_at or first.at) <= second.at


def _may_lead(question, sent):
    return question.at <= sent.at or not _in_order(sent, question)
