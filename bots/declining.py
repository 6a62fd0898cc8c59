"""The marker, such as NO_REPLY, with which a bot declines its turn. People never see it."""

import re

from bots.markdown import beside_code, outside_code

_LABELS = (
    "reply",
    "answer",
    "response",
    "output",
    "decision",
    "final answer",
    "my reply",
    "my answer",
    "json",
)
_INTENTIONS = tuple(
    f"{who} {verb}"
    for who in ("I will", "I'll", "I should")
    for verb in ("say", "output", "reply", "answer", "respond", "reply with", "answer with", "respond with")
)
_ANNOUNCED = rf"(?i:(?:{'|'.join(_LABELS)})[*_]{{0,2}}:|{'|'.join(_INTENTIONS)}):?[*_]{{0,2}}\s{{1,4}}"
_ONLY_MARKERS = re.compile(
    rf"[\W_]*+(?:(?:{'|'.join(_LABELS + _INTENTIONS)})[\W_]++)*"
    r"(?:no[_-]?reply[\W_]*+|no[_-]response[\W_]*+)++|(?:\[(?:silent|no reply)\]\s*+)++",
    re.I,
)
_BLANK = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]*")
# Beside other text, a spelling such as "noreply" is more likely a mailbox.
_WORD = r"(?:(?i:no\\?_reply)|NO[_-]RESPONSE|NO-?REPLY|\[(?i:silent|no reply)\])"
_ONE = rf"[*_\[(<\"“]{{0,3}}{_WORD}[*_\])>\"”]{{0,3}}"
_MARKERS = beside_code(
    rf"(?<![A-Za-z0-9_/@=$-])(?P<announced>[*_]{{0,2}}{_ANNOUNCED})?"
    rf"(?P<marker>{_ONE}(?:[ ,.]{{0,3}}{_ONE})*+)(?![@/=_]|[.-][a-z])"
    r"(?P<reason>[ ,(–—-]{1,3}(?i:because|since|needed|as (?:the|this|that|it|they|I))\b[^\n.!?]*+)?"
)
_CONTEXT = 40
_STARTS = re.compile(r"(?:^|\n|(?<!\d)[.!?…]|\d\d[.!?]|[。！？])[ \t*_)\"”]*\Z")
_ENDS_SENTENCE = re.compile(r"(?:\A|[.!?…。！？])[\s*_)\"”]*\Z")
_IN_LIST = re.compile(r"(?:^[ \t]*\* |:\s*\n(?:\S+\n)*)\Z", re.M)
_NEXT_ITEM = re.compile(r"[ \t\r]*\n[^\s.!?]+$", re.M)
_GOES_ON = re.compile(r",? +(?!(?:the message|this|that|it|i|not|sorry)\b)[a-z`]|[a-z]")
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
    r"|\bno need (?:for me )?to (?:reply|respond|answer)"
    r"|\b(?:message|question) (?:is|was) (?:for|(?:meant|intended|addressed|directed) (?:for|to|at))\b"
    r"|^the (?:user|person) is (?:\w+ )?(?:chatting|talking|speaking|addressing)\b",
    re.I,
)
_ONE_SENTENCE = re.compile(r"[^.!?\n]{1,200}[.!]*")
_UNFINISHED = re.compile(r"(?:[*_\[(<\"“`]+|\b)(?:no[\\_ -]*)?[a-z]*[\W_]{0,4}\Z", re.I)
_SPELLINGS = ("noreply", "noresponse", "silent")
_ANNOUNCEMENTS = tuple(re.sub(r"\W", "", each).casefold() for each in _LABELS + _INTENTIONS)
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
        if _stands_apart(marker):
            kept.append(text[start : marker.start()])
            start = (_PUNCTUATION.match(text, marker.end()) or marker).end()
    if not kept:
        return text
    rest = "".join([*kept, text[start:]]).strip()
    return "" if _is_excuse(rest) or _BLANK.fullmatch(rest) else rest


def sure_to_show(start: str) -> str:
    """What may be shown of a reply that is still growing: nothing that could yet turn out to decline.

    Only the whole reply tells what a marker is, so this ends before the first.
    """
    if not without_marker(start):
        return ""
    if marker := next(outside_code(_MARKERS, start), None):
        start = start[: marker.start()]
    tail = _UNFINISHED.search(start[-_CONTEXT:])
    if tail and any(each.startswith(_letters(tail[0])) for each in _SPELLINGS):
        start = start.removesuffix(tail[0])
    shown = start.rstrip()
    earlier, _, line = shown.rpartition("\n")
    if (letters := _letters(line)) and any(each.startswith(letters) for each in _ANNOUNCEMENTS):
        shown = earlier.rstrip()
    return "" if _is_excuse(shown) or not _WORDS.search(shown) else shown


def _letters(text: str) -> str:
    return "".join(_WORDS.findall(text)).casefold()


def _is_excuse(text: str) -> bool:
    return bool(_ONE_SENTENCE.fullmatch(text) and _EXCUSE.search(text))


def _stands_apart(marker: re.Match[str]) -> bool:
    """Whether a marker is no part of a sentence, as it is in "Answer with NO_REPLY.", nor of a list."""
    text, (start, end) = marker.string, marker.span()
    before = text[max(0, start - _CONTEXT) : start]
    next_item = _NEXT_ITEM.match(text, end)
    if not marker["marker"].isupper() and (next_item or not _ENDS_SENTENCE.search(before)):
        return False  # in small letters it is as likely a name
    if (items := _IN_LIST.search(before)) and (next_item or items[0].isupper() or "*" in items[0]):
        return False
    if marker["announced"] and start and _WORDS.search(text, end):
        return False  # a line of an example
    if _STARTS.search(before):
        return not _GOES_ON.match(text, end)
    return not marker["reason"] and bool(_LINE_ENDS.match(text, end)) and not _LEADS_IN.search(before)
