"""The marker, such as NO_REPLY, with which a bot declines its turn. People never see it."""

import re

from bots.markdown import beside_code, outside_code

_ONLY_MARKERS = re.compile(
    r"[\W_]*+(?:no[_-]?reply[\W_]*+|no[_-]response[\W_]*+)++|(?:\[(?:silent|no reply)\]\s*+)++", re.I
)
_BLANK = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]*")
# Beside other text, a spelling such as "noreply" is more likely a mailbox.
_WORD = r"(?:(?i:no\\?_reply)|NO[_-]RESPONSE|NO-?REPLY|\[(?i:silent|no reply)\])"
_ONE = rf"[*_\[(<\"“]{{0,3}}{_WORD}[*_\])>\"”]{{0,3}}"
_MARKERS = beside_code(rf"(?<![A-Za-z0-9_/@=$-]){_ONE}(?:[ ,.]{{0,3}}{_ONE})*+(?![@/=_]|[.-][a-z])")
_CONTEXT = 40
_STARTS = re.compile(r"(?:^|\n|(?<!\d)[.!?…]|\d\d[.!?]|[。！？])[ \t*_)\"”]*\Z")
_GOES_ON = re.compile(r",? +(?!(?:this|that|it|i|not|sorry)\b)[a-z`]|[a-z]")
_LEADS_IN = re.compile(
    r"(?:\b(?:is|was|be|with|as|to|of|or|and|the|called|exactly|word|token|marker|use|say|send|type|write"
    r"|reply|answer|return|output|print)s?|[-+*|:=,]|\d[.)])[ \t]*\Z",
    re.I,
)
_LINE_ENDS = re.compile(r"[ \t\r]*(?:\n|\Z)")
_PUNCTUATION = re.compile(r"[.!:,;。 \t]*+(?:[-–—] +)?")
_EXCUSE = re.compile(
    r"(?:\bnot|n['’]t) (?:\w+ ){0,4}(?:for|to|at) me\b|\bnot mine\b|\b(?:stay|remain)\w* (?:silent|quiet)"
    r"|\bno (?:reply|response|answer) (?:is )?(?:needed|required|necessary)|\bnothing (?:for me )?to add"
    r"|\bno need (?:for me )?to (?:reply|respond|answer)",
    re.I,
)
_ONE_SENTENCE = re.compile(r"[^.!?\n]{1,200}[.!]*")
_UNFINISHED = re.compile(r"(?:[*_\[(<\"“`]+|\b)(?:no[\\_ -]*)?[a-z]*[\W_]{0,4}\Z", re.I)
_SPELLINGS = ("noreply", "noresponse", "silent")
_WORDS = re.compile(r"[^\W_]")


def without_marker(text: str) -> str:
    """What a reply shows, which is nothing if it declines.

    Text beside a marker may be an answer or report an action, so it is kept, unless it only says that the
    message is not for this bot.
    """
    if _BLANK.fullmatch(text) or _ONLY_MARKERS.fullmatch(text.strip()):
        return ""
    kept, start = [], 0
    for marker in outside_code(_MARKERS, text):
        if _stands_apart(text, *marker.span()):
            kept.append(text[start : marker.start()])
            start = (_PUNCTUATION.match(text, marker.end()) or marker).end()
    if not kept:
        return text
    rest = "".join([*kept, text[start:]]).strip()
    excuse = _ONE_SENTENCE.fullmatch(rest) and _EXCUSE.search(rest)
    return "" if excuse or _BLANK.fullmatch(rest) else rest


def sure_to_show(start: str) -> str:
    """What may be shown of a reply that is still growing: nothing that could yet turn out to decline."""
    tail = _UNFINISHED.search(start[-_CONTEXT:])
    letters = re.sub(r"[\W_]", "", tail[0]).casefold() if tail else ""
    if tail and any(marker.startswith(letters) for marker in _SPELLINGS):
        start = start.removesuffix(tail[0])
    shown = without_marker(start).rstrip()
    excuse = _ONE_SENTENCE.fullmatch(shown) and _EXCUSE.search(shown)
    return "" if excuse or not _WORDS.search(shown) else shown


def _stands_apart(text: str, start: int, end: int) -> bool:
    """Whether a marker is no part of a sentence, as it is in "Answer with NO_REPLY."."""
    before = text[max(0, start - _CONTEXT) : start]
    if _STARTS.search(before):
        return not _GOES_ON.match(text, end)
    return bool(_LINE_ENDS.match(text, end)) and not _LEADS_IN.search(before)
