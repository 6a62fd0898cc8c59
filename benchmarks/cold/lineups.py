"""Makes up rosters from skills: few bots or many, narrow or broad, with or without examples."""

from collections import defaultdict
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from benchmarks.cold.material import WRITTEN, Skill
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.space import unit
from orchestrator.turns.roster import Profile

SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 6, 7, 8, 8, 12, 20, 45)
EXAMPLES = (0, 0, 1, 2, 3, 4, 5, 5, 6, 8, 8, 8, 10, 10, 20)
BREADTHS = (1, 1, 1, 1, 2, 4, 8)

_OVERLAP = 0.62
"""The requests of two skills that are more alike than this may be right for either."""


@dataclass(frozen=True)
class Lineup:
    profiles: list[Profile]
    bots: dict[str, Skill]
    """What may be asked of each, which leaves out its examples."""
    others: list[Skill]
    """Skills that no bot covers."""
    families: set[str]
    """Of all these."""


class Lineups:
    def __init__(self, skills: list[Skill], encoder: Encoder, seed: int) -> None:
        self._skills = [skill for skill in skills if skill.family != "host"]
        self._hosts = [skill for skill in skills if skill.family == "host"]
        centres = unit(np.array([encoder.encode_all(skill.requests).mean(axis=0) for skill in self._skills]))
        self._likeness = centres @ centres.T
        self._sources = defaultdict(list)
        for number, skill in enumerate(self._skills):
            self._sources[skill.source].append(number)
        self._random = Random(seed)

    def draw(self, source: str) -> Lineup:
        random = self._random
        groups = self._groups(self._sources[source])
        taken = [number for group in groups for number in group]
        families = {self._skills[number].family for number in taken}
        free = [
            skill
            for skill, likeness in zip(self._skills, self._likeness[taken].max(axis=0), strict=True)
            if skill.family not in families and likeness < _OVERLAP
        ]
        near = [skill for skill in free if skill.source == source]
        others = random.choices(near, k=20) if near else []
        others += random.sample(free, min(len(free), 10))
        chosen = [[self._skills[number] for number in group] for group in groups]
        if source == WRITTEN and self._hosts and random.random() < 0.15:
            chosen.append(self._hosts)
        usual = random.choice(EXAMPLES)
        made = [self._bot(group, usual, number) for number, group in enumerate(chosen)]
        families |= {skill.family for skill in others}
        return Lineup([profile for profile, _ in made], {bot.key: bot for _, bot in made}, others, families)

    def _groups(self, pool: list[int]) -> list[list[int]]:
        """A broad bot's skills are those most like its first."""
        random = self._random
        size = min(random.choice(SIZES), len(pool) - (random.random() < 0.7))
        breadth = min(random.choice(BREADTHS), max(1, len(pool) // (2 * size)))
        pool = random.sample(pool, len(pool))
        if len(pool) > 3 * size:
            distinct: list[int] = []
            for number in pool:
                if self._likeness[number, distinct].max(initial=0) < _OVERLAP:
                    distinct.append(number)
            pool = distinct
        groups, rest = [[number] for number in pool[:size]], pool[size : 2 * size * breadth]
        for group in groups * (breadth - 1):
            if rest:
                group.append(rest.pop(int(self._likeness[group[0], rest].argmax())))
        return groups

    def _bot(self, group: list[Skill], usual: int, number: int) -> tuple[Profile, Skill]:
        random = self._random
        count = usual if random.random() < 0.85 else random.randint(0, 10)
        requests = [request for skill in group for request in skill.requests]
        random.shuffle(requests)
        count = min(count + (count if len(group) > 2 else 0) // 2, len(requests) - 3)
        named = random.random() < (0.85 if len(group) == 1 else 0.3)
        key = group[0].key.lower()[:30] if named else f"{random.choice(('max', 'echo'))}{number}"
        description = " ".join(skill.description for skill in group)
        pooled = {
            part: [line for skill in group for line in getattr(skill, part)]
            for part in ("remarks", "dialogues", "asks", "mentions")
        }
        bot = replace(group[0], key=f"{key}_bot", requests=requests[count:], **pooled)
        return Profile(bot.key, description, tuple(requests[:count])), bot
