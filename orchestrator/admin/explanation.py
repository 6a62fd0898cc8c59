"""Says in plain words what became of one message."""

from collections.abc import Iterator, Mapping

from orchestrator.admin.context import Context
from orchestrator.admin.formatting import clock, code, count, name, quoted, verdicts
from orchestrator.config.config import Config
from orchestrator.store import message_queries
from orchestrator.store.message_queries import Found, Trail
from orchestrator.turns.messages import LOCAL
from orchestrator.turns.prediction import TAUGHT
from orchestrator.turns.restraints import ASK_FIRST

_SHOWN_SCORES = 4
_MIN_SCORE = 0.005
_OUTCOMES = {
    "working": "is still working on it",
    "answered": "answered",
    "declined": "declined",
    "refused": "was refused",
    "failed": "failed",
    "late": "is late",
    "unavailable": "could not be asked",
}
_STATUSES = {
    "queued": "is waiting to be posted",
    "refused": "was refused",
    "failed": "could not be posted",
    "unknown": "may not have been posted",
}


async def explain(ctx: Context, message: Found) -> str:
    """For a bot's post, this explains the message that it answers."""
    store, config = ctx.hub.store, ctx.hub.config
    if message.deleted_at is not None:
        return "That message was erased, since it or its question was deleted, or at its author's request."
    own = await message_queries.trail(store, message.key)
    if message.role == "bot" and own.decisions:
        return f"The hub did not send that post: {own.decisions[-1].reason}."
    asked = await message_queries.question(store, message)
    if asked is None or asked.role == "bot":
        return "The log does not say which message that post answers. Ask about the message itself."
    trail = own if asked is message else await message_queries.trail(store, asked.key)
    if asked.role == "app" and asked.id.startswith(LOCAL) and trail.decisions:
        return f"That post answers no message: {trail.decisions[-1].reason}."
    heading = f"{code(asked.author_name, 40)} at {clock(config, asked.at)}: {code(asked.text, 120)}"
    lines = [heading if asked is message else f"That post answers {heading}"]
    if trail.decisions:
        edited = (asked.edited_at or 0) > trail.decisions[-1].at
        lines += _decision(config, trail.decisions[-1], trail, edited=edited)
        lines += [] if edited else await _weighed(ctx, asked, trail.decisions[-1])
        lines += _events(config, trail)
    elif asked.progress:
        lines.append("It is still waiting for its turn.")
    else:
        lines.append("No decision on it is stored: it was logged only as context.")
    return "\n".join(lines)


def _decision(config: Config, decision: Found, trail: Trail, *, edited: bool) -> Iterator[str]:
    if decision.rule == ASK_FIRST:
        verdict = f"It was held for {name(config, decision.bot)}"
    elif decision.bot:
        verdict = (
            f"The turn {'would have gone' if decision.shadow else 'went'} to {name(config, decision.bot)}"
        )
    else:
        verdict = "No bot had the turn"
    yield f"**{verdict}:** {decision.reason.partition(f' (rule {decision.rule}')[0]}."
    if decision.shadow:
        yield "- The channel was in shadow mode, so nothing was posted."
    if edited:
        yield "- It has been edited since. The decision was on its earlier words, which are not kept."
        return
    policy = f", and the prediction came from the policy `{decision.policy}`" if decision.policy else ""
    yield f"- The rule `{decision.rule}` decided{policy}."
    if decision.addressed:
        yield f"- It addressed {', '.join(name(config, bot) for bot in decision.addressed)}."
    if scores := _scores(config, {**decision.scores, "nobody": decision.silence or 0.0}):
        yield f"- Scores: {scores}."
    for source, opinion in decision.opinions.items():
        if source != TAUGHT and (scores := _scores(config, opinion)):
            yield f"- The policy `{source}` alone: {scores}."
    if decision.interjection:
        yield f"- It was taken as the interjection `{decision.interjection}`."
    if decision.probe:
        level = next((reply.level for reply in trail.replies if reply.level), None)
        answered = f"answered at the level **{level}**" if level else "and got no answer"
        yield f"- It was taken as a probe of the kind `{decision.probe}`, {answered}."


async def _weighed(ctx: Context, message: Found, decision: Found) -> list[str]:
    """Another message's words are shown only to someone who can read them where they were said."""
    if not decision.context or decision.addressed or decision.probe:
        return []
    config, weighed = ctx.hub.config, await ctx.hub.lessons.weighed(message, decision)
    lines = [
        f"- It is {each.likeness:.0%} like an example of {name(config, each.bot)}: {code(each.text)}"
        for each in weighed.examples
        if not config.members[each.bot].barred(ctx.place, ctx.person.id)
    ]
    for found in weighed.lessons:
        visible = await ctx.visible([found.message], 1)
        subject = quoted(found) if visible else "a message that you cannot read"
        lines.append(f"- A lesson weighed, from {subject}: {verdicts(config, found)}.")
    if weighed.gone:
        lines.append(f"- {count(weighed.gone, 'lesson')} weighed, since erased or taken back.")
    return lines


def _events(config: Config, trail: Trail) -> Iterator[str]:
    for turn in trail.turns:
        reason = f": {code(turn.reason, 200)}" if turn.reason else "."
        yield f"- {name(config, turn.bot)} {_OUTCOMES.get(turn.outcome, turn.outcome)}{reason}"
    # A refused reply's words were kept from the channel, so they are not shown here either.
    unposted = (reply for reply in trail.replies if reply.status != "posted")
    for bot, status, reason in dict.fromkeys((each.bot, each.status, each.reason) for each in unposted):
        cause = f": {code(reason, 200)}" if reason else "."
        yield f"- A reply from {name(config, bot)} {_STATUSES.get(status, status)}{cause}"
    for correction in trail.corrections:
        yield f"- An admin has since corrected this to {name(config, correction.bot)}."


def _scores(config: Config, scores: Mapping[str, float]) -> str:
    best = sorted(scores, key=lambda who: -scores[who])[:_SHOWN_SCORES]
    return ", ".join(f"{name(config, who)} {scores[who]:.0%}" for who in best if scores[who] >= _MIN_SCORE)
