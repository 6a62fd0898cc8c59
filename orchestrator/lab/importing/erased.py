"""Finds what an import must leave out: what was deleted, forgotten or is past retention, and its answers."""

from collections.abc import Mapping, Sequence
from math import inf

from orchestrator.lab.importing.attribution import CALLED_SECONDS, PROMPT_SECONDS, History
from orchestrator.lab.logs import Log
from orchestrator.store import archive
from orchestrator.store.archive import IMPORTED, REAL_TIME
from orchestrator.store.store import Store
from orchestrator.turns.addressing import Addresser
from orchestrator.turns.messages import Message


class Erased:
    def __init__(
        self, store: Store, forgotten: Mapping[str, float], kept_since: float, addresser: Addresser
    ) -> None:
        self._store, self._kept_since, self._addresser = store, kept_since, addresser
        self._forgotten: dict[tuple[str, str], dict[str, float]] = {}
        """By platform and person, when they asked in each workspace."""
        for key, at in forgotten.items():
            platform, workspace, person = key.split("/", 2)
            self._forgotten.setdefault((platform, person), {})[workspace] = at

    def is_expired(self, at: float | None) -> bool:
        return at is not None and REAL_TIME < at < self._kept_since

    async def in_history(self, history: History, linked: Sequence[Message]) -> set[str]:
        """The ids to leave out. `linked` is the history in order, with whom each bot is taken to answer."""
        if not linked:
            return set()
        ids = {name for each in linked for name in (each.id, each.reply_to, each.place.thread) if name}
        gone = await archive.deleted_ids(self._store, linked[0].place, sorted(ids))
        explicit = {each.id for each in history.messages if each.reply_to}
        by_id = {each.id: each for each in linked}
        unanswered: dict[str, Message] = {}  # by thread, the last message that was left out
        for message in linked:
            thread = message.place.thread
            if message.author.role == "person":
                if (
                    message.id in gone
                    or self.is_expired(message.at)
                    or self._forgot(message, message.author.id)
                ):
                    gone.add(message.id)
                    unanswered[thread] = message
                continue
            asked = unanswered.get(thread)
            if asked and message.reply_to == asked.id:
                del unanswered[thread]
            guessed = message.id not in explicit
            if (
                self.is_expired(message.at)
                or (message.reply_to or thread) in gone
                or any(self._forgot(message, person) for person in message.people)
                or (guessed and asked and self._may_answer(message, asked, by_id.get(message.reply_to or "")))
            ):
                gone.add(message.id)
        return gone

    async def in_logs(self, logs: Sequence[Log], logged: set[float | None]) -> list[set[int]]:
        """The indexes to leave out of each. A log has no ids, so a message is known by its exact time.

        `logged` are the times of those of their people's messages that the database holds.
        """
        times = [entry.at for log in logs for entry in log.messages if entry.at and entry.at > REAL_TIME]
        deleted, found = await archive.deleted_at_times(self._store, times), []
        for log in logs:
            forgotten_at, answered, gone = await self._last_forgotten(log), log.answered(), set[int]()
            for index, entry in enumerate(log.messages):
                # A name does not say whose it is, but what the hub exported and now lacks was erased.
                lacking = (
                    entry.role == "user" and entry.at not in logged and (entry.at or inf) <= forgotten_at
                )
                if lacking or entry.at in deleted or self.is_expired(entry.at) or answered.get(index) in gone:
                    gone.add(index)
            found.append(gone)
        return found

    async def _last_forgotten(self, log: Log) -> float:
        """For a hub's own export, whose id is a message's key: the last `forget-me` in that workspace."""
        platform, _, rest = str(log.id).partition("/")
        live = platform.removeprefix(IMPORTED)
        asked = [
            each for (name, _), times in self._forgotten.items() if name == live for each in times.items()
        ]
        if not asked:
            return -inf
        known = await self._store.workspace_of(platform, rest.partition("/")[0])
        return max((at for workspace, at in asked if known in (None, workspace)), default=-inf)

    def _forgot(self, message: Message, person: str) -> bool:
        place = message.place
        platform = place.platform.removeprefix(IMPORTED)
        # Only a Discord server's export is sure to name the workspace as the hub knows it.
        sure = platform == "discord" and place.workspace not in ("", "0")
        return any(
            (message.at or 0) <= at and (workspace == place.workspace or not sure)
            for workspace, at in self._forgotten.get((platform, person), {}).items()
        )

    def _may_answer(self, post: Message, erased: Message, presumed: Message | None) -> bool:
        """Whom a post answers is a guess here, so in doubt it is left out."""
        waited = (post.at or 0) - (erased.at or 0)
        if post.author.id in self._addresser.parse(erased.text).bots:
            return waited <= CALLED_SECONDS
        called = presumed and post.author.id in self._addresser.parse(presumed.text).bots
        return waited <= PROMPT_SECONDS and not called
