"""Questions about an offer, and picks from a list."""

from bots.travel.words import Words

_IT = (
    r"(?:it|they|that(?: one| place)?|this(?: one| place)?|(?:the|this|that) (?:hotel"
    r"|guesthouse|restaurant)|~+)"
)
_YES_NO_QUESTION = (
    rf"(?:(?:does|do|is|are|has|if|whether) (?:the )?{_IT}(?! (?:possible|be)\b)"
    r"|is there(?= (?:free )?(?:parking|wifi)))"
    r"[^.?!,]*"
)
_TOPICS = {
    "price": r"how much|(?<!care about )(?:the|its|their|what|whats|and|total) (?:price|cost|fare"
    "|fee)s?(?: range)?"
    r"(?! (?:range )?(?:doesnt|is not|isnt|should))|(?:entrance|entry|admission)(?: fees?)?"
    r"|cost(?![^.?!]* doesnt matter)|a fee|(?:that|this|ticket) price"
    r"|^(?:price|fare)s?\W*$",
    "address": r"add?ress|post ?code|postal code|zip|whereabouts|where is (?:it|that|the|~+)|wheres|(?:what"
    r"|which) (?:area|part)",
    "phone": r"(?:tele)?phone(?: number)?|contact(?: number)?|their number"
    r"|number (?:(?:that )?(?:i|we) can|to) (?:ring|call|reach)",
    "hours": r"(?:opening )?hours\b(?<!\d hours)|opens?(?! to)|closes?(?! to| by)"
    r"|opening times|check-? ?in time",
    "duration": r"how long|duration|(?:travel|journey) time",
    "times": r"(?:departure|arrival|pick-? ?up) times?|(?:when|what time) (?:does|will|do|is)",
    "id": r"train (?:id|number)|car type|(?:type|kind|make) of car|(?:what|which) car",
    "return": r"return (?:tickets?|fares?)|round trip",
    "stars": r"how many stars|what star ratings?|(?:the|its|their) (?:star )?rating",
    "type": r"what (?:type|kind|sort) of (?:food|attraction|place|hotel) (?:is|do they|does)",
    "about": r"tell me (?:more|about)|more about|info(?:rmation)?|details",
}
_PROPERTIES = {
    "parking": r"parking|car park",
    "wifi": r"wifi|internet",
    "price": r"expensive|cheap|pricey|moderate\w*|free(?! wifi| parking| internet)",
    "stars": r"stars?|rating",
    "address": r"north|south|east|west|centre|central|located|far",
    "type": r"serves?|an? (?:hotel|guesthouse)",
    "changes": r"direct|non-?stop",
    "unlisted": r"pool|gym|spa|pets?|dogs?|breakfast|wheelchair|accessible|vegan|gluten|menu|bar|bikes?",
}
_ORDINALS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "last": -1}


def take_topics(words: Words, *, offered: bool) -> list[str]:
    """What a message asks about. "Does it have parking?" is taken whole, so that it sets no filter."""
    topics = [topic for topic, source in _TOPICS.items() if words.find(source)]
    if offered:
        clauses = [
            *words.find(_YES_NO_QUESTION),
            *words.find(r"^(?:and |what about |any )?(?:parking|wifi)\?"),
        ]
        for clause in clauses:
            inside = Words(clause[0])
            if asked := [topic for topic, source in _PROPERTIES.items() if inside.has(source)]:
                topics += asked
                words.blank(*clause.span())
    for source in _TOPICS.values():
        words.take(source)
    return list(dict.fromkeys(topics))


def take_pick(words: Words, *, bare: bool) -> int | None:
    """The index meant by "the second one" or "number 2", and by a lone "2" if `bare`."""
    ordinal = "|".join(_ORDINALS)
    if found := words.take_last(rf"({ordinal})(?: (?:one|option|place|booking)|(?=(?: please)?\W*$))"):
        return _ORDINALS[found[1]]
    found = words.take_last(r"(?:number |option |#)(\d)")
    if not found and bare:
        found = words.take_last(r"^(?:book )?(\d)(?: please)?\W*$")
    return int(found[1]) - 1 if found and found[1] != "0" else None
