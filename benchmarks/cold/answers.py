"""Makes up what people say to a bot's question: a detail in their own words, several at once, or a name."""

from collections import defaultdict
from random import Random

from benchmarks.cold.material import rows
from orchestrator.predict.wording import wording

_A_QUESTION = 30
_VALUE_WORDS = 4
_NOT_IN_A_VALUE = {"i", "it", "its", "you", "no", "not", "dont", "doesnt", "is", "please", "?", ","}


def made_up_answers(written: dict[str, list[str]]) -> dict[str, list[str]]:
    """More answers to the written questions, and questions that ask for a name. They are always the same."""
    random, parts = Random(0), {kind: lines for kind, *lines in rows("answers.txt")}
    values = {
        question: found
        for question, answers in written.items()
        if wording(question).asks_for_detail and (found := [*filter(_is_value, answers)])
    }

    def worded(kind: str, value: str) -> str:
        return random.choice(parts[kind]).format(value)

    def name() -> str:
        words = [random.choice(parts["first"]), random.choice(parts["second"])]
        return worded("before a name", " ".join(words[: random.choice((1, 2, 2))]))

    def any_value() -> str:
        return name() if random.random() < 0.2 else random.choice(random.choice([*values.values()]))

    def given(value: str) -> str:
        details = ", ".join([value, *(any_value() for _ in range(random.choice((0, 0, 0, 1, 2))))])
        return worded("giving", details) if random.random() < 0.7 else details

    found = defaultdict(list)
    for _ in range(_A_QUESTION):
        for question, some in values.items():
            found[question].append(given(random.choice(some)))
        for question in parts["asking for a name"]:
            found[question].append(random.choice((name(), given(name()))))
        for question in written:
            if question.endswith("?") and question not in values and not wording(question).offers_more:
                found[question].append(worded("changing", any_value()))
    return found


def mistyped(text: str) -> str:
    """The same slip every time, so that it is encoded once."""
    random = Random(text)
    at = random.randrange(len(text))
    before, slip, after = text[:at], text[at : at + 2], text[at + 2 :]
    slipped = random.choice((slip[::-1], slip[0] + slip, slip[1:]))
    return before + slipped + after if slip.isalpha() and len(text) > 3 else text


def _is_value(text: str) -> bool:
    words = wording(text).words
    return len(words) <= _VALUE_WORDS and _NOT_IN_A_VALUE.isdisjoint(words)
