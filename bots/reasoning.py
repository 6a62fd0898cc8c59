"""Takes a model's reasoning out of its answer, for servers that leave it in."""

import re
from typing import Literal

from bots.markdown import beside_code, outside_code

_TAG = r"(?:\w{1,9}:)?(?:think|thinking|thought|reasoning)"
_OPENS = (
    rf"(?i:<{_TAG} ?>)|\[THINK\]|◁think▷|<\|channel>(?:thought)?|<\|channel\|>(?:analysis|commentary)"
    r"|<\|(?:START_THINKING|begin_of_thought|inner_prefix)\|>"
)
_CLOSES = (
    rf"(?i:</{_TAG} ?>)|\[/THINK\]|◁/think▷|<channel\|>"
    r"|<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>"
    r"|<\|(?:END_THINKING|end_of_thought|inner_suffix)\|>|\[BEGIN FINAL RESPONSE\]"
)
_FRAMING = (
    r"<\|start\|>assistant|<\|(?:end|return|(?:START|END)_(?:RESPONSE|TEXT)|(?:begin|end)_of_solution)\|>"
    r"|<turn\|>|\[END FINAL RESPONSE\]"
)
_EMPTY_PAIR = rf"(?<=\w )(?:{_OPENS})[.…/ ]{{0,9}}(?:{_CLOSES})(?![^\W_])"
_TAGS = beside_code(f"(?P<pair>{_EMPTY_PAIR})|(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})|{_FRAMING}")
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
_PREAMBLE_STARTS = (
    "analysis",
    "Here is my thought process:",
    "Here's my thought process:",
    '<details type="reasoning"',
)
_UNFINISHED_TAG = re.compile(
    rf"(?:(?<=[ \"'“*(])(?:{_CLOSES})[^\w\n]{{0,3}}"  # what follows will tell whether it is only mentioned
    r"|(?:<\|\w+\|?>[\w ]{0,12})*(?:<(?:[^<>\s]{1,30} ?)?)?|\[[A-Z /]{0,22}|◁[/a-z]{0,6})\Z"
)
_LONGEST_TAG = 120
_SPACED = re.compile(r"[ \"'`(]<[^<>]+>[ \"'`.,;:)]|[ \"'`(]\[[^][]+\][ \"'`.,;:)]")

_CONTEXT = 20
_NAMED = re.compile(r"[\"']? (?:(?:and|or) \S{1,20} )?(?:tag|block|token|element|marker)s?\b")
_OPENING_QUOTE = re.compile(r"(?:\A|[\s>])[\"'“*(]{1,3}\Z")
_CLOSING_QUOTE = re.compile(r"[\"'”*)]{1,3}(?:[\s.,;:!?]|\Z)")
_IN_SENTENCE = re.compile(r"(?:[^\W_][,:]?|(?:^|>)[ \t]*(?:[-*+]|\d+[.)])|\|) \Z", re.M)
_LEADS_IN = re.compile(
    r"(?:\b(?:a|an|the|and|or|with|in|inside|between|at|of|by|from|to|as|like|before|after|until"
    r"|uses?|emits?|opening|closing)|(?:^|>)[ \t]*[-*+]|\|) \Z",
    re.I | re.M,
)
_PUNCTUATED = re.compile(r"[.,;:!?)]+(?:\s|\Z)|[。，]")


def without_reasoning(text: str, *, opened: bool | None = None, cut_off: bool = False) -> str:
    """A block that never closes is reasoning to the end. Text that has none is returned as it is.

    Some templates open the block in the prompt, so all before a lone closing tag is reasoning too. `opened`
    says whether this model's does, if that is known.
    """
    kept: list[str] = []
    start = at = preamble.end() if (preamble := _PREAMBLE.match(text)) else 0
    inside = bool(opened) and not preamble  # until a tag that is more than a word closes the block
    last_closing = max((match.start() for match in _UNQUOTED_CLOSING.finditer(text)), default=0)
    skips_code = True
    while match := _TAGS.search(text, at):
        at = match.end()
        if not match["found"]:
            if lone := _closing_in_stray_fence(match):
                kept, start, at, inside = [], lone.end(), lone.end(), False
            continue
        role = _role(match)
        if match["closes"]:
            if not inside and (role == "word" or (role == "either" and opened is False)):
                continue
            kept, inside = [], inside and role == "word"
        elif match["pair"] or role == "word" or (role == "either" and not cut_off and last_closing < at):
            continue
        else:
            kept.append(text[start : match.start()])
        if match["opens"]:
            # A stray backtick in the reasoning can make its end look like code.
            closing = next(outside_code(_CLOSING, text, at), None) if skips_code else None
            skips_code = closing is not None
            closing = closing or _UNQUOTED_CLOSING.search(text, at)
            at = closing.end() if closing else len(text)
            inside = closing is not None and _role(closing) == "word"
        start = at
    if not start:
        return text
    answer = "".join([*kept, "" if inside and cut_off else text[start:]]).strip()
    return wrapped[2].strip() if (wrapped := _WRAPPED.fullmatch(answer)) else answer


def opened_in_prompt(whole: str, *, before: bool | None = None) -> bool:
    """Whether an answer closes a reasoning block that it did not open. `before` is what earlier ones did."""
    return not without_reasoning(f".\n{whole}", opened=None if before else before).startswith(".")


def sure_answer(start: str, *, opened: bool | None) -> str:
    """What is no reasoning in an answer that is still growing, however it goes on.

    In doubt a tag opens a block, and does not close one.
    """
    if unfinished := _UNFINISHED_TAG.search(start, max(0, len(start) - _LONGEST_TAG)):
        start = start[: unfinished.start()]
    lead, preamble = start.lstrip(), _PREAMBLE.match(start)
    begun = any(lead.startswith(each) or each.startswith(lead) for each in _PREAMBLE_STARTS)
    if begun and not preamble and not lead.startswith("analysis "):
        return ""
    depth, block = int(bool(opened)), 0
    if tags := list(_EITHER.finditer(start)):
        closings = {match.end() for match in outside_code(_CLOSING, start)}
        if tags[0]["opens"] and not start[: tags[0].start()].strip():
            depth = 0
        for tag in tags:
            if tag["opens"]:
                depth, block = depth + 1, block if depth else tag.start()
            elif depth and tag.end() in closings and not _may_be_mentioned(tag):
                depth -= 1
    return without_reasoning(start[:block] if depth else start, opened=opened)


def _role(tag: re.Match[str]) -> Literal["markup", "word", "either"]:
    """By where it stands. Markup is at the edge of a line or a sentence, or touches the words beside it."""
    text, (start, end) = tag.string, tag.span()
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + 2]
    named = before.endswith((" ", '"', "'")) and _NAMED.match(text, end)
    if named or (_OPENING_QUOTE.search(before) and _CLOSING_QUOTE.match(text, end)):
        return "word"
    if not _IN_SENTENCE.search(before):
        return "markup"
    led_in, goes_on = _LEADS_IN.search(before), after[:1] == " " and not (after.isupper() or after.isspace())
    if _PUNCTUATED.match(text, end) or (led_in and goes_on):
        return "word"
    return "either" if goes_on or (led_in and not after[:1].strip()) else "markup"


def _may_be_mentioned(tag: re.Match[str]) -> bool:
    text, start = tag.string, tag.start()
    in_code = text.count("`", text.rfind("\n", 0, start) + 1, start) % 2
    return bool(in_code or (start and _SPACED.match(text, start - 1)) or _role(tag) != "markup")


def _closing_in_stray_fence(code: re.Match[str]) -> re.Match[str] | None:
    """Reasoning that the prompt opened may leave a fence open."""
    tag = _EITHER.search(code.string, code.start()) if code["fence"] and not code["closed"] else None
    alone = tag and not tag["opens"] and code.string.startswith("\n", tag.end())
    return tag if alone else None
