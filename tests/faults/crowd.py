"""The people on one platform, and the platform's own faults."""

import asyncio
import time
from collections import defaultdict, deque

from tests.faults.record import Sent

_CHANNELS = 12
_PEOPLE = 60
_ADMINS = 200
_REQUESTS = {
    "notes": 36,
    "clerk": 12,
    "desk": 14,
    "teller": 8,
    "rambler": 3,
    "keeper": 6,
    "deployer": 4,
    "muted": 4,
    None: 13,
}
_WAYS = {"": 92, "crash": 2, "hang": 1, "slowly": 2, "at length": 3}
_POST_FAULTS = (
    (429, False),
    (500, False),
    (503, False),
    (None, False),
    (500, True),
    (502, True),
    (None, True),
)


class Crowd:
    def __init__(self, chat, random, record, tasks, homes=({},)):
        """`homes` are the ways to make a channel, one for each Discord server."""
        self.chat, self._random, self._record, self._tasks = chat, random, record, tasks
        self.channels = [chat.channel(f"room{n}", **homes[n % len(homes)]) for n in range(_CHANNELS)]
        self.threaded = self.channels[0]
        self.disabled, self.never_enabled = chat.channel("disabled"), chat.channel("elsewhere")
        self.operator = chat.person("Olga")
        self.stranger = chat.person("Sam")
        self.admins = [chat.person(f"Admin{number}") for number in range(_ADMINS)]
        self._people = [chat.person(f"Person{number}") for number in range(_PEOPLE)]
        self._threads = defaultdict(lambda: deque(maxlen=3))
        self._speakers = deque(maxlen=5)

    async def set_up(self):
        for channel in self.channels:
            await self.chat.command(self.operator, channel, "mute", bot="muted")
        await self.chat.command(self.operator, self.disabled, "disable")

    def speak(self):
        random, ticket = self._random, f"m{len(self._record.sent)}"
        person, channel, thread = self._speaker()
        bot, way = self._draw(_REQUESTS), self._draw(_WAYS)
        opening = f"{bot}:" if bot else self.chat.mention(self.operator)
        said = self.chat.write(
            person, f"{opening} please file ticket {ticket} {way}".strip(), channel, thread
        )
        sent = Sent(ticket, said.id, channel, thread, person, bot, time.time(), channel in self.channels)
        self._record.sent.append(sent)
        if self._happens("events held back", 0.04):
            self._later(random.uniform(0.05, 1.0), self.chat.deliver, said)
        else:
            self._deliver(said, sent)
        if self._happens("events repeated", 0.05):
            self._later(random.uniform(0, 3), self.chat.repeat, said)
        if random.random() < 0.03 and not thread:
            self._threads[channel].append(self.chat.thread_on(said))
        return sent

    def disturb(self, drops):
        """`drops` is the chance that a socket goes."""
        random = self._random
        if random.random() < 0.05:
            status, accepted = random.choice(_POST_FAULTS)
            self._record.faults[f"posts failed {'after' if accepted else 'before'} being taken"] += 1
            self.chat.fail_post(status, accepted=accepted, by_hub=random.random() < 0.2)
        if self._happens("edits failed", 0.02):
            status, accepted = random.choice(_POST_FAULTS)
            self.chat.fail_edit(status, accepted=accepted)
        if self._happens("history reads failed", 0.01):
            self.chat.fail_history(random.choice((429, 502)))
        if self.chat.has_socket and self._happens("sockets dropped", drops):
            self._tasks.spawn(self.chat.drop(hard=random.random() < 0.3))

    def _speaker(self):
        """Often someone who has just spoken, so that conversations have an order to keep."""
        random = self._random
        if self._speakers and random.random() < 0.5:
            return random.choice(self._speakers)
        channel = random.choice(
            (self.disabled, self.never_enabled) if random.random() < 0.04 else self.channels
        )
        threads = self._threads[channel]
        thread = random.choice(threads) if threads and random.random() < 0.4 else ""
        self._speakers.append((random.choice(self._people), channel, thread))
        return self._speakers[-1]

    def _deliver(self, said, sent):
        def ended(task):
            if not task.cancelled() and (delivery := task.result()).acked and delivery.attempts == 1:
                sent.route = id(
                    delivery.sockets[0] if delivery.sockets else delivery
                )  # over HTTP, each has its own

        if delivering := self.chat.deliver(said):
            delivering.add_done_callback(ended)
        else:
            sent.route = "gateway"

    def _later(self, seconds, action, said):
        async def later():
            await asyncio.sleep(seconds)
            action(said)

        self._tasks.spawn(later())

    def _draw(self, weights):
        return self._random.choices(list(weights), list(weights.values()))[0]

    def _happens(self, fault, chance):
        happens = self._random.random() < chance
        self._record.faults[fault] += happens
        return happens
