"""Says at length what became of one message, for `/floor why` and the dashboard."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass

from orchestrator.admin.causes import account
from orchestrator.admin.context import Context
from orchestrator.admin.formatting import clock, code, count, name, quoted, verdicts
from orchestrator.config.config import Config
from orchestrator.hub.hub import Hub
from orchestrator.store import message_queries
from orchestrator.store.message_queries import Found, Trail
from orchestrator.turns.messages import LOCAL
from orchestrator.turns.prediction import TAUGHT

_SHOWN_SCORES = 4
_MIN_SCORE = 0.005


async def _always(_: Found) -> bool:
    return True


@dataclass(frozen=True, slots=True)
class Reader:
    """What whoever asks may be shown. By default, everything."""

    may_read: Callable[[Found], Awaitable[bool]] = _always
    may_use: Callable[[str], bool] = lambda bot: True


async def explain(ctx: Context, message: Found) -> str:
    """For a bot's post, this explains the message that it answers."""
    store, config = ctx.hub.store, ctx.hub.config

    async def may_read(other: Found) -> bool:
        return bool(await ctx.visible([other], 1))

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
        reader = Reader(may_read, lambda bot: not config.members[bot].barred(ctx.place, ctx.person.id))
        told = account(config, trail)
        lines.append(f"**{told.verdict}:** {told.cause}.")
        lines += [
            f"- {each.what}: {code(each.detail, 200)}" if each.detail else f"- {each.what}."
            for each in told.events
        ]
        lines += await grounds(ctx.hub, asked, trail, reader)
        lines += [
            f"- An admin has since corrected this to {name(config, each.bot)}." for each in trail.corrections
        ]
    elif asked.progress:
        lines.append("It is still waiting for its turn.")
    else:
        lines.append("No decision on it is stored: it was logged only as context.")
    return "\n".join(lines)


async def grounds(hub: Hub, message: Found, trail: Trail, reader: Reader) -> list[str]:
    """What the hub's own decision rested on, as the items of a Markdown list."""
    decision = trail.decision
    if (message.edited_at or 0) > decision.at:
        return ["- It has been edited since. The decision was on its earlier words, which are not kept."]
    return [*_working(hub.config, decision, trail), *await _weighed(hub, message, decision, reader)]


def _working(config: Config, decision: Found, trail: Trail) -> Iterator[str]:
    policy = f", and the prediction came from the policy `{decision.policy}`" if decision.policy else ""
    yield f"- The rule `{decision.rule}` decided{' at first' * bool(trail.sent_on)}{policy}."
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


async def _weighed(hub: Hub, message: Found, decision: Found, reader: Reader) -> list[str]:
    """Another message's words are shown only to someone who can read them where they were said."""
    if not decision.context or decision.addressed or decision.probe:
        return []
    config, weighed = hub.config, await hub.lessons.weighed(message, decision)
    lines = [
        f"- It is {each.likeness:.0%} like an example of {name(config, each.bot)}: {code(each.text)}"
        for each in weighed.examples
        if reader.may_use(each.bot)
    ]
    for found in weighed.lessons:
        subject = quoted(found) if await reader.may_read(found.message) else "a message that you cannot read"
        lines.append(f"- A lesson weighed, from {subject}: {verdicts(config, found)}.")
    if weighed.borrowed:
        lines.append(f"- {count(weighed.borrowed, 'lesson')} of the live hub weighed.")
    if weighed.gone:
        lines.append(f"- {count(weighed.gone, 'lesson')} weighed, since erased or taken back.")
    return lines


def _scores(config: Config, scores: Mapping[str, float]) -> str:
    best = sorted(scores, key=lambda who: -scores[who])[:_SHOWN_SCORES]
    return ", ".join(f"{name(config, who)} {scores[who]:.0%}" for who in best if scores[who] >= _MIN_SCORE)
