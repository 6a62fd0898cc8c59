"""Every cause for which a person's message can go unanswered, with how often it held and what changes it."""

from collections import Counter
from collections.abc import Iterator

from orchestrator.hub.hub import Hub
from orchestrator.store.dashboard import silences
from orchestrator.store.dashboard.silences import Kind
from orchestrator.store.reporting import Stats
from orchestrator.turns.gate import Refusal
from orchestrator.turns.rules import RuleFile
from orchestrator.web.endpoints import Json

_KNOWN: dict[tuple[Kind, str], tuple[str, str]] = {
    ("rule", "mentions"): ("The channel is in mentions mode", "/floor mode"),
    ("shadow", ""): ("The channel is in shadow mode", "/floor mode"),
    ("unavailable", Refusal.PAUSED): ("The channel is paused", "/floor resume"),
    ("unavailable", Refusal.MUTED): ("The bot is muted", "/floor unmute"),
    ("rule", "disabled"): ("The channel had just been disabled", "/floor enable"),
    ("rule", "ignored"): ("The channel ignores such messages", "ignore_prefixes, ignore_patterns"),
    ("rule", "threshold"): ("It is below the channel's threshold", "/floor threshold"),
    ("rule", "bot-threshold"): ("It is below the bot's own threshold", "threshold"),
    ("rule", "addressed-only"): ("The bot answers only when addressed", "addressed_only"),
    ("rule", "counter-example"): ("It is like one of the bot's counter-examples", "counter_examples"),
    ("rule", "ask-first"): ("The person was asked first", "ask_first"),
    ("rule", "second-opinion"): ("The second opinion was silence", "[second_opinion]"),
    ("rule", "stepped-back"): ("A colleague is helping in the thread", "step_back"),
    ("rule", "quiet"): ("The person has asked for a human being", ""),
    ("rule", "cool-down"): ("The person's probes are in a cool-down", "[probes]"),
    ("rule", "stop"): ("The message stopped a turn", ""),
    ("rule", "no-text"): ("The message has no text", ""),
    ("rule", "too-old"): ("It was too old when the hub reached it", "catch_up_seconds"),
    ("rule", "flood"): ("Too many messages were waiting", ""),
    ("rule", "given-up"): ("The hub gave up on it", ""),
    ("rule", "no-rule"): ("No transition matched", ""),
    ("outcome", "declined"): ("The bot declined", ""),
    ("outcome", "failed"): ("The bot failed", ""),
    ("outcome", "stopped"): ("The bot was stopped", ""),
    ("unposted", "refused"): ("The gate refused a reply", ""),
    ("unposted", "failed"): ("The platform did not take a reply", ""),
    ("unposted", "unknown"): ("A reply may not have been posted", ""),
}
"""Each with its words, and the command or setting behind it."""


async def causes(hub: Hub, rules: RuleFile, stats: Stats, since: float) -> list[Json]:
    """The commonest first. `stats` cover the same time."""
    counts = await _counts(hub, stats, since)
    known = dict(_silent_transitions(rules)) | _KNOWN
    for kind, value in counts.keys() - known.keys():
        words = f"The rule “{value}”" if kind == "rule" else f"The bot could not be asked: {value}"
        known[kind, value] = words, ""
    found: list[Json] = [
        {"cause": kind, "value": value, "words": words, "setting": setting, "count": counts[kind, value]}
        for (kind, value), (words, setting) in known.items()
    ]
    for each in found:
        each["at_least"] = (
            each["cause"] in ("shadow", "unavailable") and each["count"] >= silences.MAX_COUNTED
        )
    return sorted(found, key=lambda each: -each["count"])


async def _counts(hub: Hub, stats: Stats, since: float) -> Counter[tuple[Kind, str]]:
    counts = Counter[tuple[Kind, str]]()
    counts.update({("rule", rule): total for rule, total in stats.by_detail("decision", "").items()})
    counts["rule", "ask-first"] = stats.by_detail("decision")["ask-first"]
    turns, unposted = stats.by_detail("turn"), stats.by_detail("unposted")
    counts.update({key: turns[key[1]] for key in _KNOWN if key[0] == "outcome"})
    counts.update({("unposted", status): total for status, total in unposted.items()})
    for reason, total in (await silences.unavailable(hub.store, since)).items():
        counts["unavailable", reason] = total
    counts["shadow", ""] = await silences.in_shadow(hub.store, since)
    return counts


def _silent_transitions(rules: RuleFile) -> Iterator[tuple[tuple[Kind, str], tuple[str, str]]]:
    """Those that a person's message can fire, and that let no bot speak."""
    for rule in rules.transitions:
        silent = all(rules.norms[name].mode == "prohibition" for name in rule.activate)
        if silent and rule.when.sender != ("bot",):
            words = rule.reason or f"the rule “{rule.name}”"
            yield ("rule", rule.name), (words[0].upper() + words[1:], "")
