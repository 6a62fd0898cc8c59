"""The office example, through the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

OFFICE = Path(__file__).parents[2] / "examples" / "office"


def test_it_reads_a_log_deploys_once_approved_and_answers_privately(tmp_path):
    lines = [
        {"speaker": "ada", "text": "my vpn keeps dropping"},
        {"speaker": "ada", "text": "", "files": [str(OFFICE / "vpn.log")]},
        {"speaker": "ada", "text": "deploy the api to production"},
        {"speaker": "ada", "text": "1"},
        {"speaker": "bob", "text": "Approve"},
        {"speaker": "ada", "text": "how many vacation days do I have left?"},
        {"speaker": "ada", "text": "see", "files": ["missing.log"]},
    ]
    ran = subprocess.run(
        [sys.executable, "-m", "orchestrator.cli", "chat", "--json", "--config", OFFICE / "floorkeeper.toml"],
        input="".join(json.dumps(line) + "\n" for line in lines),
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(OFFICE.parents[1])},
    )
    *answers, missing = map(json.loads, ran.stdout.splitlines())
    asked, (found, file), [request], [refusal], [deployed], [leave] = (each["replies"] for each in answers)
    assert "attach" in asked[0]["text"] and "certificate has expired" in found["text"]
    assert (tmp_path / file["files"][0]).read_text().startswith("2\tcertificate")
    assert "Deploy api to production" in request["text"] and "Someone else" in refusal["text"]
    assert deployed["text"].endswith("is live.")
    assert leave == {"bot": "hr", "text": "You have 25 days left.", "level": None, "private": True}
    assert "missing.log cannot be attached" in missing["error"] and "Traceback" not in ran.stderr
