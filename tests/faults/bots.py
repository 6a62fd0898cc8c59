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
DESK_VARIABLE = "FAULT_RUN_DESK"
TICKET = re.compile(r"\bm\d+\b")

_LONG_LINES = 50
_REMEMBERED = 100


async def misbehave(text):
    if "crash" in text:
        raise RuntimeError("the run asked for a crash")
    if "hang" in text:
        await asyncio.Event().wait()
    if "slowly" in text:
        await asyncio.sleep(DEADLINE_SECONDS + 0.5)


def marks(text, kind):
    return " ".join(f"{ticket}-{kind}" for ticket in TICKET.findall(text))


class Notes(Bot):
    """Books only in the data that the hub keeps for it, and owns up if it finds a ticket already there."""

    description = "Keeps notes."
    repeatable = True

    async def handle(self, turn):
        await misbehave(turn.text)
        tickets, kept = TICKET.findall(turn.text), turn.memory.get("tickets", [])
        turn.memory["tickets"] = [*kept, *tickets][-_REMEMBERED:]
        lines = [f"{ticket}-again" for ticket in tickets if ticket in kept]
        if "at length" in turn.text:
            lines += (f"{tickets[0]}-line{number} " + "and so on " * 10 for number in range(_LONG_LINES))
        return "\n\n".join([*lines, marks(turn.text, "done")])


class Clerk(Bot):
    """Says that it has started, and then books at the run's desk."""

    description = "Books rooms."

    async def handle(self, turn):
        turn.say(marks(turn.text, "started"))
        async with aiohttp.request(
            "POST", os.environ[DESK_VARIABLE], json={"turn": {"text": turn.text}}
        ) as sent:
            sent.raise_for_status()
        return marks(turn.text, "done")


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
