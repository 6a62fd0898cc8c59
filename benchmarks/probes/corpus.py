"""Labelled lines for training and measuring the probe recogniser."""

import gzip
import json
import random
import re
import tomllib
from pathlib import Path

from orchestrator.turns.roster import Profile

LINES = Path(__file__).with_name("lines")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_NAME = re.compile(r"\$([A-Z]+)")

Labelled = tuple[str, str]
"""A text and its label."""


def written_lines(name: str, draws: int = 1) -> list[Labelled]:
    """The lines of a file in `lines`. Each pattern is drawn `draws` times."""
    rng = random.Random(0)
    choices: dict[str, str] = {}
    lines: list[Labelled] = []
    label = ""
    for line in (LINES / name).read_text(encoding="utf-8").splitlines():
        if definition := re.fullmatch(r"\$([A-Z]+) = (.*)", line):
            choices[definition[1]] = definition[2]
        elif heading := re.fullmatch(r"\[(\w+)\]", line):
            label = heading[1]
        elif line and not line.startswith("#"):
            lines += [(_draw(line, choices, rng), label) for _ in range(draws)]
    return list(dict.fromkeys(lines))


def _draw(pattern: str, choices: dict[str, str], rng: random.Random) -> str:
    while _NAME.search(pattern) or _CHOICE.search(pattern):
        pattern = _NAME.sub(lambda name: f"{{{choices[name[1]]}}}", pattern)
        pattern = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), pattern)
    return re.sub(r" (?=[,.!?])", "", " ".join(pattern.split()))


def robot_lines(corpora: Path, split: str) -> list[Labelled]:
    """R-U-A-Robot, labelled `probe`, `ambiguous` or `other`."""
    with (corpora / "probes" / f"{split}.jsonl").open(encoding="utf-8") as file:
        return [(row["text"], row["label"]) for row in map(json.loads, file)]


def messages(corpora: Path, corpus: str, split: str) -> list[str]:
    """What people wrote in a dialogue corpus. For `busy`, only the chatter that no bot answered."""
    texts: list[str] = []
    with gzip.open(corpora / corpus / f"{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        for conversation in map(json.loads, file):
            rows = list(enumerate(conversation["messages"]))
            answered = {row.get("reply_to", index - 1) for index, row in rows if row["role"] == "bot"}
            texts += [
                row["text"]
                for index, row in rows
                if row["role"] == "user" and not (corpus == "busy" and index in answered)
            ]
    return texts


def ordinary_messages(corpora: Path) -> list[list[str]]:
    """The distinct messages of each dialogue corpus's train split, and then Reddit comments."""
    found = [messages(corpora, corpus, "train") for corpus in ("travel", "services", "busy")]
    with gzip.open(corpora / "wild" / "remarks.jsonl.gz", "rt", encoding="utf-8") as file:
        found.append([row["text"] for row in map(json.loads, file)])
    return [list(dict.fromkeys(texts)) for texts in found]


def roster(corpora: Path, corpus: str) -> list[Profile]:
    bots = tomllib.loads((corpora / corpus / "bots.toml").read_text(encoding="utf-8"))["bots"]
    return [Profile(key, bot["description"], tuple(bot["examples"])) for key, bot in bots.items()]


def with_typo(text: str, rng: random.Random) -> str:
    """One letter dropped, doubled or swapped with the next."""
    places = [match.start() for match in re.finditer(r"(?<=[a-z])[a-z](?=[a-z])", text)]
    if not places:
        return text
    at = rng.choice(places)
    letter, following = text[at], text[at + 1]
    slip = rng.choice([following, letter + letter + following, following + letter])
    return text[:at] + slip + text[at + 2 :]


def without_punctuation(text: str) -> str:
    return " ".join(re.sub(r"[^\w\s]", " ", re.sub(r"['’]", "", text)).split())
