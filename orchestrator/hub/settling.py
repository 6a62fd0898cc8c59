"""What the hub says in a bot's name: to an interjection, or to an answer to one of its own questions."""

from dataclasses import dataclass

from orchestrator.hub import notices
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.store import writes
from orchestrator.turns.decision import Decision, Settlement
from orchestrator.turns.messages import HUB
from orchestrator.turns.roster import Profile
from orchestrator.turns.transitions import Settled

_FIXED_WORDS: dict[Settlement, str] = {
    "start_over": notices.STARTED_OVER,
    "cancel": notices.CANCELLED,
    "change_topic": notices.NEW_TOPIC,
    "end": notices.ENDED,
}


@dataclass
class Settler:
    _channels: Channels
    _connections: Connections
    _outbox: Outbox

    async def settle(self, work: UnitOfWork, bot: str, decision: Decision, how: Settlement) -> None:
        if how == "get_a_person":
            await self._call_a_person(work)
        elif how == "offer":
            work.say(HUB, notices.ask_first(work.config.name(bot)))
        elif how == "dismiss":
            work.notice(notices.DISMISSED)
        else:
            work.say(bot, _FIXED_WORDS.get(how) or self._words(work, bot, decision, how))
        work.session.apply(Settled(how, bot, work.message.at, decision.offer))

    def on_offer(self, work: UnitOfWork) -> list[Profile]:
        bots = self._channels.on_offer(work.config, work.session.place, work.message.author.id)
        return [bot.profile for bot in bots.values()]

    def _words(self, work: UnitOfWork, bot: str, decision: Decision, how: Settlement) -> str:
        question = work.session.conversation.question_of(bot)
        if how == "go_on":
            return f"{notices.GO_ON} {question or notices.OPEN_QUESTION}"
        if how == "what_can_you_do":
            named = [
                work.config.members[key].profile
                for key in decision.addressed
                if key != work.config.hub.fallback
            ]
            text = notices.capabilities(named or self.on_offer(work))
        else:
            text = (
                decision.interjections[-1].reply
                or decision.interjections[-1].question
                or notices.OPEN_QUESTION
            )
        gap = "\n\n" if "\n" in text else " "
        return text if how == "last_word" else f"{text}{gap}{question}".rstrip()

    async def _call_a_person(self, work: UnitOfWork) -> None:
        message, settings, platform = work.message, work.config.hub, self._connections.at(work.message.place)
        admins = settings.admins or settings.operators
        admins = tuple(admin for admin in admins if admin != message.author.id) or admins
        if readers := tuple(await platform.readers(message.place, admins)):
            work.notice(notices.admins_called(message.author.name), notify=readers)
            return
        # Work that has begun is not done again after a crash, so nobody is told twice.
        await self._outbox.commit(work, writes.progress(message, "working"))
        call = notices.person_wanted(message.author, message.place)
        told = any([await platform.tell(message.place.workspace, admin, call) for admin in admins])
        work.notice(notices.ADMINS_TOLD if told else notices.nobody_told(any_admins=bool(admins)))
