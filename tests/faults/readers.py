"""What people do about the hub's posts: they stop answers, decide requests and correct decisions."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

import aiohttp

from tests.faults.bots import TICKET
from tests.faults.killer import PRESS, STREAM

APPROVE, DENY = 0, 1

_POSTING = ("execute_webhook", "chat.postMessage", "chat.startStream")
_GROWING = ("edit_webhook_message", "chat.appendStream")
_UNANSWERED = (AssertionError, TimeoutError, ConnectionError, aiohttp.ClientError)
_PRESS_AGAIN_SECONDS = 2
_CONFIRMED = ("Corrected.", "Confirmed.")
_PRESSES = 8
_COMMAND_SECONDS = 10


class Readers:
    def __init__(self, crowd, random, record, tasks, killer):
        self.may_ignore = True
        """Whether there is time left for a request to expire."""
        self._read = set()
        self._crowd, self._chat = crowd, crowd.chat
        self._random, self._record, self._tasks, self._killer = random, record, tasks, killer

    def called(self, name):
        """The server calls this once a request has taken effect."""
        if name in _GROWING:
            self._killer.reached(STREAM)
        if name in _POSTING:
            for post in list(takewhile(lambda post: post.id not in self._read, self._chat.newest_first())):
                self._read.add(post.id)
                if ticket := TICKET.search(post.text):
                    self._react(post, self._record.sent[int(ticket[0][1:])])

    def _react(self, post, sent):
        if "Stop" in post.buttons:
            self._record.grown[self._chat.name] += "-begun" in post.text
            self._killer.reached(STREAM)
            self._tasks.spawn(self._watch(post, sent))
        elif "Approve" in post.buttons:
            self._tasks.spawn(self._decide(post, sent))

    def perhaps_correct(self):
        if self._random.random() > 0.04 or not self._chat.online:
            return
        decided = self._record.sent[: len(self._record.sent) // 2]  # later ones may still be waiting
        if ours := [sent for sent in decided if sent.channel in self._crowd.channels]:
            bot = self._random.choice(("notes", "clerk", "desk", "nobody"))
            self._tasks.spawn(self._correct(self._random.choice(ours), bot))

    async def _watch(self, post, sent):
        """A typed stop is sent once. A press can be lost with a socket, so it is repeated."""
        weights = (0, 50, 50, 0) if sent.bot == "rambler" else (60, 15, 15, 10)
        how = self._random.choices(("read", "press", "type", "meddle"), weights)[0]
        await asyncio.sleep(self._random.uniform(0.05, 0.9))
        if how in ("press", "type"):
            self._record.stoppers.add((sent.channel, sent.person))
            self._record.unwanted.add(sent.ticket)
        if how == "press":
            async for _ in self._while_it_has_buttons(post):
                await self._press(sent.person, post, 0, "Stop by the asker")
        elif how == "meddle":
            await self._press(self._crowd.stranger, post, 0, "Stop by a stranger")
        elif how == "type":
            said = self._chat.say(sent.person, f"{sent.bot}: stop", sent.channel, sent.thread)
            self._record.stops.append(
                replace(sent, ticket=f"stop {said.id}", id=said.id, at=time.time(), route=None)
            )

    async def _decide(self, post, sent):
        """An approver presses twice at once, and goes on pressing for as long as the buttons stay."""
        random, approver = self._random, self._crowd.operator
        verdict = random.choices((APPROVE, DENY, None), (70, 20, 10 * self.may_ignore))[0]
        await asyncio.sleep(random.uniform(0.05, 0.5))
        if verdict != APPROVE:
            for person in (sent.person, self._crowd.stranger):
                await self._press(person, post, APPROVE, "Approve by someone who may not")
        if verdict is None:
            return
        async for _ in self._while_it_has_buttons(post):
            kind = ("Approve", "Deny")[verdict]
            if verdict == APPROVE:
                self._record.approved.setdefault(post.id, time.time())
                asyncio.get_running_loop().call_later(random.uniform(0, 0.1), self._killer.reached, PRESS)
            await asyncio.gather(*(self._press(approver, post, verdict, kind) for _ in range(2)))

    async def _while_it_has_buttons(self, post):
        """Yields each time that someone would try again."""
        for number in range(_PRESSES):
            while not self._chat.online:  # noqa: ASYNC110
                await asyncio.sleep(0.25)
            if not ((shown := self._chat.as_it_stands(post)) and shown.buttons):
                return
            yield
            await asyncio.sleep(_PRESS_AGAIN_SECONDS * (number + 1))

    async def _press(self, person, post, index, kind):
        if (post := self._chat.as_it_stands(post)) and post.buttons:
            self._record.presses[kind] += 1
            with suppress(*_UNANSWERED):
                await self._chat.press(person, post, index)

    async def _correct(self, sent, bot):
        """Each admin has one command out at a time, and none after one that went unanswered: or a late
        answer might be taken for another's."""
        if not self._crowd.admins:
            return
        admin, outcome = self._crowd.admins.pop(), "unanswered"
        with suppress(*_UNANSWERED):
            async with asyncio.timeout(_COMMAND_SECONDS):
                answer = await self._chat.command(admin, sent.channel, "correct", message=sent.id, bot=bot)
            self._crowd.admins.append(admin)
            outcome = "confirmed" if answer.startswith(_CONFIRMED) else f"refused ({answer[:40]})"
            if outcome == "confirmed":
                self._record.corrected.add(sent.id)
        self._record.correcting[outcome] += 1
