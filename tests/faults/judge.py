"""Holds a record against the promises. Each check yields a line for each breach.

What a bot said is judged by its marks alone. A notice has none, so the log says which message it was for.
"""

import re
from collections import Counter, defaultdict
from itertools import combinations

from orchestrator.hub.notices import CUT_OFF, INTERRUPTED, STOPPED

_MARK = re.compile(r"\b(m\d+)-(\w+)")
_IN_DOUBT = "My private answer may not have reached you."


def lost(record):
    """Stricter than promised: catching up must also bring what was never acknowledged."""
    for sent in (*record.sent, *record.stops):
        if sent.id in record.acked_unstored:
            yield f"{sent.ticket} was acknowledged before it was stored"
        elif sent.enabled and sent.id not in record.stored:
            yield f"{sent.ticket} is not in the log"
    yield from (f"the correction of {id} is not in the log" for id in record.corrected - record.corrections)


def posted_twice(record):
    said = Counter(mark for post in (*record.posts, *record.private) for mark in _MARK.findall(post.text))
    yield from (
        f"{ticket}-{kind} was posted {count} times" for (ticket, kind), count in said.items() if count > 1
    )
    notices = Counter((question.ticket, post.text) for post, question in _notices(record))
    approvable = {sent.ticket for sent in record.sent if sent.bot == "deployer"}  # so it has two turns
    yield from (
        f"{ticket} got the notice {text!r} {count} times"
        for (ticket, text), count in notices.items()
        if count > 1 + (ticket in approvable)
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
    doubting = {each.person for each in record.private if _IN_DOUBT in each.text}
    for sent in record.sent:
        if not (sent.enabled and sent.bot) or sent.ticket in answered:
            continue
        if sent.bot == "keeper" and sent.person in doubting:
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
    """A late follow-up, and an answer that waited for approval, may come out of turn."""
    position, conversations = {}, defaultdict(list)
    for number, post in enumerate(record.posts):
        if (entry := record.entries.get(post.id)) and not entry.late:
            position |= {
                ticket: (number, index)
                for index, (ticket, kind) in enumerate(_MARK.findall(post.text))
                if kind == "done"
            }
    for sent in record.sent:
        if sent.ticket in position and sent.bot != "deployer":
            conversations[sent.conversation].append(sent)
    for messages in conversations.values():
        for first, second in combinations(messages, 2):
            if position[first.ticket] > position[second.ticket] and _in_order(first, second):
                yield f"{second.ticket} was answered before {first.ticket}"


def left_growing(record):
    """A stream ends whole or marked, and only its asker stops it."""
    by_id, answers = {sent.id: sent for sent in (*record.sent, *record.stops)}, defaultdict(str)
    for post in record.posts:
        if "Stop" in post.buttons:
            yield f"post {post.id} still has a Stop button: {post.text[:80]!r}"
        if (entry := record.entries.get(post.id)) and post.speaker:
            answers[entry.question] += f"{post.text}\n"
    for question, text in answers.items():
        sent = by_id[question]
        if "-begun" in text and not any(end in text for end in ("-done", CUT_OFF, STOPPED)):
            yield f"the answer to {sent.ticket} breaks off unmarked"
        if STOPPED in text and (sent.channel, sent.person) not in record.stoppers:
            yield f"the answer to {sent.ticket} was stopped, but not by its asker"


def stop_ignored(record):
    """Only the rambler is held to this. Any other answer may be whole before the stop arrives."""
    ran_on = record.unwanted & marked(record, "done").keys()
    for sent in record.sent:
        if sent.bot == "rambler" and sent.ticket in ran_on:
            yield f"the answer to {sent.ticket} ran to its end, though its asker stopped it"


def unapproved(record):
    allowed = {
        ticket for post, tickets in _requests(record) if _is_approved(record, post) for ticket in tickets
    }
    acted = {*record.bookings, *marked(record, "done")} - allowed
    for sent in record.sent:
        if sent.bot == "deployer" and sent.ticket in acted:
            yield f"{sent.ticket} was acted on without approval"


def verdict_dropped(record):
    """Each request is closed, and then is acted on or has a notice that follows the verdict."""
    answered, notices = marked(record, "done"), defaultdict(list)
    for post, question in _notices(record):
        notices[question.id].append(post)
    for post, (ticket, *_) in _requests(record):
        told = notices[entry.question] if (entry := record.entries.get(post.id)) else ()
        if post.buttons:
            yield f"the request for {ticket} still has its buttons"
        elif not _is_approved(record, post):
            if not any("will not go ahead" in notice.text for notice in told):
                yield f"nobody was told that {ticket} will not go ahead"
        elif ticket not in answered and not any(notice.at >= record.approved[post.id] for notice in told):
            yield f"{ticket} was approved, and nothing came of it"


def disclosed(record):
    askers = {sent.ticket: sent.person for sent in record.sent}
    yield from (f"post {post.id} shows a private reply" for post in record.posts if "-secret" in post.text)
    for each in record.private:
        for ticket, kind in _MARK.findall(each.text):
            if kind == "secret" and askers[ticket] != each.person:
                yield f"the private reply to {ticket} went to someone else"
    yield from (f"the log keeps the private words of {id}" for id in record.secrets_kept)


def stopped_by_itself(record):
    yield from record.exits


CHECKS = (
    lost,
    posted_twice,
    prohibited,
    booked_twice,
    unanswered,
    out_of_order,
    left_growing,
    stop_ignored,
    unapproved,
    verdict_dropped,
    disclosed,
    stopped_by_itself,
)


def judge(record):
    return {check.__name__: list(check(record)) for check in CHECKS}


def marked(record, kind):
    """When each ticket first had this mark posted, or None if that was in private."""
    shown = [
        *((each.text, None) for each in record.private),
        *((p.text, p.at) for p in reversed(record.posts)),
    ]
    return {ticket: at for text, at in shown for ticket, found in _MARK.findall(text) if found == kind}


def _requests(record):
    for post in record.posts:
        if tickets := [ticket for ticket, kind in _MARK.findall(post.text) if kind == "asked"]:
            yield post, tickets


def _is_approved(record, post):
    return post.id in record.approved and "Approved by" in post.text


def _notices(record):
    by_id = {sent.id: sent for sent in (*record.sent, *record.stops)}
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
