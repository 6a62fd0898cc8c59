"""Lets quoted material say whom a message is for, where the person's own words only point at it."""

import re
from dataclasses import replace

from orchestrator.turns.messages import Message
from orchestrator.turns.prediction import Prediction, Predictor, Situation
from orchestrator.turns.scripts import composed

QUOTE = "quote"

_WORD = re.compile(r"[^\W_]{2,}")
_NO_SUBJECT = frozenset(
    [
        "about",
        "above",
        "all",
        "an",
        "and",
        "any",
        "anybody",
        "anyone",
        "are",
        "asap",
        "be",
        "can",
        "could",
        "do",
        "does",
        "for",
        "get",
        "going",
        "happening",
        "has",
        "have",
        "hello",
        "here",
        "hey",
        "hi",
        "if",
        "into",
        "is",
        "it",
        "just",
        "know",
        "like",
        "me",
        "mean",
        "means",
        "need",
        "now",
        "of",
        "on",
        "one",
        "out",
        "please",
        "pls",
        "quick",
        "quickly",
        "should",
        "somebody",
        "someone",
        "tell",
        "thanks",
        "that",
        "the",
        "these",
        "this",
        "those",
        "to",
        "today",
        "up",
        "us",
        "want",
        "we",
        "what",
        "when",
        "will",
        "with",
        "would",
        "wrong",
        "you",
        "your",
    ]
)
_MAX_CHARACTERS = 1000
_ASKS = re.compile(
    r"\b(?:look (?:at|into)|take a look|check|fix|help|explain|handle|investigate|sort|solve|deal with|debug"
    r"|summari[sz]e|translate|any ideas?|what(?:['’]s| is| does| should| do)|why|how (?:do|can|should))\b",
    re.I,
)
_POINTS = re.compile(
    r"\b(?:this|that|it|these|those|above|here)\b|\b(?:look|help|ideas?)(?: please| pls)?\W*$", re.I
)


def by_quote(message: Message, situation: Situation, predictor: Predictor) -> Prediction | None:
    """None unless a bot covers what is quoted. In a thread, an app's first message counts as quoted."""
    quoted = [quote.text for quote in message.content.quotes]
    if not quoted and message.place.thread:
        quoted = [line.text for line in situation.lines[:1] if line.author.role == "app"]
    own = situation.text
    if not quoted or not (_only_points(own) if own else situation.wanted):
        return None
    subject = composed(" ".join(quoted)[:_MAX_CHARACTERS])
    for text in dict.fromkeys([f"{own} {subject}".strip(), subject]):
        # Were it beside the quoted message itself, it would look like talk that carries that on.
        found = predictor.predict(
            replace(situation, text=text, history=(), floor=None, question="", lines=())
        )
        if found.bot and not found.off_topic:
            return replace(found, policy=QUOTE, also=())
    return None


def _only_points(text: str) -> bool:
    """It asks for something to be done about "this", and names no subject of its own."""
    words = _WORD.findall(_ASKS.sub(" ", text).casefold())
    own = [word for word in words if word not in _NO_SUBJECT]
    return len(own) <= 1 and bool(_ASKS.search(text) and _POINTS.search(text))
