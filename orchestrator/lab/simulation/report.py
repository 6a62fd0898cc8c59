"""The figures of a rehearsal, as one object that the terminal, JSON and the page all show."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from statistics import fmean
from typing import Any

from orchestrator.lab.simulation.person import Person
from orchestrator.lab.simulation.records import Line, author
from orchestrator.lab.simulation.run import Rehearsal
from orchestrator.lab.simulation.stage import Channel
from orchestrator.store.records import message_key

Report = dict[str, Any]

_EXAMPLES = 3


def summarise(rehearsal: Rehearsal, limit: int) -> Report:
    """It holds no timings, so the same seed gives the same report. `limit` caps the lists of cases."""
    people = [(channel, person) for channel in rehearsal.channels for person in channel.people]
    lines = [(channel, line) for channel in rehearsal.channels for line in channel.lines]
    failed = [(channel, person) for channel, person in people if rehearsal.faults[person.key]]
    purposes = Counter(line.purpose for _, line in lines)
    verdicts = Counter(line.verdict for _, line in lines)
    due = purposes["task"] + purposes["closing"]
    smooth = [
        not rehearsal.faults[person.key] and all(line.verdict == "right" for line in person.lines)
        for _, person in people
    ]
    return {
        "dialogues": len(people),
        "seed": rehearsal.plan.seed,
        "people_per_channel": rehearsal.plan.people,
        "success_rate": (len(people) - len(failed)) / len(people),
        "flawless_rate": fmean(smooth),
        "violations": len(rehearsal.violations),
        "messages": len(lines),
        "turns": fmean(len(_turns(person)) for _, person in people),
        "reward": fmean(rehearsal.model.reward.score(_turns(person)) for _, person in people),
        "messages_for_bots": due,
        "wrong_bot_answers": verdicts["wrong bot"],
        "wrong_bot_rate": verdicts["wrong bot"] / due,
        "unanswered": verdicts["unanswered"],
        "asked_which_bot": verdicts["asked which"],
        "messages_for_people": purposes["chat"],
        "interruptions": verdicts["interruption"],
        "interruption_rate": verdicts["interruption"] / (purposes["chat"] or 1),
        "probe_levels": dict(
            Counter(_levels(line) for _, line in lines if line.purpose == "probe").most_common()
        ),
        "interjections": _interjections(rehearsal, lines),
        "bots": _bots(rehearsal),
        "confusions": _confusions([line for _, line in lines]),
        "faults": [
            {"bot": bot, "fault": fault, "count": count}
            for (bot, fault), count in Counter(
                f for found in rehearsal.faults.values() for f in found
            ).most_common()
        ],
        "breaches": [asdict(violation) for violation in rehearsal.violations[:limit]],
        "failures": [_failure(rehearsal, channel, person) for channel, person in failed[:limit]],
    }


def _turns(person: Person) -> list[list[str]]:
    """Each intent is followed by its slot, so that giving two details in a row is no repeat."""
    lines = (line for line in person.lines if line.purpose in ("task", "closing"))
    return [[f"{act.intent} {act.slot or ''}" for act in line.acts] for line in lines]


def _levels(line: Line) -> str:
    return next((post.level for post in line.posts if post.level), "missed")


def _decision(rehearsal: Rehearsal, channel: Channel, line: Line) -> Any:
    return next(iter(rehearsal.logged.decisions[message_key(channel.place, line.id)]), None)


def _interjections(rehearsal: Rehearsal, lines: list[tuple[Channel, Line]]) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    for channel, line in lines:
        if name := line.interjection:
            decision, count = (
                _decision(rehearsal, channel, line),
                counts.setdefault(name, {"said": 0, "recognised": 0}),
            )
            count["said"] += 1
            count["recognised"] += bool(decision and f"{decision.interjection}.".startswith(f"{name}."))
    return counts


def _bots(rehearsal: Rehearsal) -> dict[str, dict[str, Any]]:
    outcomes = defaultdict(list)
    for channel in rehearsal.channels:
        for person in channel.people:
            for task in person.tasks:
                outcomes[task.bot].append((task, task.bot not in dict(rehearsal.faults[person.key])))
    return {
        bot: {
            "tasks": len(tasks),
            "success_rate": fmean(met for _, met in tasks),
            "turns": fmean(task.turns for task, _ in tasks),
            "checked": "routing" if tasks[0][0].subject.routing_only else "outcome",
        }
        for bot, tasks in sorted(outcomes.items())
    }


def _confusions(lines: list[Line]) -> list[dict[str, Any]]:
    taken = defaultdict(list)
    for line in lines:
        if line.verdict == "wrong bot":
            taken[line.meant, [bot for bot in line.bots if bot != line.meant][-1]].append(line.text)
    return [
        {
            "meant": meant,
            "answered": bot,
            "count": len(texts),
            "examples": [*dict.fromkeys(texts)][:_EXAMPLES],
        }
        for (meant, bot), texts in sorted(taken.items(), key=lambda pair: -len(pair[1]))
    ]


def _failure(rehearsal: Rehearsal, channel: Channel, person: Person) -> dict[str, Any]:
    def transcript() -> Iterator[dict[str, str]]:
        for line in person.lines:
            decision = _decision(rehearsal, channel, line)
            note = "" if line.verdict == "right" else f"{line.verdict}: {decision.reason if decision else ''}"
            yield {"speaker": person.name, "role": "user", "text": line.text, "note": note}
            for post in line.posts:
                yield {"speaker": author(post), "role": "bot", "text": post.text, "note": ""}

    return {
        "id": person.key,
        "goal": {task.bot: {slot: wish.value for slot, wish in task.wishes.items()} for task in person.tasks},
        "faults": [f"{bot}: {fault}" for bot, fault in rehearsal.faults[person.key]],
        "transcript": list(transcript()),
    }


def as_log(channel: Channel) -> dict[str, Any]:
    """A channel in the log format. Only what went as the person meant it is a label for training."""
    messages: list[dict[str, Any]] = []
    for line in channel.lines:
        if line.purpose == "app":
            continue
        index, labelled = len(messages), line.purpose in ("task", "chat") or bool(line.bots)
        doubtful = line.verdict != "right" or line.purpose in ("probe", "interjection") or len(line.bots) > 1
        messages.append(
            {"speaker": line.speaker, "role": "user", "text": line.text, "at": line.at}
            | {"acts": [asdict(act) for act in line.acts], "confirmed": labelled and not doubtful}
        )
        messages += (
            {"speaker": post.bot.key, "role": "bot", "text": post.text, "at": line.at + 1, "reply_to": index}
            | {"acts": [asdict(act) for act in post.acts]}
            for post in line.posts
            if post.bot
        )
    return {"id": f"simulated-{channel.place.channel}", "messages": messages}
