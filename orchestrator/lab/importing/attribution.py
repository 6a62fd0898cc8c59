"""Works out whom each bot answered in a chat history, where often nothing says so.

An unanswered message is never taken for a silence here: the bots may have heard only mentions.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bots.turn import MAX_CHARACTERS
from orchestrator.lab.importing.files import File
from orchestrator.runtime.errors import OperatorError
from orchestrator.store.archive import Label
from orchestrator.turns.addressing import Addresser
from orchestrator.turns.conversation import LINES, elapsed
from orchestrator.turns.messages import Message

MAX_MESSAGES = 10_000_000
"""In one history, which is held in memory to be linked."""
PROMPT_SECONDS = 120
"""A bot's post this soon after a message is taken for its answer."""
CALLED_SECONDS = 900
"""The same, if one of the two names the other."""
_LISTENING_SHARE = 0.2


@dataclass(slots=True)
class History:
    """A channel with its threads, or a part of one."""

    shown: str
    messages: list[Message] = field(default_factory=list)
    to_strangers: set[str] = field(default_factory=set)
    """The ids of messages that mention a bot which is not mapped."""
    routed: set[str] = field(default_factory=set)
    """The ids of posts that a Floorkeeper made, on its own guess for all we know."""

    def add(self, message: Message) -> None:
        if len(self.messages) == MAX_MESSAGES:
            raise OperatorError(
                f"{self.shown} is over the limit of {MAX_MESSAGES:,} messages. "
                "Export a shorter range of dates."
            )
        if len(message.text) > MAX_CHARACTERS:
            message = message.with_text(message.text[:MAX_CHARACTERS])
        if message.text:
            self.messages.append(message)


@dataclass(frozen=True, slots=True)
class Chat:
    """A history that has not been read yet, since it may have to be left out."""

    private: bool
    files: Sequence[File]
    read: Callable[[], History]
    name: str = ""
    """The channel's, if the export gives it."""


def link(
    history: History, addresser: Addresser, *, mentions_only: bool
) -> tuple[list[Message], dict[str, Label]]:
    """The messages with `reply_to` set on answers, and the labels that mentions and replies do not give."""
    messages = {each.id: each for each in sorted(history.messages, key=lambda each: each.at or 0)}
    named = {each.id: addresser.parse(each.text).bots for each in messages.values() if _by_person(each)}
    recent: defaultdict[str, deque[Message]] = defaultdict(lambda: deque(maxlen=LINES))
    answers: dict[str, Message] = {}
    adjacent: set[str] = set()
    for message in list(messages.values()):
        thread = message.place.thread
        earlier = recent[thread]
        if not earlier and thread != message.id and thread in messages:
            earlier.append(messages[thread])
        if _by_person(message):
            if (parent := messages.get(message.reply_to or "")) and not _by_person(parent):
                named[message.id] += (parent.author.id,)
        elif not message.reply_to:
            waiting = [old for old in earlier if _by_person(old) and old.id not in answers]
            asked = _caller(message, waiting, named)
            if not asked and (asked := _just_before(message, earlier, named)) and not thread:
                adjacent.add(message.id)
            message = messages[message.id] = replace(message, reply_to=asked)
        if not _by_person(message) and message.reply_to in named:
            answers.setdefault(message.reply_to, message)
        earlier.append(message)

    # A bot that seldom follows a message without being named was not listening: that was chance.
    total = Counter(answer.author.id for answer in answers.values())
    unnamed = Counter(answer.author.id for asked, answer in answers.items() if not named[asked])
    labels = dict.fromkeys(history.to_strangers, Label(None, confirmed=False))
    for asked, answer in answers.items():
        bot = answer.author.id
        by_chance = answer.id in adjacent and unnamed[bot] < _LISTENING_SHARE * total[bot]
        if answer.author.role == "app" and not named[asked]:
            labels[asked] = Label(None, confirmed=False)
        elif not (named[asked] or by_chance or mentions_only or answer.id in history.routed):
            labels.setdefault(asked, Label(bot, confirmed=True))
    return list(messages.values()), labels


def _by_person(message: Message) -> bool:
    return message.author.role == "person"


def _caller(post: Message, waiting: list[Message], named: dict[str, tuple[str, ...]]) -> str | None:
    """The latest message of a person whom the post mentions, or else the oldest that calls this bot."""
    waiting = [old for old in waiting if elapsed(old.at, post.at) <= CALLED_SECONDS]
    calling = [old for old in waiting if post.author.id in named[old.id]]
    mentioned = [old for old in (*waiting, *calling) if old.author.id in post.people]
    return mentioned[-1].id if mentioned else calling[0].id if calling else None


def _just_before(post: Message, earlier: deque[Message], named: dict[str, tuple[str, ...]]) -> str | None:
    if not earlier:  # a Discord thread's first message is in its channel's file
        return post.place.thread if post.place.thread not in ("", post.id) else None
    last = earlier[-1]
    if elapsed(last.at, post.at) > (CALLED_SECONDS if post.place.thread else PROMPT_SECONDS):
        return None
    if not _by_person(last):
        return last.reply_to if last.author.id == post.author.id else None
    return None if named[last.id] or last.people else last.id
