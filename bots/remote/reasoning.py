"""Takes a model's reasoning out of its answer, for servers that leave it in."""

import re

from bots.markdown import beside_code, outside_code

_TAG = r"(?:\w{1,9}:)?(?:think|thinking|thought|reasoning)"
_OPENS = (
    rf"(?i:<{_TAG}>)|\[THINK\]|◁think▷|<\|channel>(?:thought)?|<\|channel\|>(?:analysis|commentary)"
    r"|<\|(?:START_THINKING|begin_of_thought|inner_prefix)\|>"
)
_CLOSES = (
    rf"(?i:</{_TAG}>)|\[/THINK\]|◁/think▷|<channel\|>"
    r"|<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>"
    r"|<\|(?:END_THINKING|end_of_thought|inner_suffix)\|>|\[BEGIN FINAL RESPONSE\]"
)
_FRAMING = (
    r"<\|start\|>assistant|<\|(?:end|return|(?:START|END)_(?:RESPONSE|TEXT)|(?:begin|end)_of_solution)\|>"
    r"|<turn\|>|\[END FINAL RESPONSE\]"
)
_TAGS = beside_code(f"(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})|{_FRAMING}")
_CLOSING = beside_code(_CLOSES)
_EITHER = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}")
_UNQUOTED_CLOSING = re.compile(f"(?<!`)(?:{_CLOSES})|(?:{_CLOSES})(?!`)")
# Forms that are markup only at the very start: harmony without its special tokens, Granite, Open WebUI.
_PREAMBLE = re.compile(
    r"\s*+(?:analysis.*?assistantfinal|analysis(?:We|The|They|User|Need|I) .*"
    r"|Here(?: is|'s) my thought process:.*?Here(?: is|'s) my response:"
    r"|<details type=\"reasoning\".*?(?:</details>|\Z))",
    re.S,
)
_WRAPPED = re.compile(r"<(answer|response)>(.*?)(?:</\1>)?", re.S)
_NAMED = re.compile(r"[\"']? (?:(?:and|or) \S{1,20} )?(?:tag|block|token|element)s?\b")
_PREAMBLE_STARTS = (
    "analysis",
    "Here is my thought process:",
    "Here's my thought process:",
    '<details type="reasoning"',
)
_UNFINISHED_TAG = re.compile(
    r"(?:(?:<\|\w+\|?>[\w ]{0,12})*(?:<[^<>\s]{0,30})?|\[[A-Z /]{0,22}|◁[/a-z]{0,6})\Z"
)
_LONGEST_TAG = 120
_MENTIONED = re.compile(r"[ \"'`(]<[^<>]+>[ \"'`.,;:)]|[ \"'`(]\[[^][]+\][ \"'`.,;:)]")


def without_reasoning(text: str) -> str:
    """A block that never closes is reasoning to the end.

    Some templates open the block in the prompt, so all before a lone closing tag is reasoning too.
    """
    kept: list[str] = []
    start = at = preamble.end() if (preamble := _PREAMBLE.match(text)) else 0
    skips_code = True
    while match := _TAGS.search(text, at):
        at = match.end()
        if not match["found"]:
            if lone := _closing_in_stray_fence(match):
                kept, start, at = [], lone.end(), lone.end()
            continue
        if text[match.start() - 1 : match.start()] in (" ", '"', "'") and _NAMED.match(text, at):
            continue  # as in "a <think> block"
        kept.append(text[start : match.start()])
        if match["closes"]:
            kept.clear()
        elif match["opens"]:
            # A stray backtick in the reasoning can make its end look like code.
            closing = next(outside_code(_CLOSING, text, at), None) if skips_code else None
            skips_code = closing is not None
            closing = closing or _UNQUOTED_CLOSING.search(text, at)
            at = closing.end() if closing else len(text)
        start = at
    answer = "".join([*kept, text[start:]]).strip()
    wrapped = _WRAPPED.fullmatch(answer) if start else None
    return wrapped[2].strip() if wrapped else answer


def opened_in_prompt(whole: str) -> bool:
    """Whether an answer closes a reasoning block that it did not open."""
    return not without_reasoning(f".\n{whole}").startswith(".")


def sure_answer(start: str, *, opened: bool) -> str:
    """What is no reasoning in an answer that is still growing, however it goes on.

    `opened` says that the prompt has opened a block. In doubt a tag opens a block, and does not close one.
    """
    if unfinished := _UNFINISHED_TAG.search(start, max(0, len(start) - _LONGEST_TAG)):
        start = start[: unfinished.start()]
    lead, preamble = start.lstrip(), _PREAMBLE.match(start)
    if not preamble and any(lead.startswith(each) or each.startswith(lead) for each in _PREAMBLE_STARTS):
        return ""
    depth, block = int(opened), 0
    if tags := list(_EITHER.finditer(start)):
        closings = {match.end() for match in outside_code(_CLOSING, start)}
        if tags[0]["opens"] and not start[: tags[0].start()].strip():
            depth = 0
        for tag in tags:
            if tag["opens"]:
                depth, block = depth + 1, block if depth else tag.start()
            elif depth and tag.end() in closings and not _may_be_mentioned(tag):
                depth -= 1
    return without_reasoning(start[:block] if depth else start)


def _may_be_mentioned(tag: re.Match[str]) -> bool:
    text, start = tag.string, tag.start()
    in_code = text.count("`", text.rfind("\n", 0, start) + 1, start) % 2
    return bool(in_code or (start and _MENTIONED.match(text, start - 1)))


def _closing_in_stray_fence(code: re.Match[str]) -> re.Match[str] | None:
    """Reasoning that the prompt opened may leave a fence open."""
    tag = _EITHER.search(code.string, code.start()) if code["fence"] and not code["closed"] else None
    alone = tag and not tag["opens"] and code.string.startswith("\n", tag.end())
    return tag if alone else None
