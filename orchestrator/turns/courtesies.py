"""Things said out of politeness, which neither ask for a task nor hold one open. English only."""

import re

from orchestrator.runtime.caches import text_cache

_WOULD_YOU_LIKE = (
    r"(?:(?:would|do) you (?:also )?(?:like|want|need|care for)|want|need|shall i|should i|can i|may i"
    r"|would it (?:help|be (?:helpful|useful))(?: if i)?|are you interested in|interested in)"
)
_OPTIONAL = re.compile(
    rf"\b{_WOULD_YOU_LIKE} (?:\w+ ){{0,5}}?(?:(?:more|further|additional|extra|other) (?:\w+ )?"
    r"(?:details?|info\w*|help|assistance|context|background|tips|guidance|about|on)"
    r"|(?:know|hear|learn|read|you|see) more"
    r"|more\W*$|(?:the|any) details\W*$|explain\w*|explanation|elaborat\w+|expand(?:ed)? on|clarif\w+|deeper"
    r"|examples?|summar\w+|breakdown|break (?:\w+ )?down|walk\w* (?:you )?through|walkthrough|step.by.step"
    r"|tips|overview|show you how|help with anything)\b"
    r"|\b(?:any|some)thing (?:else|more|further)\b|\bwhat else (?:can|may) i\b|\bhow else (?:can|may)\b"
    r"|\bany (?:\w+ )?questions\b|\b(?:will|would|is) that (?:be )?(?:all|everything)\b"
    r"|\b(?:does|did|was|is|has) (?:that|this|it) "
    r"(?:help(?:ed|ful)?|useful|clear|make sense|answer(?:ed)? your)\b"
    r"|^\W*(?:makes? sense|hope (?:that|this) helps)\b"
)
_ASKS_FOR_A_DETAIL = re.compile(r"\W*(?:which|when|where|who|what(?! else)|how (?:many|much|long))\b")
_GREETING = re.compile(
    r"\W*(?:(?:hello+|hi+|hey+|hiya|heya|howdy|yo|sup|greetings|good|morning|afternoon|evening|there|again|all"
    r"|ping|test(?:ing)?|what['’]?s up|how are you|(?:are you|anyone|anybody) (?:t?here|around))\b\W*+){0,4}"
)
_GREETING_CHARACTERS = 60
_FILE_REQUEST = re.compile(
    r"\b(?:attach|upload)\b|\b(?:send|share|show|post|paste|provide|need|see)\b[^.!?\n]{0,60}"
    r"\b(?:file|screenshot|image|picture|photo|log|document|pdf|scan|receipt|copy)s?\b",
    re.I,
)


def asks_for_a_file(reply: str) -> bool:
    return bool(_FILE_REQUEST.search(reply))


@text_cache(1024)
def is_optional(question: str) -> bool:
    """Whether a bot's closing question only offers more, so that its task is done without an answer."""
    question = question.casefold()
    return bool(_OPTIONAL.search(question)) and not _ASKS_FOR_A_DETAIL.match(question)


def is_greeting(text: str) -> bool:
    """Whether the text is a greeting at most."""
    return len(text) <= _GREETING_CHARACTERS and bool(_GREETING.fullmatch(text.casefold()))
