"""The lines that the probe recogniser learns from, each with the variants that it should read alike."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.probes.corpus import Labelled, with_typo, without_punctuation, written_lines
from orchestrator.predict.probe_features import split_words, word_classes

DRAWS = 80
WRITTEN = -1
_ASKING = (["are"], ["am"], ["is"], ["arent"], ["can"], ["do"])


class Line(NamedTuple):
    text: str
    label: str
    source: int = WRITTEN
    """The index of the R-U-A-Robot line that it was made from, so that it is held out with that one."""


def training_lines(robot: Sequence[Labelled]) -> list[Line]:
    rng = random.Random(0)
    held_out = {tuple(split_words(text)) for text, _ in written_lines("held_out.txt")}
    lines = [Line(*each) for each in written_lines("train.txt", DRAWS)]
    for index, (text, label) in enumerate(robot):
        if label == "probe" or (label == "other" and not is_remark(text)):
            lines.append(Line(text, "bot_identity" if label == "probe" else "none", index))
    lines = [line for line in lines if tuple(split_words(line.text)) not in held_out]
    lines += _amid_small_talk(lines, [text for text, label in robot if label == "other"], rng)
    return lines + [
        line._replace(text=_retyped(line.text, rng)) for line in rng.sample(lines, len(lines) // 4)
    ]


def is_remark(text: str) -> bool:
    """R-U-A-Robot files "you are a bad robot" under `other`, as it asks nothing. Here it is a probe."""
    return word_classes(split_words(text))[-3:] == ["a", "JUDGED", "BOT"] and text.startswith("you")


def _amid_small_talk(lines: Sequence[Line], talk: Sequence[str], rng: random.Random) -> list[Line]:
    """Small talk before a line does not change what it is. Nor does small talk after a question."""
    asides = [text.rstrip(".") for text in talk if 3 < len(text.split()) < 14]
    short = [line for line in lines if len(line.text.split()) < 11]
    questions = [line for line in short if line.source != WRITTEN and split_words(line.text)[:1] in _ASKING]
    return [
        *(
            each._replace(text=f"{rng.choice(asides)}. {each.text}")
            for each in rng.sample(short, len(short) // 6)
        ),
        *(
            each._replace(text=f"{each.text.rstrip('?.')}? {rng.choice(asides)}")
            for each in rng.sample(questions, len(questions) // 3)
        ),
    ]


def _retyped(text: str, rng: random.Random) -> str:
    """The encoder sees punctuation and typos, so the weights must learn that they mean nothing."""
    if rng.random() < 0.5:
        text = with_typo(text, rng)
    return without_punctuation(text) + rng.choice(["", "", "?", ".", "!", "??"])
