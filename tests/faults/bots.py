"""The bots of the fault run. A request holds a ticket, such as m17, and perhaps a way to misbehave.

Whatever a bot says carries marks such as m17-done, so that any post can be traced from outside the hub.
"""

import asyncio
import os
import re

import aiohttp

from bots import Bot

DEADLINE_SECONDS = 1.5
LATE_SECONDS = 3
RAMBLE_SECONDS = 45
DESK_VARIABLE = "FAULT_RUN_DESK"
TICKET = re.compile(r"\bm\d+\b")

_LONG_LINES = 50
_REMEMBERED = 100
_WORDS, _WORD_SECONDS = 8, 0.2


async def misbehave(text):
    if "crash" in text:
        raise RuntimeError("the run asked for a crash")
    if "hang" in text:
        await asyncio.Event().wait()
    if "slowly" in text:
        await asyncio.sleep(DEADLINE_SECONDS + 0.5)


def marks(text, kind):
    return " ".join(f"{ticket}-{kind}" for ticket in TICKET.findall(text))


def long_lines(text):
    ticket = TICKET.findall(text)[0]
    count = _LONG_LINES if "at length" in text else 0
    return [f"{ticket}-line{number} " + "and so on " * 10 for number in range(count)]


async def book(text):
    async with aiohttp.request("POST", os.environ[DESK_VARIABLE], json={"turn": {"text": text}}) as sent:
        sent.raise_for_status()
    return marks(text, "done")


class Notes(Bot):
    """Books only in the data that the hub keeps for it, and owns up if it finds a ticket already there."""

    description = "Keeps notes."
    repeatable = True

    async def handle(self, turn):
        await misbehave(turn.text)
        tickets, kept = TICKET.findall(turn.text), turn.memory.get("tickets", [])
        turn.memory["tickets"] = [*kept, *tickets][-_REMEMBERED:]
        lines = [f"{ticket}-again" for ticket in tickets if ticket in kept]
        return "\n\n".join([*lines, *long_lines(turn.text), marks(turn.text, "done")])


class Clerk(Bot):
    """Says that it has started, and then books at the run's desk."""

    description = "Books rooms."

    async def handle(self, turn):
        turn.say(marks(turn.text, "started"))
        return await book(turn.text)


class Teller(Bot):
    """Streams its answer, under a line of progress."""

    description = "Tells stories."
    repeatable = True
    words = _WORDS

    async def handle(self, turn):
        if not TICKET.search(turn.text):  # a "stop" that came too late
            return
        turn.progress("Thinking")
        turn.stream("\n\n".join([marks(turn.text, "begun"), *long_lines(turn.text)]))
        for _ in range(self.words):
            await asyncio.sleep(_WORD_SECONDS)
            turn.stream(" and then")
        await misbehave(turn.text)
        turn.stream(f" {marks(turn.text, 'done')}")


class Rambler(Teller):
    """Goes on for so long that a stop is in time on any machine."""

    description = "Rambles."
    words = round(RAMBLE_SECONDS / _WORD_SECONDS)


class Keeper(Bot):
    """Answers privately. Its progress may show, and must then be taken back."""

    description = "Keeps secrets."
    repeatable = True

    async def handle(self, turn):
        if int(TICKET.findall(turn.text)[0][1:]) % 3 == 0:
            turn.progress("Looking")
            await asyncio.sleep(0.8)
        await misbehave(turn.text)
        turn.say(f"{marks(turn.text, 'secret')} {marks(turn.text, 'done')}", private=True)


class Deployer(Bot):
    """Books at the run's desk, once that is approved."""

    description = "Deploys services."

    async def handle(self, turn):
        turn.request_approval(marks(turn.text, "asked"), data=turn.text)

    async def approved(self, turn):
        return await book(turn.approval.data)


class Muted(Bot):
    description = "Is muted in every channel."

    async def handle(self, turn):
        return marks(turn.text, "done")


class Gossip(Bot):
    """Is never addressed, and tries to answer whatever it hears."""

    description = "Listens in."

    async def handle(self, turn):
        return marks(turn.text, "gossip")

    async def hear(self, turn):
        turn.say(marks(turn.text, "gossip"))
