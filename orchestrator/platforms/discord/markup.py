"""Turns Discord's `<@id>` and `<t:…>` markup into words, and says whom the writer really mentioned."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta

from orchestrator.platforms.markup import ParsedText

_MARKUP = r"<(?P<kind>@[!&]?|#)(?P<id>\d+)>(?P<gap>[,:]? ?)|<a?(?P<emoji>:\w+:)\d+>|@(?P<all>everyone|here)\b"
_CODE = r"```(?s:.+?)```|``.+?``|`[^`]+`"
_SHOWN_ONLY = f"(?P<shown>{_CODE}|^ *> .*$)"
_ANY = re.compile(f"{_SHOWN_ONLY}|{_MARKUP}", re.MULTILINE)
_INSIDE = re.compile(_MARKUP)
_CODE_OR_LONG_QUOTE = re.compile(r"```.+?```|^ *>>> (?P<quoted>.*)", re.MULTILINE | re.DOTALL)
_SYMBOL = re.compile(
    rf"{_CODE}|<t:(?P<seconds>-?\d{{1,17}})(?::(?P<style>[tTdDfFsSR]))?>|<(?P<command>/[^<>:\n]{{1,100}}):\d+>"
    r"|<id:(?P<page>[a-z-]+)(?::\d+)?>|<(?P<thing>@\$|sound:\d+:)\d+>|<(?P<phone>\+\d[\d ()-]{3,30})>"
)
"""What names nobody. Inside code Discord shows it as it was typed."""
_PAGES = {
    "customize": "Channels & Roles",
    "browse": "Browse Channels",
    "guide": "Server Guide",
    "home": "Server Guide",
}


def read_words(content: str, names: Mapping[str, str], hub_ids: Collection[str]) -> ParsedText:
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

    text = _ANY.sub(replace, _CODE_OR_LONG_QUOTE.sub(_quote_each_line, _SYMBOL.sub(_spell_symbol, content)))
    others = tuple(target for target in mentioned if target not in hub_ids)
    return ParsedText(text.strip(), others, to_hub=len(others) < len(mentioned))


def _spell_symbol(match: re.Match[str]) -> str:
    if match["seconds"]:
        return _spell_time(int(match["seconds"]), match["style"])
    if page := match["page"]:
        return _PAGES.get(page, page.replace("-", " ").title())
    if match["thing"]:
        return "(a game)" if match["thing"] == "@$" else "(a sound)"
    return match["command"] or match["phone"] or match[0]


def _spell_time(seconds: int, style: str | None) -> str:
    """In full for every style: each reader sees it in their own zone, and "in 2 hours" does not keep."""
    try:
        at = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    except OverflowError:
        return "(a time out of range)"
    weekday, exact = f"{at:%A} " * (style == "F"), f":{at:%S}" * (style in ("T", "S"))
    return f"{weekday}{at.day} {at:%B} {at.year} {at:%H:%M}{exact} UTC"


def _quote_each_line(match: re.Match[str]) -> str:
    """Discord's `>>>` quotes the rest of the message, which in Markdown takes a `>` on every line."""
    if match["quoted"] is None:
        return match[0]
    return "\n".join(f"> {line}" for line in match["quoted"].split("\n"))
