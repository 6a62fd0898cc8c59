"""The inputs, made from the corpora: a hub's database, exports of Slack and Discord, and a large roster."""

import asyncio
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

from benchmarks.cold.material import corpus_logs
from bots.content import Content
from orchestrator.store import writes
from orchestrator.store.records import Reply, TurnRecord
from orchestrator.store.store import Store
from orchestrator.turns.messages import Author, Message, Place

START = 1.7e9
CHANNELS = 20
EXAMPLES = 10
_BOT = """from bots import Bot

class Plain(Bot):
    async def handle(self, turn):
        turn.say("Done.")
"""


def talk(corpora: Path, count: int) -> Iterator[tuple[Message, Message | None]]:
    """`busy` over and over: each of people's messages, and its answer. A channel in four uses threads."""
    for number, log in enumerate(cycle(corpus_logs(corpora, "busy", "train"))):
        answers = {asked: log.messages[index] for index, asked in log.answered().items()}
        channel, threads = Place("slack", "T1", f"C{number % CHANNELS}"), {}
        for index, entry in enumerate(log.messages):
            if count <= 0:
                return
            if entry.role == "bot":
                continue
            at = START + number // CHANNELS * 43_200 + entry.at + index / 1000
            person = Author(f"U{entry.speaker.upper()}", entry.speaker)
            answer = answers.get(index)
            place = replace(channel, thread=threads.get(person, "") if answer else "")
            asked, post = Message(place, f"{at:.6f}", person, Content(entry.text), at), None
            if answer:
                where = replace(channel, thread="" if number % 4 else threads.setdefault(person, asked.id))
                bot = Author(answer.speaker, answer.speaker, "bot")
                post = Message(where, f"{at + 0.0005:.6f}", bot, Content(answer.text), at + 0.0005, asked.id)
            count -= 2 if post else 1
            yield asked, post


def database(path: Path, corpora: Path, count: int) -> None:
    def exchange(asked: Message, post: Message | None) -> Iterator[writes.Write]:
        bot, conversation = post and post.author.id, f"{asked.author.id}/{asked.at // 43_200}"
        decision = writes.unanswered(asked, "predicted" if bot else "silence", "as expected", asked.at)
        decision.row.update(bot=bot, policy="cold", conversation=conversation)
        yield from (writes.message(asked), decision)
        if post:
            reply = Reply(post.id + post.place.channel, asked, conversation, post.place, bot, post.content, 0)
            yield writes.turn(TurnRecord(asked, bot, "obligation", asked.at, "answered", "", post.at))
            yield writes.reply(replace(reply, at=post.at, status="posted"))
            yield writes.message(post, reply=reply, part=0)

    async def fill() -> None:
        store = await Store.open(f"sqlite:///{path}")
        every = (write for pair in talk(corpora, count) for write in exchange(*pair))
        while batch := list(islice(every, 40_000)):
            await store.commit(batch)
        await store.close()

    asyncio.run(fill())


def slack_export(path: Path, corpora: Path, count: int) -> None:
    files = defaultdict(list)
    for message in _messages(corpora, count):
        author, place = message.author, message.place
        words = {"type": "rich_text_section", "elements": [{"type": "text", "text": message.text}]}
        entry = {"type": "message", "ts": message.id, "text": message.text, "team": place.workspace}
        entry["blocks"] = [{"type": "rich_text", "block_id": "b1", "elements": [words]}]
        if author.role == "bot":
            entry |= {"subtype": "bot_message", "bot_id": "B1", "username": author.name}
        else:
            names = dict.fromkeys(("name", "first_name", "real_name", "display_name"), author.name)
            entry |= {"user": author.id, "user_profile": names | {"is_restricted": False}}
        entry |= {"thread_ts": place.thread} if place.thread else {}
        files[f"{place.channel}/{datetime.fromtimestamp(message.at, UTC).date()}.json"].append(entry)
    files["channels.json"] = [{"id": f"C{number}", "name": f"C{number}"} for number in range(CHANNELS)]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as export:
        for name, entries in files.items():
            export.writestr(name, json.dumps(entries, indent=4))


def discord_export(path: Path, corpora: Path, count: int) -> None:
    """As DiscordChatExporter writes one large channel."""
    entries = []
    for message in _messages(corpora, count):
        author, channel = message.author, message.place.channel
        user = {"id": author.id, "name": author.name, "nickname": author.name, "discriminator": "0000"}
        entry = {
            "id": channel + message.id,
            "type": "Reply" if message.reply_to else "Default",
            "timestamp": datetime.fromtimestamp(message.at, UTC).isoformat(),
            "isPinned": False,
            "content": message.text,
            "author": user | {"isBot": author.role == "bot", "color": None, "roles": []},
            "reference": message.reply_to and {"messageId": channel + message.reply_to},
        }
        entries.append(entry | dict.fromkeys(("attachments", "embeds", "stickers", "reactions"), ()))
    head = {"guild": {"id": "1"}, "channel": {"id": "2", "type": "GuildTextChat"}}
    path.write_text(json.dumps(head | {"messages": entries}, indent=2))


def roster(path: Path, corpora: Path, count: int) -> None:
    """No two bots share an example, since the encoder remembers what it has read."""
    logs = corpus_logs(corpora, "services", "train")
    texts = iter(dict.fromkeys(entry.text for log in logs for entry in log.messages if entry.role == "user"))
    path.write_text(
        "".join(
            f'[bots.desk{number}]\nkind = "python"\npath = "plain:Plain"\n'
            f"description = {json.dumps(next(texts))}\nexamples = {json.dumps([*islice(texts, EXAMPLES)])}\n"
            for number in range(count)
        )
    )
    path.with_name("plain.py").write_text(_BOT)


def _messages(corpora: Path, count: int) -> Iterator[Message]:
    return (message for pair in talk(corpora, count) for message in pair if message)
