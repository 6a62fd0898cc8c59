"""Replaying the export of a live run gives its decisions."""

import asyncio
import random
from dataclasses import replace

import pytest

from bots import Interjection
from orchestrator.lab.archive import exported_lines
from orchestrator.lab.logs import Log
from orchestrator.lab.replay import replay
from orchestrator.turns.messages import Author
from orchestrator.turns.prediction import Prediction, Request
from tests.harness import GENERAL, channel_with, make_bot, rows

PEOPLE = ("ada", "ada", "ada", "bob", "cy")
FOR_ANY_BOT = (
    *("are you a bot?", "are you a bot?", "move on", "end", "yes", "no", "ada, lunch?", "nice weather"),
    *("start over", "cancel that", "what can you do?", "let's change the topic", "get me a person"),
)
SCRIPTED = (
    *(f"{topic} {how}" for topic in ("vpn", "leave") for how in ("ask", "tell", "done", "hint", "twice")),
    *("vpn pass", "vpn slip", "vpn decline", "vpn fail", "vpn stumble", "vpn pick", "@it poem", "same"),
    *("vpn tell and leave", "vpn ask and leave", "@it @hr ask", "@hr tell", "same ask"),
    *("what is your privacy policy?", "show my ticket", "I want to complain", "goodbye forever"),
)
TRAVEL = (
    *("I need a cheap hotel", "I need a train to London", "in the north", "on Friday", "for 2 people"),
    *("find me an Italian restaurant and a taxi to get there", "@hotel_bot @train_bot what do you have?"),
    *("@hotel_bot write me a poem about cats", "book it", "thanks", "any museums in the centre?"),
)
WAYS = (*["say"] * 8, "to_hub", "mention", "reply", "press", "reset", "wait", "burst", "meanwhile")


class ByWord:
    """Leans on all that a conversation holds, so that a slip in any of it changes a decision."""

    def predict(self, situation):
        words = situation.text.split()
        named = [bot for word, bot in (("vpn", "it"), ("leave", "hr")) if word in words]
        if named:
            also = tuple(Request(bot, "leave ask") for bot in named[1:])
            return Prediction(named[0], scores={named[0]: 1.0}, also=also, runner_up="hr")
        if "same" in words:
            return Prediction(situation.history[-1].bot if situation.history else None)
        if situation.question:
            return Prediction(situation.floor, off_topic="poem" in words)
        return Prediction("hr" if situation.wanted else None, off_topic="poem" in words)


def office(working):
    async def handle(turn):
        await working()
        words, first = turn.text.split(), not turn.handed_from and "hr" in turn.colleagues
        if "poem" in words or ("decline" in words and first):
            return
        if "fail" in words:
            raise RuntimeError
        if "slip" in words and first:
            turn.hand_off("hr", "ask")
        elif "stumble" in words:
            turn.say("Which one?")
            await asyncio.sleep(0.005)
            raise RuntimeError
        elif "pass" in words and first:
            turn.say("One for my colleague.")
            turn.hand_off("hr", "ask")
        elif "pick" in words:
            turn.say("Pick one.", choices=["Red", "start over"])
        elif "hint" in words:
            turn.ask("Tell me the day.")
        elif "twice" in words:
            turn.say("Which day?")
            turn.say("Never mind, found it.")
        elif "done" in words:
            turn.say("Which other thing is broken?")
            turn.done()
        else:
            turn.say("Which day?" if "ask" in words else "Sorted.")

    async def ticket(turn):
        return "Your ticket is open."

    def own(name, example, **how):
        return Interjection(name, f"The person says: {example}", (example,), **how)

    interjections = (
        own("privacy", "what is your privacy policy?", reply="We keep nothing."),
        own("ticket", "show my ticket", handler=ticket),
        own("complaint", "I want to complain", hand_to="hr"),
        own("farewell", "goodbye forever", reply="Farewell.", then="end"),
    )
    return (
        make_bot("it", "Fixes laptops.", handler=handle, interjections=interjections),
        make_bot("hr", "Books leave.", handler=handle),
    )


def story(seed, texts):
    """Each move is who acts, in what way, their words, the words of a further message, and a choice."""
    rng, texts, moves = random.Random(seed), (*texts, *FOR_ANY_BOT), []
    while len(moves) < 30:
        if rng.random() < 0.04:
            moves += [("ada", "say", "@it are you a bot?", "", 0)] * rng.randint(3, 6)
        moves.append((rng.choice(PEOPLE), rng.choice(WAYS), *rng.choices(texts, k=2), rng.randrange(5)))
    return moves


def said(*texts):
    return [("ada", "say", text, "", 0) for text in texts]


async def live_and_replayed(folder, where, moves, *, scripted=True, plain=False):
    """A `plain` transcript has only who said what."""
    place, thread, meanwhile = replace(GENERAL, direct=where == "direct"), "", []

    async def working():
        while meanwhile:
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(meanwhile.pop()(), loop))

    loop = asyncio.get_running_loop()
    config = "[hub]\ndirect_messages = true\nturns_per_minute = 1000\n"
    config += "[channels.general]\nthreads = true\n" * (where == "threads")
    options = {"predictor": ByWord()} if scripted else {}
    async with channel_with(
        folder, *(office(working) if scripted else ()), config=config, **options
    ) as channel:
        hub = channel.hub
        hub.inbox.allow("test", "acme")
        for number, (person, way, text, more, pick) in enumerate(moves):
            if where.startswith("thread") and number == len(moves) // 2:
                posted = rows(
                    folder, "select id from messages where thread = '' and chosen is null order by seq"
                )
                thread = posted[-min(pick + 1, len(posted))]["id"] if posted else ""
            person, fields = "ada" if where == "direct" else person, {"place": place, "thread": thread}
            here = rows(folder, "select id, role from messages where thread = ? order by seq", thread)
            if way == "reset":
                await hub.reset(replace(place, thread=thread), person)
            elif way == "wait":
                hub.clock.skip((20, 100, 700, 2000, 4000)[pick])
            elif way == "press" and here:
                await hub.inbox.press(
                    replace(place, thread=thread), here[-1]["id"], Author(person, person), pick % 2
                )
                await hub.settle()
            elif way == "meanwhile" and where != "threads":
                meanwhile[:] = [
                    lambda p=person, t=t, f=fields: channel.send(p, t, **f) for t in [more] * (1 + pick % 2)
                ]
            elif way == "burst" and where != "threads":
                await asyncio.gather(
                    channel.send(person, more, **fields), channel.send(person, text, **fields)
                )
            elif way == "reply" and here:
                fields["reply_to"] = here[-min(pick + 1, len(here))]["id"]
            await channel.say(
                person, text, to_hub=way == "to_hub", people=("bob",) * (way == "mention"), **fields
            )
            meanwhile.clear()
        lines = [line async for _, line in exported_lines(hub.store, hub.config)]
        logs = [Log.model_validate_json(line) for line in lines]
        if plain:
            kept = {"messages": {"__all__": {"speaker", "role", "text"}}, "id": True}
            logs = [Log.model_validate(log.model_dump(include=kept)) for log in logs]
        steps = [step.decision for log in logs for step in replay(log, hub.decider, hub.config)]
    query = "select m.at, text, bot, rule, probe from decisions join messages m on m.key = message"
    live = {row.pop("at"): tuple(row.values()) for row in rows(folder, f"{query} order by m.at")}
    replayed = {  # a thread's first message is in two logs
        each.message.at or index: (each.message.text, each.bot, each.ruling.rule, each.probe)
        for index, each in enumerate(steps)
    }
    return list(live.values()), [replayed[at] for at in sorted(replayed)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("where", ["channel", "direct", "thread", "threads"])
async def test_any_story_with_scripted_bots(tmp_path, where, seed):
    live, replayed = await live_and_replayed(tmp_path, where, story(f"{where}{seed}", SCRIPTED))
    assert len(live) >= 30
    assert replayed == live


@pytest.mark.parametrize("where", ["channel", "thread"])
async def test_any_story_with_the_travel_bots(tmp_path, where):
    live, replayed = await live_and_replayed(tmp_path, where, story(where, TRAVEL), scripted=False)
    assert len(live) >= 30
    assert replayed == live


async def test_a_cool_down_that_began_in_another_thread(tmp_path):
    live, replayed = await live_and_replayed(tmp_path, "threads", said(*["@it are you a bot?"] * 11))
    assert live[-1][2] == "cool-down"
    assert replayed == live


async def test_a_line_that_waits_behind_joined_lines(tmp_path):
    moves = [("ada", "burst", "same ask", "vpn pass", 0), ("ada", "meanwhile", "vpn pass", "same", 1)]
    live, replayed = await live_and_replayed(tmp_path, "direct", moves)
    assert len(live) == 6
    assert replayed == live


async def test_a_message_that_stops_a_turn(tmp_path):
    moves = [*said("vpn ask"), ("ada", "meanwhile", "vpn tell", "cancel that", 1), *said("same")]
    live, replayed = await live_and_replayed(tmp_path, "direct", moves)
    assert "stop" in [rule for _, _, rule, _ in live]
    assert replayed == live


async def test_a_thread_that_goes_on_after_an_hour(tmp_path):
    moves = [*said("vpn ask", "vpn tell", "same ask"), ("bob", "wait", "nice weather", "", 4)]
    live, replayed = await live_and_replayed(tmp_path, "thread", moves)
    assert live[-1][2] == "stepped-back"
    assert replayed == live


async def test_a_thread_under_a_notice(tmp_path):
    moves = said("vpn ask", "get me a person", "vpn ask", "vpn tell")
    live, replayed = await live_and_replayed(tmp_path, "thread", moves)
    assert live[-1][2] == "quiet"
    assert replayed == live


@pytest.mark.parametrize("plain", [False, True], ids=["export", "plain transcript"])
@pytest.mark.parametrize("rest", [("get me a person", "I need a train to London"), ("start over", "yes")])
async def test_what_the_hub_settles_ends_the_task_in_a_replay_too(tmp_path, rest, plain):
    moves = said("I need a cheap hotel", *rest)
    live, replayed = await live_and_replayed(tmp_path, "channel", moves, scripted=False, plain=plain)
    assert replayed == live
    assert live[0][1] == "hotel_bot"
    assert live[2][1] not in ("hotel_bot", "train_bot")
