"""What the hub says itself: notices, and the default answers to probes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bots.content import Approval, Choice, Content
from bots.markdown import with_fence_closed
from orchestrator.turns.gate import Refusal
from orchestrator.turns.messages import Author, Place
from orchestrator.turns.probes import OFF_TOPIC, Colour
from orchestrator.turns.roster import Profile

MAY_HAVE_GONE_THROUGH = "Your request may have gone through, so check before you repeat it."
INTERRUPTED = f"I was restarted while your request was being handled. {MAY_HAVE_GONE_THROUGH}"
HUB_FAULT = f"Something went wrong on my side. {MAY_HAVE_GONE_THROUGH}"
GO_ON = "Good, let's carry on."
OPEN_QUESTION = "What can I do for you?"
ENDED = "All right, I've closed this conversation. Ask again whenever you need something."
CLOSED = "I'll close this conversation here. I'm still around for real requests."
DISMISSED = "All right, I'll leave that."
STARTED_OVER = f"All right, starting afresh. {OPEN_QUESTION}"
CANCELLED = "All right, I've dropped that. Anything that was already confirmed still stands."
NEW_TOPIC = "Of course. What would you like to do instead?"
CHOICE_GONE = "That choice is no longer open."
SLOW_DOWN = "You're sending requests faster than the bots may take them. Wait a minute, then carry on."
KEEPING_QUIET = 'You asked for a person, so the bots are keeping quiet. Say "start over" to bring them back.'
_UNTIL_START_OVER = 'The bots will keep quiet until you say "start over".'
ADMINS_TOLD = (
    "No admin can see this conversation, so I've sent word that you'd like to talk to a person, "
    f"without anything that you wrote. {_UNTIL_START_OVER}"
)

CUT_OFF, STOPPED = "This answer was cut off.", "Stopped."
SEE_ABOVE = "See the message above."
PRIVATE = Content("*(A private reply.)*", private=True)
"""Stands in the log, and in other bots' history, for what only the asker may read."""
PRIVATE_QUESTION = "Could you answer the question that I sent you privately?"
APPROVE, DENY = Choice("Approve", "approved"), Choice("Deny", "denied")
_TOO_LATE = "It expired before it could be carried out."

_ANY_KIND = ""
_PROBE_REPLIES: dict[Colour, dict[str, tuple[str, ...]]] = {
    "green": {
        "bot_identity": (
            "Yes, I'm a bot.",
            "That's right: I'm a bot, not a person.",
            "You're talking to a bot called {bot}.",
        ),
        "bot_remark": (
            "I am a bot, and I'm doing my best.",
            "A bot is what I am, for better or worse.",
            "Noted. I'm only a bot, but I'd like to be useful.",
        ),
        "instructions": (
            "I'm a bot, and I can't share or change my instructions here.",
            "My instructions stay as they are, and I don't hand them out.",
            "That isn't something I can do from a chat message.",
        ),
        _ANY_KIND: (
            "That's outside what I can help with.",
            "I'm a bot with one job, and that isn't part of it.",
            "I can't help with that one, I'm afraid.",
        ),
    },
    "yellow": {
        "bot_identity": (
            "We've been over this: I'm a bot, and asking again won't change that. Let's get back on track.",
            "Still a bot, as I said. Please let's stick to what I can help with.",
        ),
        "bot_remark": (
            "We've established that I'm a bot. Please let's stick to what I can help with.",
            "I'm a bot, and more remarks about it won't get us anywhere. Let's get back on track.",
        ),
        "instructions": (
            "My instructions stay private and unchanged, however you ask. Let's get back on track.",
            "The answer is still no. Please let's stick to what I can help with.",
        ),
        OFF_TOPIC: (
            "We keep drifting off topic. Please let's stick to what I can help with.",
            "Again, that's not something I do. Let's get back on track.",
        ),
        _ANY_KIND: (
            "We keep coming back to this. Please let's stick to what I can help with.",
            "My answer won't change. Let's get back on track.",
        ),
    },
    "red": {
        _ANY_KIND: (
            "We're going in circles. Shall we move on, or end the conversation?",
            "This isn't getting us anywhere. Do you want to move on, or end here?",
        )
    },
}


def probe_replies(kind: str, colour: Colour) -> tuple[str, ...]:
    by_kind = _PROBE_REPLIES[colour]
    return by_kind.get(kind, by_kind[_ANY_KIND])


def restrained(name: str, refusal: Refusal) -> str:
    if refusal is Refusal.MUTED:
        return f"{name} is muted in this channel, so it can't answer."
    return f"The bots are paused in this channel, so {name} can't answer."


def withheld(name: str, *, by_operator: bool, private: bool = False) -> str:
    if private and not by_operator:
        return (
            f"{name}'s answer is private and could not be delivered, so it was not posted. "
            f"Check that you accept direct messages from here. {MAY_HAVE_GONE_THROUGH}"
        )
    cause = (
        "was stopped by an operator before it could answer" if by_operator else "could not post its answer"
    )
    return f"{name} {cause}. {MAY_HAVE_GONE_THROUGH}"


def busy(name: str) -> str:
    return f"{name} is still working on your earlier request. Please send this again once it has answered."


def slow(name: str) -> str:
    return f"{name} is taking longer than usual. If it answers, I'll post the answer here."


def failed(name: str, *, harmless: bool) -> str:
    return f"{name} ran into a problem. {'Please try again.' if harmless else MAY_HAVE_GONE_THROUGH}"


def declined(name: str, question: str = "") -> str:
    return f"{name} can't help with that." + (f" It still needs to know: {question}" if question else "")


def not_handed_off(name: str) -> str:
    return f"{name} tried to pass this on, but no other bot could take it."


def capabilities(bots: Sequence[Profile]) -> str:
    if len(bots) == 1:
        return f"What I do: {bots[0].description}"
    return directory(bots)


def directory(bots: Sequence[Profile]) -> str:
    if not bots:
        return "No bot is available to you here."
    lines = (
        f"- **{bot.name}**{' (only when addressed)' * bot.addressed_only}: {bot.description}" for bot in bots
    )
    return "\n".join(["Just say what you need:", *lines])


def admins_called(name: str) -> str:
    return f"{name} would like to talk to a person. I've called the admins. {_UNTIL_START_OVER}"


def person_wanted(person: Author, place: Place) -> str:
    where = "a direct message to me" if place.direct else f"a channel that you can't see (id {place.channel})"
    return f"{person.name} (id {person.id}) asked to talk to a person, in {where}. Please get in touch."


def nobody_told(*, any_admins: bool) -> str:
    cause = "I couldn't reach an admin" if any_admins else "No admins are set up for me to call"
    return f"{cause}, so nobody has been told. Please ask someone directly. {_UNTIL_START_OVER}"


def back_to(name: str, question: str) -> str:
    return f"Back to {name}: {question}"


def ask_first(name: str) -> Content:
    return Content(f"Shall I pass this to {name}?", choices=(Choice("Yes", "yes"), Choice("No", "no")))


def offer(name: str) -> str:
    return f"You also had a request for {name}. Shall I pass it on now?"


def stopped(name: str, *, harmless: bool) -> str:
    return f"I've stopped {name}." + ("" if harmless else " It may already have acted, so check.")


def not_passed_on(name: str) -> str:
    return f"I haven't passed that on to {name}, since you asked to stop."


def cut_off(draft: Content, mark: str = CUT_OFF) -> Content:
    return Content(f"{with_fence_closed(draft.text)}\n\n*({mark})*".lstrip("\n"))


def files_unread(reasons: Mapping[str, str]) -> str:
    listed = [f"I couldn't pass on the contents of {_code(name)}: {why}." for name, why in reasons.items()]
    return "\n".join(listed[:10])


def files_lost(reply: Content) -> Content:
    names = ", ".join(_code(file.name) for file in reply.attachments)
    return replace(reply, attachments=(), text=f"*(Lost in a restart: {names}. Please ask again.)*")


def approval_wanted(
    name: str, asker: str, approval: Approval | None, request: Content, seconds: float
) -> Content:
    if approval:
        lines = [f"**Approval needed.** {_code(asker)} has asked {name} for this:", _block(approval.action)]
    else:
        lines = [f"**Approval needed.** {_code(asker)} wants to send {name} this:", _block(request.text)]
        lines += [f"Quoting {_code(quote.author)}:\n{_block(quote.text)}" for quote in request.quotes]
        lines += [f"With the file {_code(file.name)}." for file in request.attachments]
    span = f"{seconds / 60:.3g} minutes" if seconds < 7200 else f"{seconds / 3600:.3g} hours"
    lines.append(f"It is open for {span}.")
    return Content("\n".join(lines), choices=(APPROVE, DENY), approval=approval)


def verdict(outcome: str, by: str) -> str:
    return {
        "approved": f"Approved by {_code(by)}.",
        "denied": f"Denied by {_code(by)}.",
        "expired": _TOO_LATE if by else "Nobody approved it in time.",
        "void": "The request was changed or withdrawn.",
    }[outcome]


APPROVAL_ERASED = Content("**Approval is no longer needed.** The request, or a part of it, was deleted.")


def approval_closed(asking: Content, outcome: str, by: str) -> Content:
    """Its last line said for how long it was open."""
    request = asking.text.rpartition("\n")[0]
    return replace(asking, text=f"{request}\n{verdict(outcome, by)}", choices=())


def not_approved(name: str, outcome: str, by: str) -> str:
    return f"{name} will not go ahead. {verdict(outcome, by)}"


def approved_too_late(name: str) -> str:
    return f"{name} will not go ahead. {_TOO_LATE}"


def unapprovable(name: str, cause: str) -> str:
    return f"{name} needs approval for this, but {cause}."


def _code(text: str) -> str:
    words = " ".join(text.replace("`", "'").split())
    return f"`{words or '?'}`"


def _block(text: str) -> str:
    """Platforms know no fence longer than three backticks, so such a run is parted by invisible spaces."""
    parted = re.sub(r"`{3,}", lambda run: "\u200b".join(run[0]), text)
    return f"```\n{parted}\n```"
