"""What the database knows of each message beyond its words, and a replay needs to decide as the hub did."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Self

from bots.turn import closing_question
from orchestrator.config.config import Config
from orchestrator.lab.logs import Notice
from orchestrator.store import evidence
from orchestrator.store.evidence import Logged
from orchestrator.store.records import message_from
from orchestrator.store.store import Store
from orchestrator.turns.messages import HUB, LOCAL
from orchestrator.turns.probes import COOL_DOWN
from orchestrator.turns.stopping import STOPPED

_UNSEEN = "someone"
"""Stands for a person or group who is mentioned and never speaks."""


class Circumstances:
    def __init__(
        self, rows: Sequence[Logged], speakers: Mapping[tuple[str, str], str], config: Config
    ) -> None:
        self._speakers, self._config = speakers, config
        self._posts: defaultdict[str, list[Logged]] = defaultdict(list)
        for row in rows:
            if row.role == "bot":
                self._posts[row.reply_to].append(row)
        self._found: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.rows = self._as_decided(rows)

    @classmethod
    async def of(
        cls,
        store: Store,
        rows: Sequence[Logged],
        before: Sequence[Logged],
        speakers: Mapping[tuple[str, str], str],
        config: Config,
    ) -> Self:
        """`rows` are in order of time, and `before` is the conversation that they carry on."""
        self = cls(rows, speakers, config)
        if any(row.conversation for row in rows):
            roots = [row for row in (*before, *rows) if not row.thread and not rows[-1].thread]
            self._note_turns()
            self._note_breaks(before, await evidence.carried_on(store, roots))
        return self

    def details(self, row: Logged, *, reply_is_logged: bool) -> dict[str, Any]:
        """Fields of its `Details`."""
        if row.role != "person":
            return self._found[row.id] | {"probe_level": row.level, "late": bool(row.late)}
        accounts, outside = self._config.keys_by_account, row.parent_role and not reply_is_logged
        notices = [post for post in self._posts[row.id] if post.author_id == HUB and post.text]
        return self._found[row.id] | {
            "to_hub": row.to_hub or row.direct,
            "mentioned": [
                accounts.get(who) or self._speakers.get(("person", who), _UNSEEN) for who in row.people
            ],
            "reply_to_speaker": self._speakers[row.parent_role, row.parent_author] if outside else None,
            "chosen": row.chosen,
            "quotes": [(each.author, each.text) for each in message_from(row).content.quotes]
            if row.extras
            else [],
            "stops": row.rule == STOPPED.rule,
            "cooling": row.rule == COOL_DOWN if row.probe else None,
            "opens_thread": self._opens_thread(row),
            "notices": [Notice(text=post.text, at=post.at) for post in notices],
        }

    def _opens_thread(self, row: Logged) -> bool:
        if row.thread or not row.conversation or row.id.startswith(LOCAL):
            return False
        if posts := self._posts[row.id]:
            return bool(posts[0].thread)
        return bool((settings := self._config.channels.get(row.channel)) and settings.threads)

    def _as_decided(self, rows: Sequence[Logged]) -> list[Logged]:
        """A message that waited for the answer to an earlier one goes after that answer."""
        places: dict[str, tuple[int, int]] = {row.id: (index, 0) for index, row in enumerate(rows)}
        ahead: defaultdict[str, list[Logged]] = defaultdict(list)  # by person: their messages, and answers
        for index, row in enumerate(rows):
            if not row.conversation:
                continue
            later = [each for each in ahead[row.author_id] if places[each.id][0] > index]
            if seen := [places[each.id][0] for each in later if each.at <= row.decided_at]:
                places[row.id], self._found[row.id]["waited"] = (max(seen), index), True
            ahead[row.author_id] = [*later, row, *self._posts[row.id]]
        return sorted(rows, key=lambda row: places[row.id])

    def _note_turns(self) -> None:
        began: dict[str, float] = {}  # each person's latest turn
        for row in self.rows:
            if not row.conversation:
                continue
            if own := row.turns:
                began[row.author_id] = own[0].started_at
            elif row.decided_at <= began.get(row.author_id, 0):
                self._found[row.id]["joined"] = True
            if any(turn.outcome != "answered" or not self._said(row, turn.bot) for turn in own):
                self._found[row.id]["outcomes"] = [(turn.bot, turn.outcome) for turn in own]
            for turn in own:
                said = self._said(row, turn.bot)
                if said and turn.question not in (None, closing_question(said[-1].text)):
                    self._found[said[-1].id]["waits_for"] = turn.question

    def _said(self, row: Logged, bot: str) -> list[Logged]:
        return [post for post in self._posts[row.id] if post.author_id == bot and not post.late]

    def _note_breaks(self, before: Sequence[Logged], in_threads: Sequence[Sequence[Any]]) -> None:
        """What happened to a person's conversation between two of their messages."""
        previous = {(row.thread, row.author_id): row for row in before if row.conversation}
        for row in self.rows:
            if not row.conversation or self._opens_thread(row):
                continue
            last, previous[row.thread, row.author_id] = previous.get((row.thread, row.author_id)), row
            if last is None or last.at >= row.at:
                continue
            self._found[row.id]["afresh"] = last.conversation != row.conversation
            for conversation, bot, at in in_threads:
                if conversation == row.conversation and last.decided_at < at < row.decided_at:
                    self._found[row.id]["answered_in_thread"] = bot
