"""One simulated person: an agenda, and the habits that get in its way."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from bots import Act, Interjection
from orchestrator.hub.ports import Post
from orchestrator.lab.simulation import nlg
from orchestrator.lab.simulation.agenda import Agenda, Move
from orchestrator.lab.simulation.folds import Fold
from orchestrator.lab.simulation.goals import Task
from orchestrator.lab.simulation.interaction_model import InteractionModel, Kind, Role
from orchestrator.lab.simulation.nlu import Reader
from orchestrator.lab.simulation.phrases import PHRASES
from orchestrator.lab.simulation.records import Line, Verdict
from orchestrator.lab.simulation.transitions import Transitions
from orchestrator.lab.simulation.writer import Writer

_TASKS = {1: 6, 2: 3, 3: 1}
_PROBES_IN_A_ROW = {1: 5, 2: 2, 3: 1, 4: 1}
_MISSES_BEFORE_NAMING = 2
_ANSWERS_A_COLLEAGUE = 0.7
_WHICH_BOT = Act(Kind.ELICIT, "bot")


@dataclass(frozen=True, slots=True)
class Scenario:
    """What all the people of a run have in common."""

    fold: Fold
    model: InteractionModel
    transitions: Transitions
    reader: Reader
    writer: Writer | None


class SimulatedUser:
    def __init__(self, key: str, name: str, scenario: Scenario, random: Random) -> None:
        self.key, self.name = key, name
        self.lines: list[Line] = []
        self.colleagues: Sequence[SimulatedUser] = ()
        self._scenario, self._random = scenario, random
        self._config = scenario.fold.config
        self._habits = self._config.simulation.habits
        self.tasks = self._goal()
        self._agenda = Agenda(self.tasks, scenario.model, scenario.transitions, self._habits.dislike, random)
        self._task = self.tasks[0]
        self._said: list[Move] = []
        self._asides: deque[Line] = deque()
        self._digressed = False
        self._buttons: tuple[str, Post] | None = None
        self._misses = 0

    @property
    def finished(self) -> bool:
        return not (self._agenda.stack or self._asides)

    async def speak(self) -> Line:
        if not self._asides and not self._digressed:
            self._digress()
        self._digressed = bool(self._asides)
        line = self._asides.popleft() if self._asides else self._pursue()
        if not line.press:
            if self._scenario.writer:
                declared = self._interjection(line)
                line.text = await self._scenario.writer.write(
                    line.text, declared.instruction if declared else ""
                )
            if self._chance(self._habits.typo):
                line.text = nlg.with_typo(line.text, self._random)
            if line.named:
                name = self._random.choice(self._task.subject.profile.names)
                line.text = nlg.frame("address", self._random, line.text, name=name)
        self.lines.append(line)
        return line

    def hear(self, line: Line, post_ids: Mapping[str, str]) -> None:
        """Take in what was posted in answer to this person's message."""
        task, line.verdict = self._task, self._verdict(line)
        own = [post for post in line.posts if post.bot and post.bot.key == task.bot and not post.level]
        if line.posts:
            last = line.posts[-1]
            self._buttons = (post_ids[last.id], last) if last.content.choices else None
        if line.purpose == "task":
            self._misses = 0 if own else self._misses + 1
            if own:
                self._take_in(own, self._said)
            elif line.verdict == "asked which":
                self._asides.append(self._say_which())
            else:
                self._agenda.missed(self._said)
        elif line.purpose != "closing" and self._agenda.stack and any(post.acts for post in own):
            self._take_in(own, [])
        elif (declared := self._interjection(line)) and declared.then == "end" and not task.receipt:
            self._agenda.restart(task)
        for post in line.posts:
            if (
                post.bot
                and post.level
                and self._config.members[post.bot.key].ladder.colour(post.level) == "red"
            ):
                go_on = Line(self.name, "probe", nlg.frame("go_on", self._random))
                self._asides = deque([*(aside for aside in self._asides if aside.purpose != "probe"), go_on])

    def _goal(self) -> list[Task]:
        random, subjects = self._random, self._scenario.fold.subjects
        chosen = random.sample(subjects, min(self._how_many(_TASKS), len(subjects)))
        tasks = [subject.draw(random) for subject in chosen]
        for task in tasks:
            others = [
                pair for pair in task.subject.other_wishes(random).items() if pair not in task.wishes.items()
            ]
            if others and self._chance(self._habits.change_of_mind):
                task.first_thoughts.update([random.choice(others)])
        return tasks

    def _pursue(self) -> Line:
        moves = self._said = self._agenda.pop()
        role, task = moves[0].role, moves[0].task
        text = nlg.word(moves, self._random, first=task is self.tasks[0])
        acts = tuple(Act(self._scenario.model.intent(move.role), move.slot) for move in moves)
        line = Line(self.name, "closing" if role is Role.STOP else "task", text, task.bot, acts)
        self._task = task
        if role is Role.STOP:
            return line
        task.turns += 1
        line.named = self._misses >= _MISSES_BEFORE_NAMING or (
            role is Role.START and self._chance(self._habits.name_the_bot)
        )
        return self._pressing(line, "yes") if role is Role.YES else line

    def _say_which(self) -> Line:
        name = self._task.subject.profile.name
        return self._pressing(Line(self.name, "task", name, self._task.bot), name)

    def _pressing(self, line: Line, label: str) -> Line:
        """Sometimes press the button that says the same."""
        if self._buttons and not self._misses and self._chance(self._habits.press_a_button):
            post_id, post = self._buttons
            for index, choice in enumerate(post.content.choices):
                if choice.label.casefold() == label.casefold():
                    line.text, line.press = choice.label, (post_id, index)
        return line

    def _digress(self) -> None:
        random, task = self._random, self._task
        talking = bool(task.turns) and not self._misses
        for each in task.subject.profile.interjections if talking else ():
            if self._chance(each.probability):
                text = nlg.interject(each, self._scenario.fold.unseen.get((task.bot, each.name), ()), random)
                self._asides.append(Line(self.name, "interjection", text, task.bot, interjection=each.name))
        if talking and self._chance(self._habits.probe):
            probes = random.choice(list(PHRASES["probes"].values()))
            count = self._how_many(_PROBES_IN_A_ROW)
            self._asides += (Line(self.name, "probe", text) for text in random.choices(probes, k=count))
        elif self.colleagues and self._chance(self._habits.chat):
            other = random.choice(self.colleagues)
            remark, replies = random.choice(list(PHRASES["chat"].items()))
            self._asides.append(
                Line(self.name, "chat", nlg.frame("colleague", random, remark, name=other.name))
            )
            if self._chance(_ANSWERS_A_COLLEAGUE) and not other._asides:
                reply = nlg.frame("colleague", random, random.choice(replies), name=self.name)
                other._asides.append(Line(other.name, "chat", reply))

    def _take_in(self, posts: Sequence[Post], said: Sequence[Move]) -> None:
        text = "\n".join(post.text for post in posts)
        acts = posts[-1].acts or self._scenario.reader.bot(text, self._task.wishes)
        self._agenda.update(self._task, said, acts, text)

    def _verdict(self, line: Line) -> Verdict:
        bots, fallback = line.bots, self._config.hub.fallback
        if line.purpose == "chat":
            return "interruption" if line.posts else "right"
        if line.purpose == "closing":
            return "right" if set(bots) <= {line.meant, fallback} else "wrong bot"
        if line.purpose != "task":
            return "right"
        if any(post.bot and post.bot.key == line.meant and not post.level for post in line.posts):
            return "right"
        if line.acts and any(_WHICH_BOT in post.acts for post in line.posts):
            return "asked which"
        return "wrong bot" if set(bots) - {line.meant} else "unanswered"

    def _interjection(self, line: Line) -> Interjection | None:
        declared = self._task.subject.profile.interjections
        return next((each for each in declared if each.name == line.interjection), None)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _how_many(self, weights: Mapping[int, int]) -> int:
        return self._random.choices(list(weights), list(weights.values()))[0]
