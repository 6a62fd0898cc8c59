"""The figures of a simulation, as one object that the terminal, JSON and the page all show."""

from collections import Counter, defaultdict
from dataclasses import asdict
from statistics import fmean
from typing import Any

from orchestrator.lab.simulation.records import Dialogue, Line, Transcript, author
from orchestrator.lab.simulation.simulator import Simulation

Report = dict[str, Any]

_EXAMPLES = 3


def summarise(simulation: Simulation, limit: int) -> Report:
    """It holds no timings, so the same seed gives the same report. `limit` caps the lists of cases."""
    dialogues = [dialogue for transcript in simulation.transcripts for dialogue in transcript.dialogues]
    lines = [line for transcript in simulation.transcripts for line in transcript.lines]
    failed = [dialogue for dialogue in dialogues if dialogue.faults]
    purposes, verdicts = Counter(line.purpose for line in lines), Counter(line.verdict for line in lines)
    due = purposes["task"] + purposes["closing"]
    faults = Counter(fault for dialogue in failed for fault in dialogue.faults)
    return {
        "dialogues": len(dialogues),
        "seed": simulation.plan.seed,
        "people_per_channel": simulation.plan.people,
        "success_rate": fmean(not dialogue.faults for dialogue in dialogues),
        "flawless_rate": fmean(
            not d.faults and all(x.verdict == "right" for x in d.lines) for d in dialogues
        ),
        "violations": len(simulation.violations),
        "messages": len(lines),
        "turns": fmean(len(_turns(dialogue)) for dialogue in dialogues),
        "reward": fmean(simulation.model.reward.score(_turns(dialogue)) for dialogue in dialogues),
        "messages_for_bots": due,
        "wrong_bot_answers": verdicts["wrong bot"],
        "wrong_bot_rate": verdicts["wrong bot"] / due,
        "unanswered": verdicts["unanswered"],
        "asked_which_bot": verdicts["asked which"],
        "messages_for_people": purposes["chat"],
        "interruptions": verdicts["interruption"],
        "interruption_rate": verdicts["interruption"] / (purposes["chat"] or 1),
        "probe_levels": dict(
            Counter(_level(line) for line in lines if line.purpose == "probe").most_common()
        ),
        "interjections": _interjections(lines),
        "bots": _bots(dialogues),
        "confusions": _confusions(lines),
        "faults": [{"bot": bot, "fault": fault, "count": n} for (bot, fault), n in faults.most_common()],
        "breaches": [asdict(violation) for violation in simulation.violations[:limit]],
        "failures": [_failure(dialogue) for dialogue in failed[:limit]],
    }


def _turns(dialogue: Dialogue) -> list[list[str]]:
    """Each intent is followed by its slot, so that giving two details in a row is no repeat."""
    lines = (line for line in dialogue.lines if line.purpose in ("task", "closing"))
    return [[f"{act.intent} {act.slot or ''}" for act in line.acts] for line in lines]


def _level(line: Line) -> str:
    return next((post.level for post in line.posts if post.level), "missed")


def _interjections(lines: list[Line]) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    for line in lines:
        if name := line.interjection:
            count = counts.setdefault(name, {"said": 0, "recognised": 0})
            count["said"] += 1
            count["recognised"] += f"{line.taken_for}.".startswith(f"{name}.")
    return counts


def _bots(dialogues: list[Dialogue]) -> dict[str, dict[str, Any]]:
    outcomes = defaultdict(list)
    for dialogue in dialogues:
        for task in dialogue.tasks:
            outcomes[task.bot].append((task, task.bot not in dict(dialogue.faults)))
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


def _failure(dialogue: Dialogue) -> dict[str, Any]:
    transcript = []
    for line in dialogue.lines:
        note = "" if line.verdict == "right" else f"{line.verdict}: {line.reason}"
        transcript.append({"speaker": line.speaker, "role": "user", "text": line.text, "note": note})
        transcript += ({"speaker": author(p), "role": "bot", "text": p.text, "note": ""} for p in line.posts)
    return {
        "id": dialogue.id,
        "goal": {t.bot: {slot: wish.value for slot, wish in t.wishes.items()} for t in dialogue.tasks},
        "faults": [f"{bot}: {fault}" for bot, fault in dialogue.faults],
        "transcript": transcript,
    }


def as_log(transcript: Transcript) -> dict[str, Any]:
    """A channel in the log format. Only what went as the person meant it is a label for training."""
    messages: list[dict[str, Any]] = []
    for line in transcript.lines:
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
    return {"id": f"simulated-{transcript.number}", "messages": messages}
