"""Makes up rosters from skills, and channels in which people use them and talk among themselves."""

import re
from dataclasses import dataclass, replace
from random import Random

from benchmarks.cold.material import Skill, rows
from orchestrator.lab.logs import Entry, Log
from orchestrator.predict.wording import YES_OR_NO, wording
from orchestrator.turns.roster import Profile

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
    def __init__(self, skills: list[Skill], chat: list[list[str]], strangers: list[str], seed: int) -> None:
        """`strangers` are lines of talk from a corpus."""
        self._skills, self._chat, self._strangers = skills, chat, strangers
        self._replies = {row[0]: row[1:] for row in rows("replies.txt")}
        self._questions = [said for said in self._replies if said not in RESULTS]
        self._random = Random(seed)

    def roster(self) -> tuple[list[Profile], dict[str, Skill]]:
        """The profiles, and for each bot what may be asked of it, which leaves out its examples."""
        random = self._random
        size = random.choice((1, 2, 2, 3, 3, 4, 4, 5, 6, 6, 8, 12, 20))
        breadth = random.choice((1, 1, 1, 1, 2, 4)) if size <= 8 else 1
        usual = random.choice((0, 1, 2, 3, 4, 5, 5, 6, 8, 10, 10, 10))
        pool = [skill for skill in self._skills if skill.family != "host"]
        if breadth > 1:  # or two broad bots would often share a family, and either be right
            pool = list({skill.family: skill for skill in random.sample(pool, len(pool))}.values())
        pool = random.sample(pool, min(len(pool), size * breadth))
        groups = [pool[start::size] for start in range(min(size, len(pool)))]
        if random.random() < 0.15:
            groups += [[skill] for skill in self._skills if skill.family == "host"][:1]
        profiles, bots = [], {}
        for number, group in enumerate(groups):
            count = usual if random.random() < 0.85 else random.randint(0, 10)
            requests = [request for skill in group for request in skill.requests]
            random.shuffle(requests)
            count = min(count + (count if len(group) > 2 else 0) // 2, len(requests) - 3)
            key = group[0].key if random.random() < 0.75 else f"{random.choice(('max', 'echo'))}{number}"
            description = " ".join(skill.description for skill in group)
            profiles.append(Profile(key, description, tuple(requests[:count])))
            bots[key] = Skill(
                key,
                " ".join(skill.family for skill in group),
                description,
                requests[count:],
                [remark for skill in group for remark in skill.remarks],
                [dialogue for skill in group for dialogue in skill.dialogues],
            )
        return profiles, bots

    def channel(self, bots: dict[str, Skill]) -> Log:
        random = self._random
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
                        post(speaker, Say(self._typed(line)))
            elif random.random() < (0.025 if tasks[person] else 0.13):
                if uncovered := self._uncovered(bots):
                    post(person, Say(uncovered))
            else:
                if not tasks[person] or random.random() < 0.12:
                    tasks[person] = self._task(bots)
                post(person, tasks[person].pop(0))
        return Log(id="made-up", messages=(*entries, *late))

    def _typed(self, text: str, *, request: bool = False) -> str:
        return self._random.choice([text, *variants(text, request=request)])

    def _talk(self, bots: dict[str, Skill]) -> list[str]:
        random, draw = self._random, self._random.random()
        remarks = [remark for bot in bots.values() for remark in bot.remarks]
        if draw < 0.2 and remarks:
            return [random.choice(remarks)]
        if draw < 0.35 and self._strangers:
            return [random.choice(self._strangers)]
        exchange = random.choice(self._chat)
        return exchange[0 if random.random() < 0.85 else random.randrange(len(exchange)) :]

    def _uncovered(self, bots: dict[str, Skill]) -> str | None:
        taken = {family for bot in bots.values() for family in bot.family.split()} | {"host"}
        others = [skill for skill in self._skills if skill.family not in taken]
        if not others:
            return None
        return self._typed(self._random.choice(self._random.choice(others).requests), request=True)

    def _task(self, bots: dict[str, Skill]) -> list[Say]:
        random = self._random
        bot, other = random.choice(list(bots.values())), random.choice(list(bots.values()))
        request = random.choice(bot.requests)
        if bot.family == "host":
            return [Say(self._typed(request), bot.key, "Glad to help.")]
        if bot.dialogues and random.random() < 0.25:
            lines = random.choice(bot.dialogues)
            return [Say(self._typed(a), bot.key, b) for a, b in zip(lines[::2], lines[1::2], strict=True)]
        text = self._typed(request, request=True)
        if other.family != "host" and random.random() < 0.02:
            text = f"{request.rstrip('.?')} and {random.choice(other.requests)}"
        says = []
        while random.random() < 0.3:
            question = random.choice(self._questions)
            says.append(Say(text, bot.key, question))
            text = self._typed(random.choice(self._replies[question]))
        result = random.choice(RESULTS)
        says.append(Say(text, bot.key, result))
        if random.random() < 0.2:
            # A second line on the same subject, as a person types when adding to their request.
            says.append(replace(says[-1], text=self._typed(random.choice(bot.requests))))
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
        and "?" not in said.shape
        and not {"also", "yes"} & {*said.shape}
    )


def _could_be_for_a_bot(line: str, bots: dict[str, Skill], holds_floor: bool) -> bool:
    """Such lines have no right answer, so they are not taught as talk."""
    said = wording(line)
    shape = said.shape
    token = not said.stems or not YES_OR_NO.isdisjoint(shape) or is_closing(line)
    if holds_floor and token and len(shape) <= 3 and not _LAUGHTER.search(line):
        return True
    hosted = any(bot.family == "host" for bot in bots.values())
    return hosted and len(shape) <= 2 and not {"hi", "hello", "hey", "bye", "thanks"}.isdisjoint(shape)
