"""Markdown as a tree of harmless elements, which the page builds without parsing any HTML."""

from markdown_it import MarkdownIt
from markdown_it.token import Token

Node = str | dict[str, "str | list[Node]"]
"""Text, or a `tag` with `children`. A link has an `href`, and a numbered list may have a `start`."""

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_SCHEMES = ("http://", "https://", "mailto:")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def tree(text: str) -> list[Node]:
    """Raw HTML stays text. An image becomes a link to it, so that nothing is fetched unasked."""
    open_: list[list[Node]] = [[]]
    for block in _PARSER.parse(text):
        for token in block.children or [block]:
            if token.nesting == 1:
                children: list[Node] = []
                open_[-1].append(_element(token, children))
                open_.append(children)
            elif token.nesting == -1:
                open_.pop()
            else:
                open_[-1].append(_leaf(token))
    return open_[0]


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
