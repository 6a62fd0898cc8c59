"""The checks that span the config's tables."""

from collections.abc import Sequence

from bots import Interjection
from orchestrator.config.config import Config
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import suggest
from orchestrator.turns.addressing import normal
from orchestrator.turns.built_ins import is_built_in
from orchestrator.turns.messages import HUB
from orchestrator.turns.probes import BUILT_IN_KINDS
from orchestrator.turns.rules import GROUPS

RESERVED = (HUB, *GROUPS)

_NOT_FOR_SELF_HOSTED = {
    "ask_first": "a self-hosted bot cannot be given a request later. Use addressed_only or threshold",
    **dict.fromkeys(
        ("private", "needs_approval", "pings"), "the hub cannot enforce this on a bot that posts for itself"
    ),
}


class Fault(Exception):
    """Holds the place in the file, then the cause."""


def check(config: Config) -> None:
    _check_names(config)
    _check_restraints(config)
    _check_probes(config)
    _check_self_hosted(config)
    for profile in config.profiles:
        _check_interjections(profile.interjections, list(config.members))


def check_runnable(config: Config) -> None:
    for key, member in config.members.items():
        if member.settings.kind is None and member.code is None:
            raise OperatorError(
                f"The bot {key} has no kind, so it cannot run. Give it one (see docs/how-to/connectors.md), "
                "or use it only in replay, train and evaluate."
            )


def _check_interjections(interjections: Sequence[Interjection], bots: list[str]) -> None:
    for each in interjections:
        place, actions = (
            ("interjections", each.name),
            (each.reply or each.branches, each.handler, each.hand_to),
        )
        if sum(map(bool, actions)) != 1 and not is_built_in(each):
            raise Fault(place, "give it one of reply, handler, hand_to and branches")
        if each.hand_to and each.hand_to not in bots:
            raise Fault(place, f"there is no bot {each.hand_to!r} to hand to. {suggest(each.hand_to, bots)}")
        _check_interjections(each.branches, bots)


def _check_names(config: Config) -> None:
    if (fallback := config.hub.fallback) and fallback not in config.members:
        raise Fault(
            ("hub", "fallback"), f"there is no bot {fallback!r}. {suggest(fallback, [*config.members])}"
        )
    owners: dict[str, str] = {}
    for profile in config.profiles:
        for name in profile.names:
            if (owner := owners.setdefault(normal(name), profile.key)) != profile.key:
                raise Fault(("bots", profile.key), f"{owner} is also called {name!r}. Rename one of them")
        for role in profile.roles:
            if role in RESERVED or role in config.members or role.startswith("$"):
                raise Fault(("bots", profile.key, "roles"), f"{role!r} already has a meaning in rules")


def _check_restraints(config: Config) -> None:
    owners: dict[str, str] = {}
    for bot in config.profiles:
        place, prefix = ("bots", bot.key), normal(bot.prefix)
        if prefix and (owner := owners.setdefault(prefix, bot.key)) != bot.key:
            raise Fault((*place, "prefix"), f"{owner} has the same prefix. Change one of them")
        if prefix.split()[:1] == ["/floor"]:
            raise Fault((*place, "prefix"), "/floor is the hub's own command. Choose another")
        if bot.addressed_only and bot.key == config.hub.fallback:
            cause = "the fallback bot gets messages that do not address it. Remove this, or name another"
            raise Fault((*place, "addressed_only"), cause)
        if bot.addressed_only and (bot.ask_first or bot.threshold):
            cause = "such a bot is never predicted, so ask_first and threshold would do nothing. Keep one"
            raise Fault((*place, "addressed_only"), cause)
        examples = set(map(normal, bot.examples))
        for number, text in enumerate(bot.counter_examples):
            if normal(text) in examples:
                raise Fault((*place, "counter_examples", number), "it is also an example. Remove one")


def _check_self_hosted(config: Config) -> None:
    for key, member in config.members.items():
        if member.self_hosted != bool(member.profile.accounts):
            cause = 'kind = "floor" goes with the bot\'s user ids, such as accounts = ["U012AB3CD"]'
            raise Fault(("bots", key), cause)
        for setting, cause in _NOT_FOR_SELF_HOSTED.items():
            if member.self_hosted and getattr(member.settings, setting):
                raise Fault(("bots", key, setting), cause)


def _check_probes(config: Config) -> None:
    for name, kind in config.probes.kinds.items():
        if name not in BUILT_IN_KINDS and not kind.examples:
            raise Fault(("probes", "kinds", name), "a new kind needs a few examples")
    kinds = list(dict.fromkeys([*BUILT_IN_KINDS, *config.probes.kinds]))
    ladders = {("bots", key, "probes"): member.ladder for key, member in config.members.items()}
    all_levels = {level for ladder in (config.probes, *ladders.values()) for level in ladder.levels}
    for place, ladder in [(("probes",), config.probes), *ladders.items()]:
        levels = sorted(all_levels) if ladder is config.probes else list(ladder.levels)
        for name, wordings in ladder.replies.items():
            by_kind = isinstance(wordings, dict)
            if by_kind and name not in kinds:
                raise Fault((*place, "replies"), f"there is no kind {name!r}. {suggest(name, kinds)}")
            for level in wordings if by_kind else [name]:
                if level not in levels:
                    raise Fault((*place, "replies"), f"there is no level {level!r}. {suggest(level, levels)}")
