"""Exports and logs that are huge, damaged or odd."""

import gzip
import io
import json
import tracemalloc
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.lab import logs
from orchestrator.lab.importing import attribution, discord, files, jsonstream
from orchestrator.lab.importing.jsonstream import BadJson, JsonStream
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.text import well_formed

ODD = "a\0b\ud83d"
DAY = json.dumps([{"ts": "1700000000.000100", "user": "UA", "text": "hello"}])
SLACK = {"channels.json": '[{"id": "C1", "name": "it"}]', "it/2023-11-14.json": DAY}

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


class Trickle(io.StringIO):
    def __init__(self, text, block):
        super().__init__(text)
        self.block = block

    def read(self, size):
        return super().read(min(size, self.block))


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return bytearray(content.getvalue())


def posted(number, text="hello", name="ada", **fields):
    author = {"id": name, "name": name}
    return {"id": number, "timestamp": "2024-01-01T00:00:00Z", "content": text, "author": author, **fields}


def channel(messages, name="1"):
    return {"guild": {"id": name}, "channel": {"id": name}, "messages": messages}


@given(st.lists(values, max_size=4), st.sampled_from([None, 1]), st.integers(1, 30), st.integers(12, 30))
def test_a_stream_reads_what_json_does_wherever_its_blocks_end(items, indent, lost, block):
    text = json.dumps(items, indent=indent)
    assert list(JsonStream(Trickle(text, block)).items()) == items
    with pytest.raises(BadJson):
        list(JsonStream(Trickle(text[:-lost], block)).items())


@given(st.text(st.sampled_from("\ud83d\ude00\\ud830\0é😀")), st.integers(12, 30))
def test_half_an_emoji_or_a_nul_costs_no_other_character(text, block):
    text = json.dumps(text)
    assert JsonStream(Trickle(text, block)).value() == well_formed(json.loads(text))


@pytest.mark.parametrize(
    "text",
    ["", "7", "[" * 500_000, f"[{'9' * 5000}]", f"[1e{'9' * 30}]", '{"guild": {}} x', "[\x1b]"],
    ids=["empty", "number", "deep", "long number", "huge number", "extra data", "control character"],
)
def test_odd_json_is_refused_in_printable_words(operator, text):
    Path("a.zip").write_bytes(zipped({"a.json": text}))
    with pytest.raises(OperatorError, match=r"a\.json") as refusal:
        operator.run("import", "a.zip")
    assert str(refusal.value).isprintable()


def test_a_discord_file_is_never_held_whole(operator):
    path = operator.write("big.json", channel([posted(n, unread="x" * 10_000) for n in range(2000)]))
    tracemalloc.start()
    try:
        [chat] = discord.chats(files.json_files(path, ExitStack()), None)
        assert len(chat.read().messages) == 2000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_discord_file_that_another_tool_rewrote_reads_the_same(operator, encoding):
    text = json.dumps(dict(reversed(channel([posted(1, "héllo")]).items())), indent=2, ensure_ascii=False)
    Path("a.json").write_text(text, encoding, newline="\r\n")
    operator.run("import", "a.json")
    assert [entry.text for entry in operator.exported()[0].messages] == ["héllo"]


def test_a_file_cut_short_is_named_with_its_line_and_stores_nothing(operator):
    text = json.dumps(channel([posted(n) for n in range(3000)]), indent=2)[:-100]
    Path("a.json").write_text(text)
    with pytest.raises(OperatorError, match=rf"a\.json is not valid JSON .*line {len(text.splitlines())}\)"):
        operator.run("import", "a.json")
    assert not operator.exported()


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (jsonstream, "MAX_ENTRY_CHARACTERS", "an entry over the limit of 1 characters"),
        (attribution, "MAX_MESSAGES", "over the limit of 1 messages"),
        (files, "MAX_FILES", "over the limit of 1 JSON files"),
    ],
)
def test_an_export_past_a_limit_is_refused(operator, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 1)
    text = json.dumps(channel([posted(1), posted(2, "x" * 1_000_000)]))
    Path("a.zip").write_bytes(zipped({"a.json": text, "b.json": text}))
    with pytest.raises(OperatorError, match=cause):
        operator.run("import", "a.zip")


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [(8, 1, "it is encrypted"), (10, 12, "not Deflate"), (24, 3, "Bad CRC"), (0, 0, "as a zip file")],
    ids=["encrypted", "bzip2", "larger than it says", "damaged list"],
)
def test_a_zip_that_cannot_be_trusted_is_refused(operator, offset, value, cause):
    content = zipped(SLACK)
    content[content.rindex(b"PK\x01\x02") + offset] = value
    Path("a.zip").write_bytes(content)
    with pytest.raises(OperatorError, match=f"{cause}.*unpack it yourself"):
        operator.run("import", "a.zip")


def test_a_zips_paths_reach_neither_the_disk_nor_the_terminal(operator):
    odd = {"../out/2023-11-14.json": DAY, f"{operator.folder}/root/2023-11-14.json": DAY}
    Path("a.zip").write_bytes(zipped(SLACK | odd))
    assert "Imported 3 new" in operator.run("import", "a.zip", "--include-private")
    assert not Path("../out").exists() and not Path("root").exists()
    Path("a.zip").write_bytes(zipped({"\x1b[2J.json": "{"}))
    with pytest.raises(OperatorError) as refusal:
        operator.run("import", "a.zip")
    assert str(refusal.value).isprintable()


def test_odd_and_endless_strings_are_stored_harmlessly(operator):
    name, text = ODD + "n" * 3000, ODD + "t" * 50_000
    operator.write("discord.json", channel([posted(name, text, name)], name))
    operator.write("log.jsonl", {"id": name, "messages": [{"speaker": name, "role": "user", "text": text}]})
    operator.write("slack/channels.json", [{"id": name, "name": "it"}])
    operator.write("slack/users.json", [{"id": name, "team_id": name, "name": name}])
    operator.write("slack/it/2023-11-14.json", [{"ts": "1", "thread_ts": name, "user": name, "text": text}])
    assert "Imported 3 new" in operator.run("import", "discord.json", "log.jsonl", "slack")
    for log in operator.exported():
        [entry] = log.messages
        assert len(entry.speaker) == 200 and 39_990 < len(entry.text) <= 40_000 and len(log.id) < 700
        assert all(well_formed(ODD) in kept for kept in (entry.text, entry.speaker, log.id))


@pytest.mark.parametrize(
    ("line", "cause"),
    [("[" * 5000, "too deep"), ('{"id": ' + "1" * 5000, "too long a number"), ("x" * 10_001, "Split it")],
    ids=["deep", "long number", "long line"],
)
def test_a_log_line_past_a_limit_is_refused(tmp_path, monkeypatch, line, cause):
    monkeypatch.setattr(logs, "MAX_LINE_CHARACTERS", 10_000)
    (path := tmp_path / "log.jsonl").write_text('{"id": 1, "messages": []}'.ljust(10_000) + f"\n{line}\n")
    with pytest.raises(OperatorError, match=f"line 2.*{cause}"):
        list(logs.read_logs(path))


def test_a_gzip_file_that_expands_hugely_is_refused_before_it_is_read(tmp_path):
    (path := tmp_path / "log.gz").write_bytes(gzip.compress(b"\n" * 1_000_000) * 1000)
    with pytest.raises(OperatorError, match="over 200 times its size"):
        next(logs.read_logs(path))
