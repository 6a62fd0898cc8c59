"""Adds a folder with a model and an export, made through the command line of the installed Floorkeeper.

    python tests/releases/make_release.py 0.2.0 tests/store/databases/0005.db.gz

Run it for each release, with a database of that release. A folder is never remade. The log is model-written.
"""

import gzip
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
OPENINGS = ("{}", "hi, {}", "{} please", "sorry, {} again", "quick one: {}", "morning all, {}")
TASKS = {
    "helpdesk": (
        ("my vpn keeps dropping", "I am locked out", "the blue one is out", "my laptop will not start"),
        ("Which machine is it?", "the grey one", "I have opened a ticket."),
    ),
    "leave": (
        ("I want Friday off", "how many days have I left", "book me a duvet day", "cancel my holiday"),
        ("Is that a whole day?", "just the morning", "That is noted."),
    ),
}
TALK = ("the cake was lovely", "see you at lunch", "what a match last night", "ha, same here")


def conversations():
    for bot, (requests, (question, answer, end)) in TASKS.items():
        for opening, (request, talk) in itertools.product(OPENINGS, zip(requests, TALK, strict=True)):
            lines = [
                ("bo", talk),
                ("ada", opening.format(request)),
                (bot, question),
                ("ada", answer),
                (bot, end),
            ]
            yield [
                {"speaker": who, "role": "bot" if who == bot else "user", "text": text} for who, text in lines
            ]


def floorkeeper(folder, *words):
    env = os.environ | {"FLOORKEEPER_DATABASE_URL": "sqlite:///hub.db"}
    command = [sys.executable, "-m", "orchestrator.cli", *map(str, words)]
    return subprocess.run(command, cwd=folder, env=env, text=True, check=True, stdout=subprocess.PIPE).stdout


if __name__ == "__main__":
    (out := HERE / sys.argv[1]).mkdir()
    log = [json.dumps({"id": str(number), "messages": each}) for number, each in enumerate(conversations())]
    config, model = ("--config", HERE / "bots.toml"), out / "model"
    with TemporaryDirectory() as folder:
        Path(folder, "hub.db").write_bytes(gzip.decompress(Path(sys.argv[2]).read_bytes()))
        floorkeeper(folder, "export", "--out", out / "export.jsonl")
        Path(folder, "log.jsonl").write_text("\n".join(log))
        floorkeeper(folder, "train", "log.jsonl", "--out", model, *config)
        replayed = floorkeeper(folder, "replay", HERE / "log.jsonl", "--model", model, *config)
        (out / "replay.jsonl").write_text(replayed)
