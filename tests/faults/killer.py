"""Kills a hub at the moments that hurt, and starts it again."""

import asyncio
import itertools
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field

from tests.loopback.hub_process import HubProcess

ACK, POST, BOOKING = "after an ack", "with a post in flight", "during a booking"
CATCH_UP, ANY_TIME = "while catching up", "at any time"
STREAM, PRESS = "in mid-stream", "after a press of Approve"

_MOMENTS = (POST, STREAM, PRESS, ACK, CATCH_UP, BOOKING, ANY_TIME)
_CALLS = {
    **dict.fromkeys(("execute_webhook", "create_message", "chat.postMessage"), POST),
    **dict.fromkeys(("list_messages", "conversations.history", "conversations.replies"), CATCH_UP),
}
_START_SECONDS = 90
_AIM_SECONDS = 5


class HubDown(Exception):
    pass


@dataclass
class _Aim:
    moment: str
    chances: int
    """How many such moments are let pass first."""
    victim: HubProcess | None = None
    struck: asyncio.Event = field(default_factory=asyncio.Event)


class Killer:
    def __init__(self, random, record, logbook):
        self.hubs, self.chats = [], []
        self.acked = set()
        self._random, self._record, self._logbook = random, record, logbook
        self._aim = None

    def plan(self, kills):
        """The moments, in rounds. A kill while catching up has to follow another at once."""
        rounds = []
        for moment in itertools.islice(itertools.cycle(_MOMENTS), kills):
            if moment == CATCH_UP:
                self._random.choice([each for each in rounds if len(each) == 1]).append(moment)
            else:
                rounds.append([moment])
        return self._random.sample(rounds, len(rounds))

    def reached(self, moment):
        """The servers call this from inside the request, so the hub never sees how that ends."""
        if (aim := self._aim) and aim.moment == moment:
            aim.chances -= 1
            if aim.chances < 0:
                self._strike(moment)

    def called(self, name):
        self.reached(_CALLS.get(name))

    async def play(self, moments):
        await asyncio.sleep(self._random.uniform(0.1, 0.6))
        for moment in moments:
            if moment == CATCH_UP and len(self.hubs) > 1:  # one at a time, so a new socket must bring it on
                await self.all_up()
                socketed = [chat for chat in self.chats if chat.has_socket][-1]
                await socketed.drop(hard=socketed.name == "discord")  # or its session is just resumed
            self._aim = aim = _Aim(moment, self._random.randrange(12 if moment == CATCH_UP else 2))
            seconds = {ANY_TIME: 0, CATCH_UP: 3 * _AIM_SECONDS}.get(moment, _AIM_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(aim.struck.wait(), seconds)
            if self._aim:
                self._strike(ANY_TIME)
            victim = aim.victim
            self._note_exit(victim, await victim.child.wait())
            await asyncio.sleep(0.05)  # for the last acks to be read from its socket
            self._record.acked_unstored |= await self._logbook.lacks(set(self.acked))
            await victim.start()

    async def all_up(self):
        give_up_at = time.monotonic() + _START_SECONDS
        while not (self.online and all([await hub.serves() for hub in self.hubs])):
            for hub in self.hubs:
                if hub.child.returncode is not None:
                    self._note_exit(hub, hub.child.returncode)
                    raise HubDown
            if time.monotonic() > give_up_at:
                offline = [chat.name for chat in self.chats if not chat.online] or ["the web"]
                self._record.exits.append(f"{' and '.join(offline)} went unserved for {_START_SECONDS} s")
                raise HubDown
            await asyncio.sleep(0.05)

    @property
    def online(self):
        return all(chat.online for chat in self.chats)

    def _strike(self, moment):
        aim, self._aim = self._aim, None
        aim.victim = max(self.hubs, key=lambda hub: hub.log.stat().st_mtime_ns)  # not one that stands by
        aim.victim.kill()
        self._record.kills[moment] += 1
        aim.struck.set()

    def _note_exit(self, hub, status):
        if status != -signal.SIGKILL:
            last_words = hub.log.read_text().strip().rpartition("\n")[2]
            self._record.exits.append(f"a hub exited with status {status}: {last_words[:300]}")
