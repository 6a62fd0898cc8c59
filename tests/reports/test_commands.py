import json
import re
import signal
import subprocess
import sys

import pytest

from tests.reports.samples import CONFIG, CONVERSATIONS, bot, user

QUIET_RULES = """
extends = "default"

[[transitions]]
name = "only-when-named"
when = { sender = "person", receivers = "nobody" }
activate = "bots_must_wait"
"""


def test_replay_prints_a_line_for_each_persons_message_and_stores_nothing(floorkeeper, folder):
    result = floorkeeper("replay", "log.jsonl")
    assert (result.code, result.err) == (0, "")
    assert all(list(line) == ["conversation", "index", "bot", "probe", "reason"] for line in result.lines)
    assert [tuple(line.values())[:4] for line in result.lines] == [
        ("monday", 0, "helpdesk", None),
        ("monday", 2, "helpdesk", "bot_identity"),
        (2, 0, "leave", None),
        ("odd", 0, "helpdesk", None),
    ]
    assert {path.name for path in folder.iterdir()} == {"bots.toml", "log.jsonl"}


def test_evaluate_as_json(floorkeeper):
    (report,) = floorkeeper("evaluate", "log.jsonl", "--json").lines
    assert (report["routing"], report["interruptions"]) == (0.75, None)
    assert report["bots"]["leave"]["recall"] == 0.5
    assert report["confusion"]["leave"] == {"helpdesk": 1, "leave": 1, "nobody": 0}
    assert sum(each["count"] for each in report["calibration"]["bins"]) == 2
    assert [(wrong["conversation"], wrong["expected"]) for wrong in report["mistakes"]] == [("odd", "leave")]


def test_peoples_words_stay_text_in_the_terminal_and_on_the_page(floorkeeper, folder):
    out = floorkeeper("evaluate", "log.jsonl", "--html", "report.html", "--try-rules", "scenario-a").out
    for words in ("Precision", "Confusion", "Calibration", "Worst mistakes: 1 of 1", "[/bold]"):
        assert words in out
    assert "\x1b" not in out
    page = (folder / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "{{ 7 * 7 }}" in page
    assert "<circle" in page
    assert not re.search(r"<script|<link|src=|href=|url\(", page)


def test_a_matrix_too_wide_for_the_terminal_gives_way_to_a_list(floorkeeper, monkeypatch):
    monkeypatch.setenv("COLUMNS", "16")
    assert "Commonest" in floorkeeper("evaluate", "log.jsonl").out


def test_a_log_with_nothing_to_score_still_gets_a_report(floorkeeper, folder):
    (folder / "log.jsonl").write_text('{"id": 1, "messages": []}')
    result = floorkeeper("evaluate", "log.jsonl", "--html", "report.html")
    assert (result.code, "n/a" in result.out) == (0, True)


@pytest.mark.parametrize("option", [("--try-rules", "quiet.toml"), ("--try-config", "other.toml")])
def test_a_trial_lists_the_decisions_that_would_change(floorkeeper, folder, option):
    (folder / "quiet.toml").write_text(QUIET_RULES)
    (folder / "other.toml").write_text('[hub]\nrules = "quiet.toml"\n' + CONFIG)
    (report,) = floorkeeper("evaluate", "log.jsonl", "--json", *option).lines
    trial = report["trial"]
    assert (report["routing"], trial["routing"], trial["counts"]["broken"]) == (0.75, 0, 3)
    assert {change["tried"]["bot"] for change in trial["changes"]} == {None}


def test_closed_loop_reaches_the_replay(floorkeeper, folder):
    messages = [user("helpdesk: hello"), bot("leave", "Hello."), user("are you a bot?")]
    (folder / "log.jsonl").write_text(json.dumps({"id": 1, "messages": messages}))
    assert floorkeeper("replay", "log.jsonl").lines[-1]["bot"] == "leave"
    assert floorkeeper("replay", "log.jsonl", "--closed-loop").lines[-1]["bot"] == "helpdesk"


def test_memoization_can_be_switched_off(floorkeeper, folder):
    story = '[[learning.stories]]\nlines = ["person: reset my password", "leave: Done."]\n'
    (folder / "bots.toml").write_text(story + CONFIG)
    assert floorkeeper("replay", "log.jsonl").lines[0]["bot"] == "leave"
    assert floorkeeper("replay", "log.jsonl", "--no-memoization").lines[0]["bot"] == "helpdesk"


def test_a_model_is_used_where_it_is_given(floorkeeper, folder):
    (folder / "bots.toml").write_text('[learning]\npolicies = ["a-mle"]\n' + CONFIG)
    odd = [user("reset my password"), bot("leave", "Done.")]
    (folder / "odd.jsonl").write_text(
        "".join(json.dumps({"id": n, "messages": odd}) + "\n" for n in range(20))
    )
    assert floorkeeper("train", "odd.jsonl", "--out", "model").code == 0
    assert floorkeeper("replay", "log.jsonl", "--model", "model").lines[0]["bot"] == "leave"
    assert floorkeeper("evaluate", "odd.jsonl", "--json", "--model", "model").lines[0]["routing"] == 1
    (report,) = floorkeeper("evaluate", "odd.jsonl", "--json", "--try-model", "model").lines
    assert (report["routing"], report["trial"]["counts"]["fixed"]) == (0, 20)


def test_bots_that_the_config_lacks_get_a_warning(floorkeeper, folder):
    (folder / "log.jsonl").write_text(json.dumps({"id": 1, "messages": [user("hi"), bot("chef", "Hi.")]}))
    result = floorkeeper("evaluate", "log.jsonl", "--json")
    assert result.lines[0]["counts"]["quiet"] == 1
    assert "'chef'" in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("replay", "missing.jsonl"), "missing.jsonl could not be read"),
        (("replay", "."), "could not be read"),
        (("replay", "empty.jsonl"), "holds no conversations"),
        (("replay", "bad.jsonl"), "bad.jsonl, line 4"),
        (("replay", "log.jsonl", "--model", "nowhere"), "nowhere"),
        (("evaluate", "log.jsonl", "--try-rules", "missing.toml"), "no rule file"),
        (("evaluate", "log.jsonl", "--html", "missing/report.html"), "a folder that exists"),
        (("evaluate", "log.jsonl", "--html", "log.jsonl"), "would overwrite"),
    ],
)
def test_bad_input_is_refused_before_anything_is_printed(floorkeeper, folder, arguments, cause):
    (folder / "empty.jsonl").write_text("\n")
    (folder / "bad.jsonl").write_text((folder / "log.jsonl").read_text() + "{oops\n")
    result = floorkeeper(*arguments)
    assert (result.code, result.out) == (1, "")
    assert cause in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin and signals")
@pytest.mark.parametrize("ending", ["closed pipe", "interrupt"])
def test_a_piped_replay_ends_quietly(folder, ending):
    command = [sys.executable, "-m", "orchestrator.cli", "replay", "/dev/stdin", "--config", "bots.toml"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.write(f"{json.dumps(CONVERSATIONS[0])}\n" * 2000)  # more output than a pipe holds
        process.stdin.close()
        assert json.loads(process.stdout.readline())["bot"] == "helpdesk"
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert "Error" not in (errors := process.stderr.read())
        assert "Traceback" not in errors
    assert process.returncode != 0
