"""Tells "music, something quiet please" from "music, anyone?", where a bot's name is also a word.

A name before a comma is a call unless the grammar of the rest shows otherwise. It reads English only.
"""

import re

from orchestrator.turns.scripts import folded

_READ_CHARACTERS = 300
_WORD_LIKE = re.compile(r"(?!.*bot\Z)[a-z]+", re.IGNORECASE)
_ANYONE = r"(?:any(?:one|body)|any1|some(?:one|body))"
_ALL = r"(?:every(?:one|body)|guys|folks|people|y'?all|team|friends|lads|gang)"
_TO_THE_ROOM = re.compile(
    rf"""(?:\A|,\s?)(?:{_ANYONE}|{_ALL})(?:\s(?:else|please|pls))?\s?(?:[,:?!.]|\Z)
    |\sany(?:one|body)\s?\?|\bany\stakers\b|\b(?:you\sguys|(?:any|all)\sof\syou)\b
    |\A(?:(?:does|did|do|has|is|would|can|could)\s)?{_ANYONE}\s(?:else|here|up\sfor|keen|interested|fancy
        |want|wanna|knows?|seen|tried|got|have|help|remember|in\b(?!\s\w))
    |\bwho(?:'?s|\sis)?\s(?:else|in\b(?!\s\w)|up\sfor|with\sme|keen|coming|joining|wants|needs\s(?:it|them))
    """,
    re.VERBOSE,
)
_REMARK = re.compile(
    r"""(?:however|though|although|whereas|but|or|nor|unlike|especially
        |not(?!\s(?:so|too|that|this|now|yet|working|sure|fussed|fussy|bothered|picky))
        |of\scourse|as\s(?:usual|always|ever|they\ssay|we\sall|you\sknow|it\sturns)|sadly|unfortunately
        |apparently|frankly|obviously|ironically|luckily|thankfully|in\s(?:my|our)\s(?:opinion|experience|view)
        |in\s(?:general|theory|fact)|on\sthe\sother\shand|for\s(?:example|instance|once)|to\sbe\s(?:honest|fair)
        |(?:for|to)\sme,|if\syou\sask\sme|i\s(?:think|guess|suppose|mean|reckon)(?=\s?(?:[,.!]|\Z))|imo|imho|tbh
        |like\s(?:most|all|any|every)\w*|which\s(?:i|we|nobody|reminds)|am\si\sright|amirite
        |(?:now\s)?(?:that|there)(?:'?s|\sis|\swas)\s(?:what|why|how|all|the|my|our|something|a)\b(?!.*\?)
        |the\s(?:one|only|best|worst|bane|story)\b(?!.*(?:\?|please))
        |my\s(?:favou?rite|least|old|one|only)\b(?!.*(?:\?|please))
        |what\san?|such\san?|gotta\slove|can'?t\slive|(?:i\s)?(?:love|hate)\s(?:it|them)
        |(?:[\w']+\s){1,5}?[\w']+,\s(?:is|was|has|are|were)(?!.*\?)
    )\b
    |(?:huh|eh|right|lol|haha|ugh|meh|yay|finally|at\slast|maybe|probably|mostly|too|really|etc|whatever)\W*\Z
    |(?:lol|haha|ugh|meh|yay)\b(?!.*(?:\?|please|\byou|\bmy\b))
    """,
    re.VERBOSE,
)
_OPEN_ENDED = re.compile(
    r"(?:,|\b(?:and|or))\s?(?:whatever|etc|you name it|so on|the (?:lot|works|usual)|all (?:of )?(?:it|that)"
    r"|(?:any|every)thing|that (?:sort|kind) of|(?:stuff|things) like|the like)\b"
)
_ITEM = r"[a-z][a-z-]*(?: [a-z-]+)?"
_LIST = re.compile(rf"(?:and |{_ITEM}(?:, | and | or | & ))[a-z]")
_PREDICATE = re.compile(r"\b(?:are|were|all|both)\b")
_ASKING = re.compile(r"[?\d]|\b(?:please|pls|thanks|now|again|today|tomorrow|tonight|my|me|asap|urgent)\b")
_SENTENCE = re.compile(
    r"""(?:(?:please|pls|just|now|quick(?:ly)?|ok(?:ay)?|hi|hello|hey|yes|no|sorry|thanks|help)\b
    |(?:oh|u[hm]+|erm?|hm+|wait|actually|also|and\s(?:i|we))\b
    |(?:i|we|my|our|you|your|it|this|the|what|when|where|which|who|why|how|is|are|can|could|will|would|do|does
        |some(?:thing|where)?|an?|from|to|in|into|for|add|ask|book|cancel|check|close|create|delete|find|fix|get|give
        |go|list|look|make|open|pause|play|put|remind|reset|restart|roll|run|search|send|set|show|shuffle|skip
        |start|stop|tell|translate|try|turn|undo|update)\b)""",
    re.VERBOSE,
)


def is_said_to_the_room(text: str) -> bool:
    return bool(_TO_THE_ROOM.search(folded(text, _READ_CHARACTERS)))


def is_only_a_word(name: str, rest: str) -> bool:
    """Whether "name, rest" speaks of the thing and not to the bot."""
    if not _WORD_LIKE.fullmatch(name):
        return False
    said = folded(rest, _READ_CHARACTERS)
    if _REMARK.match(said):
        return True
    if _TO_THE_ROOM.search(said):
        return not re.search(r"\A(?:ask|tell|remind|(?:can|could|would|will) you)\b", said)
    if _SENTENCE.match(said):
        return False
    if _OPEN_ENDED.search(said):
        return "please" not in said
    # A capital marks a place or a title, which is what a bot is given: "weather, Oslo and Bergen".
    listed = _LIST.match(said if rest.isupper() else rest.lstrip()[:_READ_CHARACTERS])
    return bool(listed and (_PREDICATE.search(said) or not _ASKING.search(said)))
