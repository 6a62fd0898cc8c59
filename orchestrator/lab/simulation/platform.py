"""A platform in memory, whose channels run on simulated time.

Each channel has one message in flight at a time, so what happens in it depends on the seed alone.
"""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from bots.content import Content
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post
from orchestrator.lab.simulation.phrases import PHRASES
from orchestrator.lab.simulation.records import Line
from orchestrator.lab.simulation.user import SimulatedUser
from orchestrator.platforms.local import LocalPlatform
from orchestrator.turns.decide import Decider
from orchestrator.turns.messages import LOCAL, Author, Message, Place
from orchestrator.turns.prediction import Prediction, Predictor, Situation

NAME = "simulation"
_RUN = f"-{secrets.token_hex(4)}"
CLOSED = Place(NAME, NAME, "not-enabled")

_PAUSE_SECONDS = (2, 12)
_ANSWER_SECONDS = 1
_APP = Author("app", "Notifier", "app")
_APP_POSTS = 0.01
_DELIVERED_TWICE = 0.01


class Channel:
    def __init__(self, name: str, people: Sequence[SimulatedUser], random: Random) -> None:
        self.place = Place(NAME, NAME, name)
        self.people = people
        self.lines: list[Line] = []
        self.post_ids: dict[str, str] = {}
        """Message ids, by the hub's id for the post."""
        self._random = random
        self._speaker: SimulatedUser | None = None
        for person in people:
            person.colleagues = [other for other in people if other is not person]

    @property
    def finished(self) -> bool:
        return all(person.finished for person in self.people)

    async def send(self, hub: Hub, times: dict[str, float]) -> None:
        """Let one person speak. As on a real platform, apps post too, and some events arrive twice."""
        random = self._random
        person = random.choice([person for person in self.people if not person.finished])
        if random.random() < _APP_POSTS:
            text = random.choice(PHRASES["apps"]["lines"]).format(person.tasks[0].subject.requests[0])
            self._speaker, author, line = None, _APP, Line(_APP.name, "app", text)
        else:
            self._speaker, author, line = person, Author(person.key, person.name), await person.speak()
        # A remote bot remembers the ids of an earlier run, and would carry its conversations on.
        remote = any(member.remote for member in hub.config.members.values())
        typed_id = f"{self.place.channel}-{len(self.lines)}{_RUN if remote else ''}"
        line.id = f"{LOCAL}{line.press[0]}" if line.press else typed_id
        line.at = (self.lines[-1].at if self.lines else 0) + random.randint(*_PAUSE_SECONDS)
        times[line.id] = times[author.id] = line.at
        self.lines.append(line)
        if line.press and await hub.inbox.press(self.place, line.press[0], author, line.press[1]) is None:
            return
        if line.press:  # the button is no longer open, so its label is typed
            line.id, line.press = typed_id, None
            times[line.id] = line.at
        message = Message(self.place, line.id, author, Content(line.text), time.time())
        for _ in range(1 + (random.random() < _DELIVERED_TWICE)):
            await hub.inbox.receive(message)
        if len(self.lines) == 1:
            await hub.inbox.receive(replace(message, place=CLOSED))

    def listen(self) -> None:
        if self._speaker:
            self._speaker.hear(self.lines[-1], self.post_ids)


class SimulatedPlatform(LocalPlatform):
    name = NAME

    def __init__(self) -> None:
        self.channels: dict[str, Channel] = {}
        self.times: dict[str, float] = {}
        """Simulated seconds: of each message by its id, and of each speaker's latest by theirs."""
        self.strays: list[Post] = []
        """Posts that answer no message of their channel."""

    async def post(self, post: Post) -> str:
        channel = self.channels.get(post.place.channel)
        lines = reversed(channel.lines if channel else ())
        line = next((line for line in lines if post.answers == (None if line.press else line.id)), None)
        if channel is None or line is None:
            self.strays.append(post)
            return f"stray-{len(self.strays)}"
        posted = channel.post_ids[post.id] = f"{line.id.removeprefix(LOCAL)}.{len(line.posts)}"
        line.posts.append(post)
        self.times[posted] = line.at + _ANSWER_SECONDS
        return posted


class OnSimulatedTime(Decider):
    """The same decider, whose predictor sees the pauses of real people and not those of this machine."""

    def __init__(self, decider: Decider, times: Mapping[str, float]) -> None:
        vars(self).update(vars(decider))
        self._predictor = _Paced(self._predictor, times)


class _Paced:
    def __init__(self, predictor: Predictor, times: Mapping[str, float]) -> None:
        self._predictor, self._times = predictor, times

    def predict(self, situation: Situation) -> Prediction:
        times, history = self._times, []
        for old in situation.history:
            at = times.get(old.id, 0)
            history.append(replace(old, at=at, replied_at=old.replied_at and at + _ANSWER_SECONDS))
        lines = tuple(replace(line, at=times.get(line.id, 0)) for line in situation.lines)
        now = times[situation.speaker]
        return self._predictor.predict(replace(situation, at=now, history=tuple(history), lines=lines))
