"""Importing Slack's and DiscordChatExporter's files."""

import asyncio
import shutil
import zipfile
from datetime import UTC, datetime

import pytest

from orchestrator.lab.importing.files import MAX_EXPORT_BYTES
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.messages import Place
from tests.harness import channel_with, make_bot, rows
from tests.import_export.lessons import GUESS, lessons

START = 1_700_000_000
USERS = [
    {"id": "UA", "team_id": "T1", "name": "ada", "profile": {"display_name": "Ada", "real_name": None}},
    {"id": "UB", "team_id": "T1", "name": "bob"},
    {"id": "UH", "name": "helpdesk", "is_bot": True, "profile": {"real_name": "Help-Desk"}},
    {"id": "UP", "name": "peoplebot", "is_bot": True, "profile": {"real_name": "People Pal"}},
]


def ts(second):
    return f"{START + second}.000100"


def said(second, user, text, thread=None, **fields):
    threaded = {} if thread is None else {"thread_ts": ts(thread)}
    return {"type": "message", "ts": ts(second), "user": user, "text": text, **threaded, **fields}


def slack_export(operator, *days):
    operator.write("slack/users.json", USERS)
    operator.write("slack/channels.json", [{"id": "C1", "name": "büro"}])
    for number, messages in enumerate(days, 1):
        operator.write(f"slack/büro/2023-11-{number:02}.json", messages)
    return operator.folder / "slack"


MENTIONS = [
    said(0, "UB", "<@UB> has joined the channel", subtype="channel_join"),
    said(1, "UA", "<@UH> vpn &amp; wifi are down"),
    said(2, "UB", "my printer in <#C1> is broken too"),
    said(3, "UH", "", blocks=[{"type": "section", "text": {"type": "mrkdwn", "text": "Restart it."}}]),
    said(4, "UA", "<@UB> lunch?"),
    said(5, "UB", "<@UP> one day off"),
    said(7, "UA", "half an emoji \ud83d"),
    {"type": "message", "subtype": "file_comment"},
]


@pytest.mark.parametrize("zipped", [False, True])
def test_slack_history_with_only_mentions_teaches_no_silence(operator, zipped):
    path = slack_export(operator, MENTIONS, [said(6, "UP", "Booked.", thread=5)])
    if zipped:
        path = shutil.make_archive("export", "zip", operator.folder, "slack")
    report = operator.run("import", path)
    assert "Imported 7 new" in report
    assert "'Help-Desk' as it (1)" in report
    assert "Unmapped bots: 'People Pal' (1)" in report
    expected = [
        ("@it vpn & wifi are down", "it"),
        ("my printer in #büro is broken too", GUESS),
        ("@bob lunch?", None),
        ("@People Pal one day off", GUESS),
        ("half an emoji ?", GUESS),
    ]
    assert lessons(operator.exported()) == expected

    report = operator.run("import", path, "--map", "peoplebot=HR", "--map", "ghost=it")
    assert "Imported 0 new messages; 7 were already" in report
    assert "Unmapped" not in report
    assert "no bot of this history: 'ghost'" in report
    expected[3] = ("@hr one day off", "hr")
    [log] = operator.exported()
    assert lessons([log]) == expected
    assert [entry.speaker for entry in log.messages] == ["Ada", "bob", "it", "Ada", "bob", "hr", "Ada"]


def test_answers_that_nobody_asked_for_are_labels_unless_a_router_chose_them(operator):
    persona = {"subtype": "bot_message", "bot_id": "B1"}
    ours = {"metadata": {"event_type": "floorkeeper_post"}}
    messages = [
        said(0, "UA", "no wifi"),
        said(1, None, "Restart it.", username="Help Desk", **persona),
        said(2, "UB", "a day off"),
        said(3, None, "Booked.", username="hr", **persona, **ours),
        said(4, "UA", "quiet today"),
        said(900, None, "Maintenance tonight.", username="Help Desk", **persona),
    ]
    path = slack_export(operator, messages)
    operator.run("import", path)
    assert [label for _, label in lessons(operator.exported())] == ["it", GUESS, GUESS]
    operator.run("import", path, "--mentions-only")
    assert [label for _, label in lessons(operator.exported())] == [GUESS] * 3


def test_private_conversations_are_left_out_unless_asked(operator):
    path = slack_export(operator, [said(0, "UA", "public")])
    operator.write("slack/groups.json", [{"id": "G1", "name": "board"}])
    operator.write("slack/dms.json", [{"id": "D1"}])
    for folder in ("board", "D1", "unlisted"):
        operator.write(f"slack/{folder}/2023-11-01.json", [said(1, "UA", "secret")])
    direct = discord_export(operator, "dm", [posted(1, ADA, "secret")], type="DirectTextChat")
    assert "left out: 4" in operator.run("import", path, direct)
    assert "secret" not in operator.run("export")
    operator.run("import", path, direct, "--include-private")
    assert operator.run("export").count("secret") == 4


@pytest.mark.parametrize("live_first", [True, False])
async def test_beside_a_hub_nothing_starts_a_turn_or_counts_twice(operator, monkeypatch, live_first):
    monkeypatch.setenv("FLOORKEEPER_DATABASE_URL", "sqlite:///hub.db")
    path = slack_export(operator, [said(0, "UA", "<@UH> older"), said(1, "UA", "seen by both")])
    bot, place = make_bot("it", "Fixes laptops."), Place("slack", "T1", "C1")
    async with channel_with(operator.folder, bot, channels=["C1"]) as channel:
        steps = [
            asyncio.to_thread(operator.run, "import", path),
            channel.say("UA", "seen by both", place=place, id=ts(1), at=float(ts(1))),
        ]
        for step in reversed(steps) if live_first else steps:
            await step
        assert await channel.hub.inbox.last_seen("slack") == [(place, ts(1))]
        assert len(await channel.hub.store.latest(place, 9)) == 1
    assert not rows(operator.folder, "SELECT * FROM messages WHERE platform != 'slack' AND progress NOT NULL")
    assert not bot.turns
    assert [text for text, _ in lessons(await asyncio.to_thread(operator.exported))] == [
        "@it older",
        "seen by both",
    ]


ADA = {"id": "1", "name": "ada", "nickname": "Ada L", "isBot": False}
BOB = {"id": "2", "name": "bob", "nickname": None, "isBot": False}
DESK = {"id": "9", "name": "Old Desk", "nickname": "Desky", "isBot": True}


def posted(number, author, content, reply_to=None, **fields):
    when = datetime.fromtimestamp(START + number, UTC).isoformat()
    reply = {"type": "Reply", "reference": {"messageId": str(reply_to)}} if reply_to else {"type": "Default"}
    return {"id": str(number), "timestamp": when, "content": content, "author": author, **reply, **fields}


def discord_export(operator, name, messages, **channel):
    channel = {"id": name, "type": "GuildTextChat", "categoryId": "77"} | channel
    return operator.write(
        f"discord/{name}.json", {"guild": {"id": "5"}, "channel": channel, "messages": messages}
    )


def test_discord_mentions_replies_and_threads(operator):
    messages = [
        posted(1, ADA, "@Desky no wifi", mentions=[DESK]),
        posted(2, BOB, "Pinned a message.", type="ChannelPinnedMessage"),
        posted(3, BOB, "morning all"),
        posted(4, DESK, "", embeds=[{"title": "Restart it.", "description": None}]),
        posted(5, ADA, "still down", reply_to=4, mentions=[DESK]),
        posted(6, ADA, "morning", reply_to=3),
        posted(7, BOB, "<@9> new laptop", mentions=[DESK]),
    ]
    discord_export(operator, "40", messages)
    thread = [posted(8, DESK, "Which kind?"), posted(9, BOB, "a small one", reply_to=8)]
    discord_export(operator, "7", thread, type="GuildPublicThread", categoryId="40")
    assert "Imported 8 new" in operator.run("import", "discord", "--map", "Old Desk=it")
    channel, thread = operator.exported()
    assert lessons([channel]) == [
        ("@it no wifi", "it"),
        ("morning all", GUESS),
        ("still down", "it"),
        ("morning", None),
        ("@it new laptop", "it"),
    ]
    assert channel.messages[-1].text == "Which kind?"
    assert lessons([thread]) == [("@it new laptop", GUESS), ("a small one", "it")]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.zip", b"not a zip", "could not be read as a zip"),
        ("a.json", b'{"guild": ', "not valid JSON"),
        ("a.json", b"[" * 100_000, "not valid JSON"),
        ("a.json", b'{"guild": {"id": "1"}}', "DiscordChatExporter"),
        ("2023-11-01.json", b"[]", "whole zip file"),
        ("a.jsonl", b"\n", "no conversations"),
        ("a.jsonl", b'{"id": 1}', "line 1"),
    ],
    ids=range(7),
)
def test_bad_files_are_refused_with_the_cause(operator, name, content, words):
    (operator.folder / name).write_bytes(content)
    with pytest.raises(OperatorError, match=words):
        operator.run("import", name)


def test_a_wrong_path_or_map_creates_no_database(operator):
    path = slack_export(operator, [])
    for words, cause in [
        (["import", "missing.zip"], "Check the path"),
        (["import", path, "--map", "x"], "THEIRS=OURS"),
        (["import", path, "--map", "x=hrr"], "Did you mean 'hr'"),
        (["export"], "no database"),
    ]:
        with pytest.raises(OperatorError, match=cause):
            operator.run(*words)
    assert not list(operator.folder.glob("*.db"))


def test_an_archive_is_judged_by_its_unpacked_size(operator):
    with zipfile.ZipFile("big.zip", "w") as archive:
        archive.writestr("channels.json", "[]")
        archive.getinfo("channels.json").file_size = MAX_EXPORT_BYTES + 1
    with pytest.raises(OperatorError, match="over the limit"):
        operator.run("import", "big.zip")
