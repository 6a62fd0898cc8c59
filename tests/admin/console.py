"""Types commands at a real hub, as people with given rights."""

import contextlib
import itertools

from orchestrator.hub.command_port import Caller, Request
from orchestrator.turns.messages import Author
from tests.harness import GENERAL, Channel, running_hub
from tests.office import helpdesk, leave

OPERATOR = '[hub]\noperators = ["olga"]\n'

_ids = itertools.count()


def caller(person, hidden=()):
    """Adam administers whichever workspace he types in."""

    async def can_see(channel):
        return channel not in hidden

    return Caller(Author(person, person), person == "adam", can_see)


class Console(Channel):
    async def answer(self, person, text, *, place=GENERAL, hidden=(), id=None):
        answer = await self.hub.inbox.commands.run_text(
            id or f"r{next(_ids)}", place, caller(person, hidden), text
        )
        await self.hub.settle()
        return answer

    async def floor(self, person, text, **details):
        return (await self.answer(person, text, **details)).text

    async def suggest(self, person, name, parameter, typed=""):
        return await self.hub.inbox.commands.suggest(
            Request("s", GENERAL, caller(person), name), parameter, typed
        )


@contextlib.asynccontextmanager
async def console(tmp_path, *bots, config=OPERATOR, **options):
    async with running_hub(tmp_path, bots=bots or (helpdesk(), leave()), config=config, **options) as hub:
        hub.inbox.allow(GENERAL.platform, GENERAL.workspace)
        yield Console(hub)
