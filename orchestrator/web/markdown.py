"""Markdown as a tree of harmless elements, which the page builds without parsing any HTML."""

from markdown_it import MarkdownIt
from markdown_it.token import Token

from orchestrator.runtime.caches import text_cache

Node = str | dict[str, "str | list[Node]"]
"""Text, or a `tag` with `children`. A link has an `href`, and a numbered list may have a `start`."""

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_WITHOUT_TABLES = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_MAX_DEPTH = 30
_SCHEMES = ("http://", "https://", "mailto:")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


@text_cache(128)  # a page asks for the same posts every second or so
def tree(text: str) -> list[Node]:
    """Raw HTML stays text. An image becomes a link to it, so that nothing is fetched unasked."""
    open_: list[list[Node]] = [[]]
    for block in _parser_for(text).parse(text):
        for token in block.children or [block]:
            if len(open_) > _MAX_DEPTH:
                return [text]
            if token.nesting == 1:
                children: list[Node] = []
                open_[-1].append(_element(token, children))
                open_.append(children)
            elif token.nesting == -1:
                open_.pop()
            else:
                open_[-1].append(_leaf(token))
    return open_[0]


def _parser_for(text: str) -> MarkdownIt:
    """A table's short rows are filled up, so a wide head over many of them would make a huge tree."""
    most_cells = sum(
        max(line.count("|") for line in block.split("\n")) * block.count("\n") for block in text.split("\n\n")
    )
    return _PARSER if most_cells <= len(text) else _WITHOUT_TABLES


def _element(token: Token, children: list[Node]) -> Node:
    if token.tag == "a":
        return _link(str(token.attrs["href"]), children)
    if start := token.attrs.get("start"):
        return {"tag": "ol", "start": str(start), "children": children}
    # A message's headings are no part of the page's outline.
    return {"tag": "h4" if token.tag in _HEADINGS else token.tag, "children": children}


def _leaf(token: Token) -> Node:
    match token.type:
        case "softbreak" | "hardbreak" | "hr":
            return {"tag": token.tag, "children": []}
        case "code_inline":
            return {"tag": "code", "children": [token.content]}
        case "fence" | "code_block":
            return {"tag": "pre", "children": [token.content]}
        case "image":
            return _link(
                str(token.attrs["src"]), [f"[image: {token.content}]" if token.content else "[image]"]
            )
    return token.content


def _link(address: str, children: list[Node]) -> Node:
    if address.lower().startswith(_SCHEMES):
        return {"tag": "a", "href": address, "children": children}
    return {"tag": "span", "children": children}
