"""Messages that answer nothing just said: a bot's later news, and the hub's own announcements."""

import contextlib
from dataclasses import replace

from bots.declining import without_marker
from bots.turn import closing_question
from orchestrator.hub.ledger import Ledger, Seat
from orchestrator.hub.services import Services
from orchestrator.store import writes
from orchestrator.store.records import person_key
from orchestrator.turns.messages import HUB, LOCAL, Author, Message, Place, well_formed


async def post_unprompted(
    services: Services, bot: str, place: Place, text: str, request_id: str, person: Author | None = None
) -> str | None:
    """Returns why the gate refused it, if it did. A repeated `request_id` posts nothing more."""
    # Every reply belongs to a message in the log, so the request itself is stored as one with no text.
    author = person or Author(bot, bot, "bot")
    request = Message(place, f"{LOCAL}{bot}:{request_id}", author, "", services.clock.now())
    seat = await Seat.take(services, request, place)
    ledger, text = Ledger(services, seat, request), without_marker(well_formed(text))
    # It waits for another bot's turn for this person to end, but a bot that waited for its own would hang.
    own_turn = bot != HUB and ledger.work_key(bot) in services.working
    async with contextlib.nullcontext() if own_turn else seat.stored.claim:
        if earlier := await services.store.replies_to(request):
            return earlier[0] or None
        refusal = None if bot == HUB else await _refusal(ledger, bot, text)
        if refusal:
            ledger.refuse(bot, [text], refusal)
        else:
            ledger.say(bot, text, late=bot != HUB)
            conversation = services.decider.resume(seat.stored.value, request.at, "")
            if (
                person
                and conversation.id
                and not conversation.question
                and (question := closing_question(text))
            ):
                seat.conversation = conversation.answered((), bot, text, question, request.at)
        reason = writes.unanswered(
            request, "unprompted", f"{bot} sent a message of its own accord", services.clock.now()
        )
        await ledger.commit(writes.message(replace(request, author=replace(author, role="app"))), reason)
        return (await services.store.replies_to(request))[0] or None


async def _refusal(ledger: Ledger, bot: str, text: str) -> str | None:
    services, seat, author = ledger.services, ledger.seat, ledger.message.author
    person = author.id if author.role == "person" else None
    if refusal := services.channels.controls(seat.place).refusal(bot):
        return refusal
    if barred := services.guard.barred(services.config.members[bot], seat.place, person):
        return f"the bot {barred}"
    if not text:
        return "the text is blank"
    if services.decider.resume(seat.stored.value, ledger.message.at, "").quiet_since is not None:
        return "the person has asked for a human being"
    own = await services.memory.standings.get(person_key(seat.place, f"{LOCAL}{bot}"))
    if (spent := own.value.with_turn(ledger.message.at, services.config.hub.turns_per_minute)) is None:
        return "the bot is sending too many messages"
    own.value = spent
    return None
