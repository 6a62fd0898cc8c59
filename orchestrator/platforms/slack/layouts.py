"""What a message shows besides its `text`, spelt as Slack spells text: blocks, tables and attachments."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from bots.content import Quote
from orchestrator.platforms.slack.api import Payload
from orchestrator.platforms.slack.mrkdwn import escape

_HOLDERS = ("title", "subtitle", "text", "body", "fields", "elements", "child_blocks", "details", "output")
"""The fields in which any kind of block keeps its words, in the order of reading."""
_MENTIONS = {
    "user": ("@", "user_id"),
    "channel": ("#", "channel_id"),
    "usergroup": ("!subteam^", "usergroup_id"),
    "broadcast": ("!", "range"),
}
_PREVIEW = ("from_url", "original_url", "is_app_unfurl")


class Shown(NamedTuple):
    text: str
    quotes: list[Quote]


def shown_in(message: Payload) -> Shown:
    """A person's blocks only repeat their text, tables aside. An app's take its place."""
    text, blocks = message.get("text") or "", message.get("blocks") or []
    by_app = bool(message.get("bot_id") or message.get("subtype") == "bot_message")
    own = [_merged(text, _read(blocks))] if by_app else [text, _read(_tables(blocks))]
    quotes = []
    for each in message.get("attachments") or ():
        if _is_message(each):
            author = each.get("author_name") or each.get("author_subname") or each.get("author_id")
            quotes.append(Quote(author or "someone", _forward(each), str(each.get("ts") or "")))
        elif not any(map(each.get, _PREVIEW)):
            own.append(_attachment(each) if by_app else _read(_tables(each.get("blocks") or [])))
    return Shown(_lines(own), [quote for quote in quotes if quote.text])


def files_in(message: Payload) -> list[dict[str, Any]]:
    """With those of what it forwards, unless an app wrote the attachments and could have made them up."""
    forwards = () if message.get("bot_id") else filter(_is_message, message.get("attachments") or ())
    return [file for holder in (message, *forwards) for file in holder.get("files") or ()]


def _is_message(attachment: Payload) -> bool:
    """Forwarded, or shown for a link to it."""
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _forward(attachment: Payload) -> str:
    originals = [each.get("message") or {} for each in attachment.get("message_blocks") or ()]
    blocks = attachment.get("blocks") or [block for each in originals for block in each.get("blocks") or ()]
    within = [each for holder in (attachment, *originals) for each in holder.get("attachments") or ()]
    return _lines([_attachment({**attachment, "blocks": blocks}, whole=False), *map(_attachment, within)])


def _attachment(attachment: Payload, *, whole: bool = True) -> str:
    """Unless it is wanted `whole`, without the author, footer and fallback that Slack gives a forward."""
    title, address = attachment.get("title") or "", attachment.get("title_link")
    fields = (
        ": ".join(str(field[key]) for key in ("title", "value") if field.get(key) not in (None, ""))
        for field in attachment.get("fields") or ()
    )
    body = _lines(
        [
            f"<{address}|{title}>" if title and address else title,
            _merged(attachment.get("text") or "", _read(attachment.get("blocks"))),
            *fields,
        ]
    )
    if not whole:
        return _lines([attachment.get("pretext"), body])
    body = body or attachment.get("fallback") or ""
    return _lines([attachment.get("pretext"), attachment.get("author_name"), body, attachment.get("footer")])


def _merged(text: str, blocks: str) -> str:
    """Beside blocks, `text` may be the same words, a summary of them, or something of its own."""
    in_text, in_blocks = (set(re.findall(r"[^\W_]+", each)) for each in (text, blocks))
    if text and in_blocks <= in_text:
        return text
    return blocks if in_text <= in_blocks else _lines([text, blocks])


def _tables(blocks: Iterable[Payload]) -> list[Payload]:
    return [block for block in blocks if "rows" in block]


def _read(node: Any) -> str:
    if isinstance(node, list):
        return _lines(map(_read, node))
    if not isinstance(node, dict):
        return escape(node) if isinstance(node, str) else ""
    kind, elements = node.get("type"), node.get("elements") or []
    if "rows" in node:
        return _table(node["rows"] or [])
    match kind:
        case "mrkdwn":
            return str(node.get("text") or "")
        case "actions" | "context_actions" | "input":
            return ""
        case "image":
            return _read(node.get("title") or node.get("alt_text"))
        case "rich_text_section":
            return "".join(map(_inline, elements))
        case "rich_text_preformatted":
            return f"```{''.join(map(_inline, elements))}```"
        case "rich_text_quote":
            return "\n".join(f"&gt; {line}" for line in "".join(map(_inline, elements)).split("\n"))
        case "rich_text_list":
            return _lines(f"• {_read(item)}" for item in elements)
        case "raw_number":
            return escape(str(node.get("text") or node.get("value", "")))
    return _read([node.get(name) for name in _HOLDERS])


def _inline(element: Payload) -> str:
    kind, text = element.get("type", ""), escape(element.get("text") or element.get("fallback") or "")
    if kind in _MENTIONS:
        mark, field = _MENTIONS[kind]
        return f"<{mark}{element.get(field)}>"
    if kind == "emoji":
        return f":{element.get('name')}:"
    if kind == "link":
        return f"<{escape(element.get('url') or '')}|{text}>"
    return f"`{text}`" if (element.get("style") or {}).get("code") else text


def _table(rows: list[list[Payload | None]]) -> str:
    """As code, so that a name in a cell addresses nobody."""

    def cell(node: Payload | None) -> str:
        return re.sub(r"`(?=``)", "`\u200b", " ".join(_read(node).split()))

    lines = [f"| {' | '.join(map(cell, row))} |" for row in rows]
    return "```\n" + "\n".join(lines) + "\n```" if lines else ""


def _lines(texts: Iterable[str | None]) -> str:
    return "\n".join(text for text in texts if text and text.strip())
