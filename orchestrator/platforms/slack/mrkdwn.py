"""Turns a bot's Markdown into Slack's mrkdwn.

Slack has no switch that turns mentions off: whatever stands between `<` and `>` is obeyed. So every
piece of text is escaped, and the only brackets written here are those around a web or mail address.
"""

import re
from collections.abc import Callable
from itertools import zip_longest
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.tree import SyntaxTreeNode

from orchestrator.platforms.splitting import split_markdown, utf16_length
from orchestrator.platforms.table_cells import cells, plain

TEXT_LIMIT = 4000


def _table_as_written(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser's own cells end at a pipe in code, and it drops those that have no heading."""
    first = len(state.tokens)
    if (found := table(state, start, end, silent)) and not silent:
        del state.tokens[first + 1 : -1]
        lines = (start, *range(start + 2, state.line))
        state.tokens[first].meta["rows"] = [
            cells(state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]) for line in lines
        ]
    return found


# Link definitions stay as text: a split could part them from their uses, and they would vanish.
_PARSER = MarkdownIt("js-default", {"maxNesting": 40}).disable("reference")
_PARSER.block.ruler.at("table", _table_as_written, {"alt": ["paragraph"]})
_ADDRESS = re.compile(r"(?:https?://|mailto:)\S", re.IGNORECASE)
# Chat apps take a fence anywhere on a line, and words straight after one as code. CommonMark does neither.
_PLAIN_LINE = re.compile(r"""(?:[A-Za-z][A-Za-z0-9 .,:;!?'"()/$%-]*(?<! ))?""")
_WORDS_THEN_FENCE = re.compile(r"^([ \t]*+)(?=[^`\n]*[^\W\d])([^`\n]*+)(```\w*[ \t\r]*)$", re.MULTILINE)
_LANGUAGE = re.compile(r"[\w+#.-]*")
_MARKS = {"strong": "*", "em": "_", "s": "~"}


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def link(address: str, label: str) -> str:
    """Any other kind of target, such as `!channel` or `@U123`, is shown as text."""
    label = escape(" ".join(label.split()))
    if not _ADDRESS.match(address):
        shown = escape(unquote(address))
        return f"{label} ({shown})" if label and shown and label != shown else label or shown
    target = escape(quote(address, safe="%/:?#[]@!$&'()*+,;="))
    return f"<{target}|{label}>" if label and label != target else f"<{target}>"


def to_mrkdwn(markdown: str) -> str:
    if _PLAIN_LINE.fullmatch(markdown):
        return markdown
    try:
        text = _blocks(SyntaxTreeNode(_PARSER.parse(_WORDS_THEN_FENCE.sub(r"\1\2\n\1\3", markdown))), "\n\n")
    except RecursionError:  # emphasis nests without limit
        text = ""
    return text if text.strip() else escape(markdown)


def split(markdown: str, limit: int, render: Callable[[str], str]) -> list[str]:
    """Parts of the Markdown that are each within the limit once rendered.

    Rendering every candidate cut is slow, so this cuts by escaped length and then checks each part.
    """

    def cut(text: str, room: int) -> list[str]:
        parts = []
        for part in split_markdown(text, room, lambda candidate: utf16_length(escape(candidate))):
            if utf16_length(render(part)) <= limit:
                parts.append(part)
            else:
                parts += cut(part, min(room, utf16_length(escape(part))) * 2 // 3)
        return parts

    return cut(markdown, limit - utf16_length(render("")))


def _blocks(parent: SyntaxTreeNode, gap: str) -> str:
    return gap.join(_block(node) for node in parent.children)


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "heading":
            title = _inline(node, within="*")
            return f"*{title}*" if title else ""
        case "fence" if not _LANGUAGE.fullmatch(node.info.strip()):
            return _fence(f"{node.info}\n{node.content}")
        case "fence" | "code_block":
            return _fence(node.content)
        case "blockquote":
            return "\n".join(f"&gt; {line}" for line in _blocks(node, "\n\n").split("\n"))
        case "bullet_list" | "ordered_list":
            return _list(node)
        case "table":
            return _table(node)
        case "hr":
            return "———"
        case _:
            return _inline(node)


def _fence(code: str) -> str:
    # Slack knows no language names and no longer fences, so a fence inside is broken up invisibly.
    code = re.sub(r"`(?=``)", "`\u200b", code.rstrip("\n"))
    return f"```\n{escape(code)}\n```"


def _list(node: SyntaxTreeNode) -> str:
    lines = []
    for index, item in enumerate(node.children):
        marker = f"{int(node.attrs.get('start', 1)) + index}." if node.type == "ordered_list" else "•"
        lines.append(marker)
        for position, child in enumerate(item.children):
            text = _block(child)
            if child.type == "paragraph" and position == 0:
                lines[-1] += " " + text.replace("\n", "\n    ")
            elif "```" in text or child.type == "blockquote":
                lines.append(text)  # indenting would change the code, or undo the quote
            else:
                lines.append("    " + text.replace("\n", "\n    "))
    return "\n".join(lines)


def _table(node: SyntaxTreeNode) -> str:
    """Slack has no tables, but a code block keeps columns in line."""
    rows = [list(map(plain, row)) for row in node.meta["rows"]]
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return _fence("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def _inline(node: SyntaxTreeNode, within: str = "") -> str:
    match node.type:
        case "text":
            return escape(node.content)
        case "code_inline":
            return f"`{escape(node.content)}`"
        case "softbreak" | "hardbreak":
            return "\n"
        case "link" | "image":
            return link(_target(node), "".join(map(_plain, node.children)))
    mark = _MARKS.get(node.type, "")
    if mark in within:
        mark = ""
    return mark + "".join(_inline(child, within + mark) for child in node.children) + mark


def _plain(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if node.type in ("text", "code_inline"):
        return node.content
    text = "".join(map(_plain, node.children))
    return f"{text} ({_target(node)})" if node.type == "link" and text != _target(node) else text


def _target(node: SyntaxTreeNode) -> str:
    return str(node.attrs.get("href") or node.attrs.get("src") or "")
