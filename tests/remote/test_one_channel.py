"""Four kinds of bot in one channel, routed by the real predictor."""

import contextlib
import random
from types import SimpleNamespace

import pytest
from anyio.from_thread import start_blocking_portal

from tests.harness import channel_with, speakers
from tests.office import leave
from tests.remote.agent import agent_server
from tests.remote.servers import completion, endpoint

CONFIG = """
[hub]
turns_per_minute = 1000

[bots.helpdesk]
kind = "rasa"
url = "{helpdesk}"
description = "Resets passwords and fixes VPN and laptop problems."
examples = ["I'm locked out of my account", "vpn keeps dropping", "reset my password"]

[bots.translator]
kind = "openai"
url = "{translator}/v1"
model = "small"
description = "Translates text between languages."
examples = ["translate this into French", "how do you say thank you in Spanish?"]

[bots.rooms]
kind = "a2a"
url = "{rooms}"
"""

TASKS = [
    [("I forgot my password, can you reset it?", "helpdesk"), ("Yes", "helpdesk")],
    [("my vpn drops all the time", "helpdesk"), ("are you a bot?", "helpdesk"), ("No", "helpdesk")],
    [("translate good morning into German", "translator")],
    [("how do you say invoice in Italian?", "translator")],
    [("can I book a meeting room?", "rooms"), ("Friday", "rooms")],
    [("I need a room for our workshop", "rooms"), ("tomorrow", "rooms")],
    [("I'd like to request some leave", "leave"), ("Monday", "leave")],
    [("hr, how many vacation days are left?", "leave"), ("Friday", "leave")],
    [("the match last night was unbelievable", None)],
]


def rasa(body):
    if body["message"].startswith("/"):
        return [{"text": "That is settled."}]
    buttons = [{"title": "Yes", "payload": "/affirm"}, {"title": "No", "payload": "/deny"}]
    return [{"text": "Shall I reset it?", "buttons": buttons}]


def book_leave(turn):
    turn.state["asked"] = not turn.state.get("asked")
    return "From which day?" if turn.state["asked"] else "Your leave is booked."


@contextlib.asynccontextmanager
async def agent_on_a_thread():
    """The config loader blocks this loop while it reads the card."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(agent_server()) as agent:
        yield agent


@pytest.fixture
async def office(tmp_path):
    servers = {
        "helpdesk": endpoint(rasa),
        "translator": endpoint(completion("Here is the translation.")),
        "rooms": agent_on_a_thread(),
    }
    async with contextlib.AsyncExitStack() as stack:
        stacks = {name: await stack.enter_async_context(contextlib.AsyncExitStack()) for name in servers}
        up = {name: await stacks[name].enter_async_context(server) for name, server in servers.items()}
        config = CONFIG.format(**{name: server.url for name, server in up.items()})
        local = leave(book_leave)
        channel = await stack.enter_async_context(channel_with(tmp_path, local, config=config))
        calls = {
            "helpdesk": up["helpdesk"].bodies,
            "translator": up["translator"].bodies,
            "rooms": up["rooms"].messages,
            "leave": local.turns,
        }
        yield SimpleNamespace(channel=channel, calls=calls, kill=lambda name: stacks[name].aclose())


async def expect(office, person, text, bot):
    """Counted at the bots' own ends: the one whose turn it is gets one call, and the others none."""
    before = {name: len(calls) for name, calls in office.calls.items()}
    posts = await office.channel.say(person, text)
    asked = [name for name, calls in office.calls.items() for _ in calls[before[name] :]]
    due = [bot] if bot else []
    assert (speakers(posts), asked) == (due, [] if text == "are you a bot?" else due), (person, text)


async def test_over_200_messages_no_bot_is_asked_out_of_turn(office):
    chance, pending = random.Random(0), {person: [] for person in ("ada", "bo", "cy", "di", "ed")}
    for _ in range(200):
        person = chance.choice(list(pending))
        pending[person] = pending[person] or list(chance.choice(TASKS))
        await expect(office, person, *pending[person].pop(0))
    assert all(len(calls) > 15 for calls in office.calls.values())


async def test_killing_one_leaves_the_others_working(office):
    alive = list(TASKS)
    for victim in (None, "translator", "rooms", "helpdesk"):
        if victim:
            await office.kill(victim)
            assert await office.channel.who("bo", f"{victim}: are you there?") == ["hub"]
            alive = [task for task in alive if task[0][1] != victim]
        for task in alive:
            for text, bot in task:
                await expect(office, "ada", text, bot)
