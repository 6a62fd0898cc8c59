import gzip
import json

import pytest

from orchestrator.lab.logs import Log, read_logs
from orchestrator.runtime.errors import OperatorError
from tests.reports.samples import CONVERSATIONS, bot, user

CLEAN = "".join(json.dumps(each) + "\n" for each in CONVERSATIONS).encode()


def read(folder, content, name="log.jsonl"):
    (folder / name).write_bytes(content)
    return list(read_logs(folder / name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.jsonl", b"\xef\xbb\xbf" + CLEAN),
        ("log.jsonl", CLEAN.replace(b"\n", b"\r\n")),
        ("log.jsonl", b"\n" + CLEAN.replace(b"\n", b"\n  \n")),
        ("log.jsonl", CLEAN.rstrip()),
        ("log.jsonl", CLEAN.replace(b'"user"', b'"User"')),
        ("log.jsonl", CLEAN.replace(b'"text"', b'"acts": [], "text"')),
        ("LOG.JSONL.GZ", gzip.compress(CLEAN)),
    ],
    ids=["bom", "crlf", "blank lines", "no last newline", "letter case", "other keys", "gzip"],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, name, content):
    assert read(tmp_path, content, name) == [Log.model_validate(each) for each in CONVERSATIONS]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": 1, "messages": [', "Invalid JSON"),
        ('{"id": 1}', "at messages: this key is required"),
        (json.dumps({"id": 1, "messages": [user("hi", role="admin")]}), "role"),
        (json.dumps({"id": 1, "messages": [user("hi", reply_to=0)]}), "an earlier message"),
        (json.dumps({"id": 1, "messages": [user("hi", at=float("nan"))]}), "finite"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, line, cause):
    with pytest.raises(OperatorError, match=f"line 4.*{cause}"):
        read(tmp_path, CLEAN + line.encode())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("log.gz", gzip.compress(CLEAN)[:-20], "not a whole gzip file"),
        ("log.gz", CLEAN, "not a whole gzip file"),
        ("log.jsonl", CLEAN.decode().encode("utf-16"), "not UTF-8"),
    ],
    ids=["cut short", "not gzip", "utf-16"],
)
def test_an_unreadable_file_says_why(tmp_path, name, content, cause):
    with pytest.raises(OperatorError, match=cause):
        read(tmp_path, content, name)


def test_a_bot_answers_the_message_before_it_unless_it_names_another():
    messages = [bot("a", "Hello"), user("1"), user("2", "bo"), bot("a", "x", reply_to=1), bot("a", "y")]
    assert Log(id=1, messages=messages).answered() == {3: 1, 4: 1}


def test_keys_of_ones_own_are_not_taken_for_an_exports_details(tmp_path):
    line = {"id": 1, "messages": [user("hi", mentioned=3, notices="none", joined="2020-01-01")]}
    assert read(tmp_path, json.dumps(line).encode()) == [Log(id=1, messages=[user("hi")])]
