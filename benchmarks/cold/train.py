"""Makes the cold start's weights.

    python -m benchmarks.cold.train CORPORA [--held-out FOLDER] [--cache FILE]

CORPORA holds travel/, services/, busy/ and wild/. No dev split is read. With `--held-out`, it also writes
weights that leave out each family of `wild`, and `travel`, for measuring.
docs/reference/credits.md credits the sources.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from benchmarks.cold.cache import cached_encoder
from benchmarks.cold.channels import PEOPLE, Channels, Say, is_closing, variants
from benchmarks.cold.heads import Row, fit_first_stage, fit_heads
from benchmarks.cold.lineups import Lineups
from benchmarks.cold.manners import Judges, Sample, blind_spaces
from benchmarks.cold.material import (
    FAMILIES,
    WRITTEN,
    Case,
    Skill,
    cases,
    config_of,
    corpus_config,
    corpus_logs,
    fold_of,
    records,
    rows,
    skills,
    wild_skills,
)
from orchestrator.lab.logs import Entry, Log, read_logs
from orchestrator.predict.cold import GOING_ON, REQUEST, TALK
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.features import Describer
from orchestrator.predict.space import Space
from orchestrator.predict.weights import SHIPPED, Weights
from orchestrator.turns.roster import Profile

LOGS = {"travel": 1800, "services": 1000, "busy": 130}
REMARKS = 8000
ROSTERS = {WRITTEN: 90, "assistant": 110, "bank": 70, "plugins": 120, "support": 60, "tech": 90}
"""For each fold that has the source."""

SHARED_WITH_TRAVEL = {"hotels_bot", "restaurants_bot", "trains_bot", "ridesharing_bot", "travel_bot"}
"""The bots of `services` whose domains `travel` has too."""
NEAR_TRAVEL = {"journeys", "assistant/transport", "plugins/TripTool"}
"""The same for the families of skills."""

_TECHNICAL = "ubuntu linux install package driver error command sudo file boot network server terminal"


@dataclass(frozen=True)
class Corpus:
    profiles: tuple[Profile, ...]
    logs: list[list[Case]]


@dataclass(frozen=True)
class Material:
    skills: list[Skill]
    corpora: dict[str, Corpus]
    talk: list[tuple[Entry, ...]]
    """Stretches of real channels."""
    remarks: list[str]
    chat: list[str]
    """From `busy`, less the technical questions, which some bot might cover."""


def read_material(folder: Path, encoder: Encoder) -> Material:
    talk = [log.messages for log in read_logs(folder / "wild" / "talk.jsonl.gz")]
    remarks = [record["text"] for record in records(folder / "wild" / "remarks.jsonl.gz")[:REMARKS]]
    busy = [_unanswered(log) for log in corpus_logs(folder, "busy", "train", stop=LOGS["busy"])]
    lines = sorted({entry.text for entries in busy for entry in entries})
    technical = encoder.encode_all(lines) @ encoder.encode(_TECHNICAL)
    chat = [line for line, score in zip(lines, technical, strict=True) if score < 0.1]
    corpora = _corpora(folder, [*talk, *busy], remarks)
    return Material([*skills(), *wild_skills(folder)], corpora, talk, remarks, chat)


def without(material: Material, name: str) -> Material:
    """A family of `wild` takes its fold of the written subjects and frames with it."""
    if name in FAMILIES:
        return replace(material, skills=[s for s in material.skills if s.fold != FAMILIES.index(name)])
    services = material.corpora["services"]
    kept = replace(services, logs=[log for log in services.logs if not _travels(log)])
    far = [skill for skill in material.skills if skill.family not in NEAR_TRAVEL]
    return replace(material, skills=far, corpora={"services": kept})


def _travels(log: list[Case]) -> bool:
    return not SHARED_WITH_TRAVEL.isdisjoint(case.bot for case in log)


def _unanswered(log: Log) -> tuple[Entry, ...]:
    due = set(log.answered().values())
    return tuple(entry for at, entry in enumerate(log.messages) if entry.role == "user" and at not in due)


def _corpora(folder: Path, talk: list[tuple[Entry, ...]], remarks: list[str]) -> dict[str, Corpus]:
    corpora = {}
    for name, count in LOGS.items():
        config, logs = corpus_config(folder, name), corpus_logs(folder, name, "train", stop=count)
        corpora[name] = Corpus(config.profiles, cases(logs, config))
        if name == "services":
            far = [log for log in logs if SHARED_WITH_TRAVEL.isdisjoint(e.speaker for e in log.messages)]
            profiles = tuple(profile for profile in config.profiles if profile.key not in SHARED_WITH_TRAVEL)
            corpora["interleaved"] = Corpus(profiles, cases(_interleaved(far, talk, remarks), config))
    return corpora


def _interleaved(dialogues: list[Log], talk: list[tuple[Entry, ...]], remarks: list[str]) -> Iterator[Log]:
    """Dialogues with bots, held by people who are talking with each other at the same time."""
    random, channels = Random(0), Channels(remarks, seed=0)
    for entries in talk[::2]:
        people = sorted({entry.speaker for entry in entries} | set(PEOPLE[:2]))
        tasks = []
        for person, log in zip(random.sample(people, 2), random.sample(dialogues, 2), strict=True):
            turns = [(log.messages[asked], log.messages[at]) for at, asked in log.answered().items()]
            tasks.append((person, [Say(said.text, reply.speaker, reply.text) for said, reply in turns]))
        yield channels.mixed(entries[:50], tasks)


def samples(material: Material) -> list[Sample]:
    return list({sample.text: sample for sample in _samples(material)}.values())


def _samples(material: Material) -> Iterator[Sample]:
    def ways(texts: Iterable[str], manner: str, skill: Skill | None = None) -> Iterator[Sample]:
        for text in texts:
            kind = "closing" if manner == "follow_up" and is_closing(text) else manner
            for way in variants(text, request=manner == "request"):
                subject = skill.key if skill and kind == "request" else ""
                yield Sample(way, kind, WRITTEN, skill.fold if skill else fold_of(text), subject)

    # A source of talk is one fold, so the networks learn how far to trust the judges on unfamiliar talk.
    yield from (Sample(entry.text, "chat", "talk", 0) for entries in material.talk for entry in entries)
    yield from (Sample(text, "chat", "remarks", 1) for text in material.remarks)
    yield from (Sample(text, "chat", "busy", 3) for text in material.chat)
    for name in sorted(material.corpora.keys() & {"travel", "services"}):
        for case in (case for log in material.corpora[name].logs[:400] for case in log if case.bot):
            text, stays = case.situation.text, case.bot == case.situation.floor
            manner = "closing" if is_closing(text) else "follow_up" if stays else "request"
            yield Sample(text, manner, name, fold_of(f"{name} {case.bot}"), case.bot)
    for skill in material.skills:
        yield from (Sample(text, "request", "frames", skill.fold) for text in skill.asks)
        yield from (Sample(text, "mention", "frames", skill.fold) for text in skill.mentions)
        if skill.source != WRITTEN:
            yield from (
                Sample(text, "request", skill.source, skill.fold, skill.key) for text in skill.requests
            )
            continue
        for text in (*skill.requests, *(dialogue[0] for dialogue in skill.dialogues)):
            closing = skill.family == "host" and is_closing(text)
            yield from ways([text], "closing" if closing else "request", skill)
        yield from ways((text for lines in skill.dialogues for text in lines[2::2]), "follow_up", skill)
        yield from ways(skill.remarks, "mention", skill)
    yield from ways((text for row in rows("requests.txt") for text in row), "request")
    for exchange in rows("chat.txt"):
        yield from ways(exchange, "chat")
    yield from ways((text for row in rows("replies.txt") for text in row[1:]), "follow_up")


def made_up_rows(material: Material, fold: int, space: Space, manners: dict[str, str]) -> Iterator[Row]:
    random, channels = Random(fold), Channels(material.remarks, seed=fold)
    own = [skill for skill in material.skills if skill.fold == fold or skill.family == "host"]
    lineups = Lineups(own, space.encoder, seed=fold)
    for source in (WRITTEN, FAMILIES[fold]):
        for _ in range(ROSTERS[source]):
            lineup = lineups.draw(source)
            few, crowds = (8, int(random.random() < 0.4)) if source == WRITTEN else (2, 2)
            logs = [channels.channel(lineup) for _ in range(few)]
            for entries in random.sample(material.talk, crowds):
                start = random.randrange(len(entries) // 2)
                logs.append(channels.crowd(lineup, entries[start : start + 20]))
            describer = Describer(lineup.profiles, space)
            draws_on = {FAMILIES[fold], *(["travel"] if lineup.families & NEAR_TRAVEL else [])}
            for case in (case for log in cases(logs, config_of(lineup.profiles)) for case in log):
                answers = case.situation.question and case.bot == case.situation.floor
                manner = manners.get(case.situation.text, "request" if case.bot and not answers else "chat")
                yield _row(source, draws_on, describer, case, request=manner == "request")


def corpus_rows(name: str, corpus: Corpus, space: Space) -> Iterator[Row]:
    """Half the logs meet the corpus's own roster, and half one with other examples, often fewer."""
    random = Random(name)
    openings: dict[str | None, list[str]] = {profile.key: [] for profile in corpus.profiles}
    for case in (case for log in corpus.logs for case in log):
        if case.bot and case.bot != case.situation.floor:
            openings[case.bot].append(case.situation.text)
    describers = [Describer(corpus.profiles, space)] * 12
    for count in (0, 1, 2, 3, 3, 5, 5, 7, 10, 10, 10, 15):
        drawn = [
            replace(p, examples=tuple(random.sample(openings[p.key], min(count, len(openings[p.key])))))
            for p in corpus.profiles
        ]
        describers.append(Describer(drawn, space))
    for log in corpus.logs:
        describer = random.choice(describers)
        draws_on = {"travel"} if name in ("travel", "busy") or _travels(log) else set()
        yield from (_row(name, draws_on, describer, case, request=False) for case in log)


def _row(source: str, draws_on: set[str], describer: Describer, case: Case, *, request: bool) -> Row:
    situation = case.situation
    goes_on = case.bot and situation.floor and not request
    purpose = GOING_ON if goes_on else REQUEST if case.bot or request else TALK
    outline = describer.outline(situation)
    return Row(
        source, draws_on, outline, describer.describe(situation, outline), case.bot, situation.floor, purpose
    )


def table_of(material: Material, judges: Judges) -> list[Row]:
    """Each made-up roster is seen through a space that does not know its skills, as a user's will be."""
    spaces, manners = blind_spaces(judges), {sample.text: sample.manner for sample in judges.samples}
    table = [row for fold, space in enumerate(spaces) for row in made_up_rows(material, fold, space, manners)]
    for space, (name, corpus) in zip(spaces, material.corpora.items(), strict=False):
        table += corpus_rows(name, corpus, space)
    return table


def weights_from(judges: Judges, table: list[Row]) -> Weights:
    teacher = Weights(**vars(judges.knowledge()), **fit_heads(table), first_stage=None)
    return replace(teacher, first_stage=fit_first_stage(table, teacher))


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the cold start's weights.")
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--held-out", type=Path, help="a folder for weights that each leave something out")
    parser.add_argument("--cache", type=Path, help="a file in which to keep the encoder's passes")
    options = parser.parse_args()
    encoder = cached_encoder(options.cache)
    material = read_material(options.corpora, encoder)
    judges = Judges(encoder, samples(material))
    table = table_of(material, judges)
    weights_from(judges, table).save(SHIPPED)
    for name in (*FAMILIES, "travel") if options.held_out else ():
        options.held_out.mkdir(parents=True, exist_ok=True)
        judges = Judges(encoder, samples(without(material, name)))
        kept = [row for row in table if name not in row.draws_on]
        weights_from(judges, kept).save(options.held_out / f"{name}.npz")


if __name__ == "__main__":
    main()
