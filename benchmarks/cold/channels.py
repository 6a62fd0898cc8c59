"""Makes up channels in which people use a roster and talk among themselves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from benchmarks.cold.answers import made_up_answers, mistyped
from benchmarks.cold.lineups import Lineup
from benchmarks.cold.material import WRITTEN, Skill, rows
from orchestrator.lab.logs import Entry, Log
from orchestrator.predict.wording import YES_OR_NO, wording

PEOPLE = ("wren", "ilse", "osei", "yuki", "pavel", "zola")
OPENINGS = (
    "hey, ", "hi, ", "quick one: ", "ok ", "hello! ", "sorry, ", "hmm, ", "also, ", "morning, ", "ugh, ",
    "thanks. also ", "one more thing: ", "help, ", "btw ", "so ",
)  # fmt: skip
ENDINGS = (" please", ", thanks", " pls", ", any ideas?", ", can you help?", " asap", ", can someone help")
CIRCUMSTANCES = (
    "today", "this morning", "again", "for the team", "this month", "right now", "at work", "in the office",
    "this week", "for my colleague", "by friday", "at home", "from last night", "on the 3rd",
    "for our project",
)  # fmt: skip
RESULTS = (
    "Done.", "Here is what I found.", "Anything else?", "I have passed that on.", "That is set up.",
    "Sorry, I could not do that.", "Here are the steps.",
)  # fmt: skip
_LAUGHTER = re.compile(r"\b(lol|lmao|haha|omg|wow|guys|all|everyone)", re.IGNORECASE)
_QUESTION = re.compile(r"(what|when|where|who|why|how|which|is|are|do|does|did|can|will|am)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Say:
    text: str
    bot: str | None = None
    reply: str = ""


def variants(text: str, *, request: bool) -> list[str]:
    """The same few ways of typing a line every time, so that they are encoded once."""
    mark = "" if text[-1] in ".?!" else "?" if _QUESTION.match(text) else "."
    ways = [text, text[0].upper() + text[1:] + mark, text.lower().rstrip(".?!") or text]
    if request:
        random = Random(text)
        if mark != "" and random.random() < 0.6:
            ways.append(f"{text} {random.choice(CIRCUMSTANCES)}")
        ways += [random.choice(OPENINGS) + text, text.rstrip(".?!") + random.choice(ENDINGS)]
    return ways


class Channels:
    def __init__(self, strangers: list[str], seed: int) -> None:
        """`strangers` are stray remarks from a corpus."""
        self._chat, self._strangers = rows("chat.txt"), strangers
        self._replies = {row[0]: row[1:] for row in rows("replies.txt")}
        self._made_up = made_up_answers(self._replies)
        self._questions = [said for said in self._replies | self._made_up if said not in RESULTS]
        self._random = Random(seed)

    def crowd(self, lineup: Lineup, talk: Sequence[Entry]) -> Log:
        """Real talk, into which its speakers and a few others drop requests and remarks."""
        random, bots = self._random, lineup.bots
        people = [*dict.fromkeys(entry.speaker for entry in talk), *random.sample(PEOPLE, 2)]
        says = [[Say(text)] for text in random.sample(self._strangers, 3)]
        says += [[Say(text)] for _ in range(4) if (text := self._uncovered(lineup))]
        says += [[Say(text)] for _ in range(2) if (text := self._mention(bots))]
        for _ in range(10):
            task = self._task(bots)
            brief = replace(task[0], reply=random.choice((*RESULTS, "All done. Anything else?")))
            says.append(task if random.random() < 0.15 else [brief])
        return self.mixed(talk, [(random.choice(people), each) for each in says])

    def mixed(self, talk: Sequence[Entry], tasks: Sequence[tuple[str, list[Say]]]) -> Log:
        """Each task starts anywhere in the talk, and its turns come a few lines apart."""
        random = self._random
        timed = [(float(at), entry.speaker, Say(entry.text)) for at, entry in enumerate(talk)]
        for person, says in tasks:
            at, gap = random.uniform(0, len(talk)) / (1 + len(says) // 4), random.choice((0.5, 1, 3))
            for say in says:
                timed.append((at, person, say))
                at += random.expovariate(1 / gap)
        entries: list[Entry] = []
        pace = random.choice((5, 20, 60))
        for at, person, say in sorted(timed, key=lambda each: each[0]):
            entries.append(Entry(speaker=person, role="user", text=say.text, at=at * pace))
            if say.bot:
                entries.append(Entry(speaker=say.bot, role="bot", text=say.reply, at=at * pace))
        return Log(id="made-up", messages=tuple(entries))

    def channel(self, lineup: Lineup) -> Log:
        """A few people, whose talk is model-written."""
        random, bots = self._random, lineup.bots
        people = random.sample(PEOPLE, random.choice((1, 1, 2, 2, 3, 4)))
        tasks: dict[str, list[Say]] = {person: [] for person in people}
        holding: dict[str, str] = {}
        entries: list[Entry] = []
        late: list[Entry] = []
        chattiness = random.choice((0.1, 0.25, 0.5))

        def post(person: str, say: Say) -> None:
            """Now and then someone else gets a word in before a bot answers."""
            if late and entries[late[0].reply_to].speaker == person:
                entries.append(late.pop())
            index = len(entries)
            entries.extend([Entry(speaker=person, role="user", text=say.text), *late])
            late.clear()
            if say.bot:
                reply = Entry(speaker=say.bot, role="bot", text=say.reply, reply_to=index)
                (late if random.random() < 0.25 else entries).append(reply)
                holding[person] = say.bot

        for _ in range(random.choice((1, 1, 2, 4, 8, 14))):
            person = random.choice(people)
            if random.random() < chattiness * (0.6 if tasks[person] else 1):
                for turn, line in enumerate(self._talk(bots)[: min(len(people) ** 2, random.randint(1, 4))]):
                    speaker = people[(people.index(person) + turn % 2) % len(people)]
                    if not _could_be_for_a_bot(line, bots, speaker in holding):
                        post(speaker, Say(line))
            elif random.random() < (0.025 if tasks[person] else 0.22):
                if uncovered := self._uncovered(lineup):
                    post(person, Say(uncovered))
            else:
                if not tasks[person] or random.random() < 0.12:
                    tasks[person] = self._task(bots)
                post(person, tasks[person].pop(0))
        return Log(id="made-up", messages=(*entries, *late))

    def _typed(self, text: str, *, request: bool = False) -> str:
        return self._random.choice([text, *variants(text, request=request)])

    def _answer(self, question: str) -> str:
        random = self._random
        kinds = [answers for kind in (self._replies, self._made_up) if (answers := kind.get(question))]
        text = self._typed(random.choice(random.choice(kinds)))
        return mistyped(text) if random.random() < 0.1 else text

    def _request(self, skill: Skill) -> str:
        if skill.asks and self._random.random() < (0.2 if skill.source == WRITTEN else 0.05):
            return self._random.choice(skill.asks)
        text = self._random.choice(skill.requests)
        return self._typed(text, request=True) if skill.source == WRITTEN else text

    def _mention(self, bots: dict[str, Skill]) -> str | None:
        bot = self._random.choice(list(bots.values()))
        if bot.remarks and (not bot.mentions or self._random.random() < 0.6):
            return self._typed(self._random.choice(bot.remarks))
        return self._random.choice(bot.mentions) if bot.mentions else None

    def _talk(self, bots: dict[str, Skill]) -> list[str]:
        random, draw = self._random, self._random.random()
        if draw < 0.35 and (mention := self._mention(bots)):
            return [mention]
        if draw < 0.45:
            return [random.choice(self._strangers)]
        exchange = random.choice(self._chat)
        return [
            *map(self._typed, exchange[0 if random.random() < 0.85 else random.randrange(len(exchange)) :])
        ]

    def _uncovered(self, lineup: Lineup) -> str | None:
        return self._request(self._random.choice(lineup.others)) if lineup.others else None

    def _task(self, bots: dict[str, Skill]) -> list[Say]:
        random = self._random
        bot, other = random.choice(list(bots.values())), random.choice(list(bots.values()))
        request = random.choice(bot.requests)
        if bot.family == "host":
            return [Say(self._typed(request), bot.key, "Glad to help.")]
        if bot.dialogues and random.random() < 0.25:
            lines = random.choice(bot.dialogues)
            return [Say(self._typed(a), bot.key, b) for a, b in zip(lines[::2], lines[1::2], strict=True)]
        text = self._request(bot)
        if bot.source == WRITTEN and other.family != "host" and random.random() < 0.02:
            text = f"{request.rstrip('.?')} and {random.choice(other.requests)}"
        says = []
        while random.random() < 0.4:
            question = random.choice(self._questions)
            says.append(Say(text, bot.key, question))
            text = self._answer(question)
        result = random.choice(RESULTS)
        says.append(Say(text, bot.key, result))
        if random.random() < 0.2:
            # A second line on the same subject, as a person types when adding to their request.
            says.append(replace(says[-1], text=self._request(bot)))
        if random.random() < 0.45:
            text = random.choice(self._replies[result])
            host = next((key for key in bots if bots[key].family == "host"), bot.key)
            says.append(Say(self._typed(text), host if is_closing(text) else bot.key, "All right."))
        return says


def is_closing(text: str) -> bool:
    said = wording(text)
    closes = re.search(
        r"\b(thanks?|thx|cheers|bye|goodbye|that'?s (all|it)|nothing else|all good)\b", text, re.I
    )
    return (
        bool(closes)
        and len(said.stems) <= 2
        and "?" not in said.words
        and not {"also", "yes"} & {*said.words}
    )


def _could_be_for_a_bot(line: str, bots: dict[str, Skill], holds_floor: bool) -> bool:
    """Such lines have no right answer, so they are not taught as talk."""
    said = wording(line)
    words = [word for word in said.words if word not in ".,!"]
    token = not said.stems or not YES_OR_NO.isdisjoint(words) or is_closing(line)
    if holds_floor and token and len(words) <= 3 and not _LAUGHTER.search(line):
        return True
    hosted = any(bot.family == "host" for bot in bots.values())
    return hosted and len(words) <= 2 and not {"hi", "hello", "hey", "bye", "thanks"}.isdisjoint(words)
