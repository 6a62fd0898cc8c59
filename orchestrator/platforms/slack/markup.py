"""Turns the text of a Slack message into Markdown, and finds whom it mentions."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from orchestrator.platforms.markup import ParsedText

_TOKEN = re.compile(r"<(!date\^[^<>|]*|[^<>|\s]+)(?:\|([^<>]*))?>")
_NAMED = re.compile(r"<(?:@(\w+)|(#\w+)|(!subteam\^\w+)(?=\|?>))(?:\|[^<>]*)?>")
_DATE = re.compile(r"!date\^(\d{1,11})(?:\^([^^]*).*)?", re.DOTALL)
_DATE_PART = re.compile(r"\{(date|time|ago)\w*\}")
_DATE_FORMATS = {"date": "%Y-%m-%d", "time": "%H:%M UTC", "ago": "%Y-%m-%d %H:%M UTC"}
_FENCE = re.compile(r"```(.+?)```", re.DOTALL)
_CODE = re.compile(r"(`[^`\n]+`)")
_QUOTE = re.compile(r"(?:&gt;|>)((?:&gt;|>){2})? ?")
# Tokens are matched first so that a star or tilde in an address is left alone.
_STYLE = re.compile(r"<[^<>]*>|(?<![\w*~])([*~])(?=[^\s*~])([^*~\n]+)(?<=\S)\1(?![\w*~])")
_SCHEME = re.compile(r"^(?:https?://|mailto:|tel:)")
_BROADCASTS = ("!here", "!channel", "!everyone", "!group")

CHANNEL, GROUP = "#", "!subteam^"
"""Come before the id when the name of a channel or user group is asked for. A person's id is bare."""


def named_in(text: str) -> list[str]:
    """The people, channels and user groups whose names `read` will ask for."""
    return ["".join(found) for found in _NAMED.findall(text)]


def ids_in_place(text: str) -> str:
    """A command's arguments, with people and channels as bare ids and links as bare addresses."""
    return _unescape(_TOKEN.sub(lambda token: token[1].lstrip("@#"), text))


def read(text: str, hub: str, name_of: Callable[[str], str | None]) -> ParsedText:
    """Mentions inside quotes and code are spelt out like any other, but address nobody."""
    if not any(mark in text for mark in "<>`*~") and "&gt;" not in text:
        return ParsedText(_unescape(text).strip(), (), False)
    converter = _Converter(hub, name_of)
    blocks = [
        converter.fence(piece) if index % 2 else converter.prose(piece)
        for index, piece in enumerate(_FENCE.split(text))
    ]
    markdown = "\n".join(block.strip("\n ") for block in blocks if block.strip())
    return ParsedText(_unescape(markdown).strip(), tuple(dict.fromkeys(converter.people)), converter.to_hub)


class _Converter:
    def __init__(self, hub: str, name_of: Callable[[str], str | None]) -> None:
        self.people: list[str] = []
        self.to_hub = False
        self._name_of = name_of
        self._hub_mention = re.compile(rf"(^ *)?<@{re.escape(hub)}(?:\|[^<>]*)?>(?(1)[:,]? *| ?)")
        self._quoting_rest = False

    def fence(self, code: str) -> str:
        return "```\n" + self._spell(code).strip("\n") + "\n```"

    def prose(self, text: str) -> str:
        lines: list[str] = []
        for line in text.split("\n"):
            mark = _QUOTE.match(line)
            if mark or self._quoting_rest:
                self._quoting_rest |= bool(mark and mark[1])
                lines.append("> " + self._line(line[mark.end() if mark else 0 :], quoted=True))
                continue
            if line and lines and lines[-1].startswith("> "):
                lines.append("")  # Markdown would run the quote on into this line
            lines.append(self._line(line, quoted=False))
        return "\n".join(lines)

    def _line(self, line: str, *, quoted: bool) -> str:
        pieces = _CODE.split(line)
        for index in range(0, len(pieces), 2):
            if not quoted and "<" in pieces[index]:
                pieces[index] = self._take_mentions(pieces[index], opens_line=index == 0)
            if "*" in pieces[index] or "~" in pieces[index]:
                pieces[index] = _STYLE.sub(_double_marks, pieces[index])
        return self._spell("".join(pieces))

    def _take_mentions(self, text: str, *, opens_line: bool) -> str:
        text, count = self._hub_mention.subn(lambda found: "" if opens_line else found[1] or "", text)
        self.to_hub |= count > 0
        for target, _ in _TOKEN.findall(text):
            if target.startswith("@") or target in _BROADCASTS:
                self.people.append(target[1:])
            elif target.startswith(GROUP):
                self.people.append(target.partition("^")[2])
        return text

    def _spell(self, text: str) -> str:
        return _TOKEN.sub(lambda token: self._token(token[1], token[2] or ""), text)

    def _name(self, named: str) -> str:
        return (self._name_of(named) or "").replace("&", "&amp;")

    def _token(self, target: str, label: str) -> str:
        if target.startswith("@"):
            return "@" + (self._name(target[1:]) or label or target[1:])
        if target.startswith(CHANNEL):
            return "#" + (self._name(target) or label or "unknown-channel")
        if target.startswith(GROUP):
            return "@" + (label.removeprefix("@") or self._name(target) or "unknown-group")
        if target in _BROADCASTS:
            return "@" + target[1:]
        if target.startswith("!"):
            return label or (_date(target) if target.startswith("!date^") else target[1:])
        # Slack wraps what looks like an address or phone number. Bots want it as it was typed.
        if label in (target, _SCHEME.sub("", target)) or (label and target.startswith("tel:")):
            return label
        return f"[{label}]({target})" if label else target


def _date(target: str) -> str:
    """Each reader sees it in their own time zone, which a bot lacks."""
    if not (found := _DATE.fullmatch(target)):
        return ""
    at = datetime.fromtimestamp(int(found[1]), UTC)
    return _DATE_PART.sub(lambda part: at.strftime(_DATE_FORMATS[part[1]]), found[2] or "{date} {time}")


def _double_marks(found: re.Match[str]) -> str:
    return f"{found[1]}{found[0]}{found[1]}" if found[1] else found[0]


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
