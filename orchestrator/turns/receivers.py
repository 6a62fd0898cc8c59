"""Whom a message is said to, from its words and from what the platform says of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from orchestrator.turns.addressing import Addresser, without_mentions
from orchestrator.turns.messages import HUB, Author, Line, Message
from orchestrator.turns.roster import Profile


@dataclass(frozen=True, slots=True)
class Receivers:
    text: str
    """The message without the bots' names."""
    bots: tuple[str, ...]
    colleague: bool
    wanted: bool
    """A bot is certainly wanted, whether or not it says which."""
    in_passing: bool
    command: bool

    @property
    def open_to_bots(self) -> bool:
        return self.wanted or not self.colleague


class ReceiverFinder:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._bots = {profile.key for profile in profiles}
        self._accounts = {account: profile.key for profile in profiles for account in profile.accounts}
        self._addresser = Addresser(profiles)

    def find(self, said: Message | Line, colleagues: Collection[str], replied_to: Author | None) -> Receivers:
        named = self._addresser.parse(said.text, colleagues)
        by_account = [self._accounts[who] for who in said.people if who in self._accounts]
        bots = tuple(dict.fromkeys([*named.bots, *by_account]))
        colleague = (named.colleague and not by_account) or len(said.people) > len(by_account)
        wanted = said.to_hub or (isinstance(said, Message) and said.place.direct)
        if replied_to and replied_to.role == "bot":
            wanted |= replied_to.id == HUB and not colleague
            # Replying to a bot's post while naming someone else is showing it to them.
            if replied_to.id in self._bots and not bots and not colleague:
                bots = (replied_to.id,)
        elif replied_to and replied_to.id != said.author.id:
            colleague = True
        text = named.text if named.bots else without_mentions(named.text, len(by_account))
        return Receivers(text, bots, colleague, wanted or bool(bots), named.in_passing, named.command)
