"""Turns Discord's `<@id>` markup into words, and says whom the writer really mentioned."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

_MARKUP = r"<(?P<kind>@[!&]?|#)(?P<id>\d+)>(?P<gap>[,:]? ?)|<a?(?P<emoji>:\w+:)\d+>|@(?P<all>everyone|here)\b"
_SHOWN_ONLY = r"(?P<shown>```(?s:.+?)```|``.+?``|`[^`]+`|^ *> .*$)"
_ANY = re.compile(f"{_SHOWN_ONLY}|{_MARKUP}", re.MULTILINE)
_INSIDE = re.compile(_MARKUP)
_CODE_OR_LONG_QUOTE = re.compile(r"```.+?```|^ *>>> (?P<quoted>.*)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class Words:
    text: str
    mentioned: tuple[str, ...]
    """Ids of people and roles, or "everyone" or "here". Never from a quote or from code."""
    to_hub: bool


def read_words(content: str, names: Mapping[str, str], hub_ids: Collection[str]) -> Words:
    mentioned: list[str] = []

    def spell(match: re.Match[str]) -> str:
        if match["id"]:
            return f"{match['kind'][0]}{names.get(match['id'], 'unknown')}{match['gap']}"
        return match["emoji"] or match[0]

    def replace(match: re.Match[str]) -> str:
        if match["shown"]:
            return _INSIDE.sub(spell, match[0])
        if match["kind"] != "#" and (target := match["id"] or match["all"]):
            mentioned.append(target)
            if target in hub_ids:
                return ""
        return spell(match)

    text = _ANY.sub(replace, _CODE_OR_LONG_QUOTE.sub(_quote_each_line, content))
    others = tuple(target for target in mentioned if target not in hub_ids)
    return Words(text.strip(), others, to_hub=len(others) < len(mentioned))


def _quote_each_line(match: re.Match[str]) -> str:
    """Discord's `>>>` quotes the rest of the message, which in Markdown takes a `>` on every line."""
    if match["quoted"] is None:
        return match[0]
    return "\n".join(f"> {line}" for line in match["quoted"].split("\n"))
