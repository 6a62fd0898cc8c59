"""Makes the cold start's weights.

    python -m benchmarks.cold.train CORPORA [--leave-out travel|services] [--out FILE] [--cache FILE]

CORPORA holds travel/, services/ and busy/, of which only the train splits are read. They derive from
MultiWOZ (Budzianowski et al.; MIT), Schema-Guided Dialogue (Rastogi et al.; CC BY-SA 4.0), the Ubuntu IRC
logs (Kummerfeld et al.; CC BY 4.0) and Topical-Chat (Gopalakrishnan et al.; CDLA-Sharing 1.0).
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.cold.cache import cached_encoder
from benchmarks.cold.channels import Channels, is_closing, variants
from benchmarks.cold.manners import FoldedSpace, Sample, anchors
from benchmarks.cold.material import Case, Skill, cases, config_of, corpus_config, corpus_logs, rows, skills
from benchmarks.cold.networks import fit_network
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.features import Describer, Features
from orchestrator.predict.space import Space, softmax
from orchestrator.predict.weights import SHIPPED, Network, Weights
from orchestrator.turns.roster import Profile

LOGS = {"travel": 1800, "services": 1200, "busy": 200}
HOPELESS = 0.4
ROSTERS = 1500
CHANNELS_PER_ROSTER = 10
SHARES = {"made-up": 0.5, "travel": 0.17, "services": 0.16, "busy": 0.17}

SHARED_WITH_TRAVEL = {"hotels_bot", "restaurants_bot", "trains_bot", "ridesharing_bot", "travel_bot"}
"""The bots of `services` whose domains `travel` has too."""
SHARED_WITH_SERVICES = {"weather", "time", "health", "media", "air"}
"""The families in data/bots.txt whose domains `services` has too."""

_TECHNICAL = "ubuntu linux install package driver error command sudo file boot network server terminal"


@dataclass(frozen=True)
class Corpus:
    profiles: tuple[Profile, ...]
    logs: list[list[Case]]


@dataclass(frozen=True)
class Row:
    source: str
    features: Features
    bot: str | None


def read_corpora(folder: Path, leave_out: str | None) -> dict[str, Corpus]:
    corpora = {}
    for name, count in LOGS.items():
        if name == leave_out or (name, leave_out) == ("busy", "travel"):
            continue
        config = corpus_config(folder, name)
        barred = SHARED_WITH_TRAVEL if leave_out == "travel" else set()
        logs = corpus_logs(folder, name, "train", stop=None if barred else count)
        logs = [log for log in logs if barred.isdisjoint(entry.speaker for entry in log.messages)][:count]
        corpora[name] = Corpus(tuple(p for p in config.profiles if p.key not in barred), cases(logs, config))
    return corpora


def strangers(folder: Path, encoder: Encoder) -> list[str]:
    """Talk between people in `busy`, less the technical questions, which some bot might cover."""
    logs = cases(corpus_logs(folder, "busy", "train", stop=LOGS["busy"]), corpus_config(folder, "busy"))
    lines = sorted({case.situation.text for log in logs for case in log if case.bot is None})
    technical = encoder.encode_all(lines) @ encoder.encode(_TECHNICAL)
    return [line for line, score in zip(lines, technical, strict=True) if score < 0.05]


def samples(written: list[Skill], corpora: dict[str, Corpus], talk: list[str]) -> Iterator[Sample]:
    def ways(text: str, manner: str, group: str) -> Iterator[Sample]:
        manner = "closing" if manner == "follow_up" and is_closing(text) else manner
        return (Sample(way, manner, group, True) for way in variants(text, request=manner == "request"))

    for skill in written:
        for text in (*skill.requests, *(dialogue[0] for dialogue in skill.dialogues)):
            closing = skill.family == "host" and is_closing(text)
            yield from ways(text, "closing" if closing else "request", skill.key)
        for text in (text for dialogue in skill.dialogues for text in dialogue[2::2]):
            yield from ways(text, "follow_up", skill.key)
        for text in skill.remarks:
            yield from ways(text, "chat", skill.key)
    for text in (text for row in rows("requests.txt") for text in row):
        yield from ways(text, "request", text)
    for exchange in rows("chat.txt"):
        for text in exchange:
            yield from ways(text, "chat", exchange[0])
    for _, *answers in rows("replies.txt"):
        for text in answers:
            yield from ways(text, "follow_up", text)
    for text in talk:
        yield Sample(text, "chat", text, False)
    for name in sorted(corpora.keys() - {"busy"}):
        for case in (case for log in corpora[name].logs[:700] for case in log if case.bot):
            text = case.situation.text
            if is_closing(text):
                yield Sample(text, "closing", text, False)
            elif case.bot == case.situation.floor:
                yield Sample(text, "follow_up", text, False)
            else:
                yield Sample(text, "request", f"{name} {case.bot}", False)


def made_up_rows(channels: Channels, space: Space, rosters: int) -> Iterator[Row]:
    for _ in range(rosters):
        profiles, bots = channels.roster()
        describer = Describer(profiles, space)
        logs = [channels.channel(bots) for _ in range(CHANNELS_PER_ROSTER)]
        for case in (case for log in cases(logs, config_of(profiles)) for case in log):
            yield Row("made-up", describer.describe(case.situation), case.bot)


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
        for case in log:
            yield Row(name, describer.describe(case.situation), case.bot)


def fit_networks(table: list[Row]) -> tuple[Network, Network]:
    sizes = Counter(row.source for row in table)

    def weights(chosen: list[Row]) -> np.ndarray:
        return np.array([SHARES[row.source] / sizes[row.source] for row in chosen])

    due = [row for row in table if row.bot in row.features.bots and len(row.features.bots) > 1]
    counts = np.array([len(row.features.bots) for row in due])
    present = np.arange(counts.max()) < counts[:, None]
    groups = np.zeros((*present.shape, due[0].features.rows.shape[1]), np.float32)
    groups[present] = np.concatenate([row.features.rows for row in due])
    picked = np.array([row.features.bots.index(row.bot) for row in due])
    which = fit_network(groups, present, picked, weights(due))

    # Each candidate is judged as often as it would be chosen, which is how the two are combined in use.
    random = np.random.default_rng(0)
    drawn = np.stack(
        [
            row.features.with_room()[
                (softmax(which(row.features.rows)).cumsum()[:-1] < random.random()).sum()
            ]
            for row in table
        ]
    )
    wanted = np.array([row.bot is not None for row in table])
    # Little is gained by answering a request that would go to the wrong bot anyway.
    hopeless = [row.bot not in (None, row.features.bots[which(row.features.rows).argmax()]) for row in table]
    worth = weights(table) * np.where(hopeless, HOPELESS, 1)
    return which, fit_network(drawn[:, None], np.ones((len(table), 1), bool), wanted, worth)


def train(folder: Path, encoder: Encoder, leave_out: str | None = None, rosters: int = ROSTERS) -> Weights:
    barred = SHARED_WITH_SERVICES if leave_out == "services" else set()
    written = [skill for skill in skills() if skill.family not in barred]
    corpora, talk = read_corpora(folder, leave_out), strangers(folder, encoder)
    lines = list(samples(written, corpora, talk))
    space = FoldedSpace(encoder, lines)
    table = list(made_up_rows(Channels(written, rows("chat.txt"), talk, seed=0), space, rosters))
    for name, corpus in corpora.items():
        table += corpus_rows(name, corpus, space)
    print("Fitting to", dict(Counter(row.source for row in table)))
    return Weights(
        space.geometry, anchors(encoder, lines, space.geometry), space.wording, *fit_networks(table)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the cold start's weights.")
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--leave-out", choices=("travel", "services"))
    parser.add_argument("--rosters", type=int, default=ROSTERS, help="how many to make up")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    parser.add_argument("--cache", type=Path, help="a file in which to keep the encoder's passes")
    options = parser.parse_args()
    if options.leave_out and options.out == SHIPPED:
        parser.error("--leave-out needs --out, so that the shipped weights are not replaced")
    train(options.corpora, cached_encoder(options.cache), options.leave_out, options.rosters).save(
        options.out
    )


if __name__ == "__main__":
    main()
