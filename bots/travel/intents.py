"""What a message is for: agreeing, refusing, closing, managing a booking, or asking for a service."""

import re
from copy import copy
from dataclasses import dataclass

from bots.travel.place_names import find_names
from bots.travel.words import Words, pattern

THANKS = r"thanks?|thankyou|thx|ty|ta|cheers|appreciated?"
GOODBYE = (
    r"(?:good ?)?bye|see (?:you|ya)|good ?night|have a (?:\w+ )?(?:day|night|evening|one)|all (?:set|done)"
    r"|(?:thats|thatll be|that (?:is|was|will be|should be|would be)|have) (?:all|everything)|thats it"
    r"|that (?:is|will be|should be) it|nothing (?:else|more)|all (?:that )?i (?:need"
    r"|needed)|im (?:good|done)|(?:me|us|all) sorted"
)
GREETING = r"hi|hello|hey|hiya|howdy|greetings|good (?:morning|afternoon|evening)|^morning|anyone there"
HELP = r"help|what (?:else )?(?:can|do) you do|how does (?:this|it) work|who (?:else )?is here"
YES = (
    r"ye[sap]|yeah|yup|^y$|sure|ok(?:ay)?|alright|confirm(?:ed)?|correct|absolutely|definitely|of course"
    r"|go ahead|go for it|do it|please do|^please\W*$|perfect|great|fine|lovely|sounds? good|looks good"
    r"|works|(?:will|thatll|would|should) (?:work|do)|take it"
    r"|go with (?:it|that)|why not|like the (?:look|sound) of"
    r"|(?:thats|that is) (?:right|good)|seems (?:fine|good)"
)
NO = (
    r"^\W*(?:(?:um+|oh|actually|sorry)\W+)?(?:no(?! preference| idea| particular)|nope|nah|n)"
    r"|dont (?:book|reserve|do)"
    r"|not (?:now|yet|right now)"
)
BOOK = r"book|reserve|(?:make|like|need|want) (?:a|the) (?:booking|reservation)"
JUST_LOOKING = (
    r"(?:dont|no) (?:need|want)(?: \w+){0,3} (?:book\w*|reserv\w+)|(?:dont|not) (?:book|reserve)\w*"
    r"|just (?:looking|browsing|checking)|not ready"
)
ABANDON = (
    r"never ?mind|forget (?:it|that|about it)|^stop|changed my mind(?!.* book)|leave it"
    r"|dont bother|no longer need"
)
RESTART = r"start (?:over|again)|from scratch"
ANY = (
    r"(?:doesnt|dont) (?:really )?(?:matter|mind|care)|no preference"
    r"|dont have an? (?:\w+ ){0,2}preference|whatever"
    r"|not (?:fussy|fussed|picky|bothered|particular|important|sure)|any(?:where|thing|time)?(?! else| but)"
    r"|either|whenever|wherever|you (?:can )?(?:choose|pick|decide)|surprise me|up to you|dont know"
    r"|dunno|not really|no idea|no particular"
)
ANOTHER = (
    r"(?:something|anything|somewhere|anywhere|what) (?:else|different)|another"
    r"|(?<!any )other(?! than)|others|any other (?!type)\w+|alternatives?"
    r"|different (?:one|place)|more options|show me more|^more\W*$|next one|not that one|dont like"
    r"|(?:my|the|our) options"
)
CORRECTION = r"actually|instead|make (?:it|that)|i meant?|sorry|^no|not|rather|but"
CHANGE = r"change|move|amend|modify|reschedule|switch|update|extend|push"
# "My train was cancelled" is news, and "I want it cancelled" a request.
_NOT_NEWS = "".join(
    f"(?<!{word} )" for word in ["was", "were", "is", "are", "been", "got", "has", "have", "had", "they"]
)
CANCEL = rf"{_NOT_NEWS}cancell?ed|cancel(?:l?ing)?|cancell|call (?:it )?off|scrap"
KEEP = rf"(?:dont|not|never|no need|didnt|wont|without)(?: \w+){{0,3}} (?:{CANCEL})|keep (?:it|the|my|that)"
UNCHANGED = (
    r"(?:keep|leave) (?:it|that|things|everything|(?:my|the|our) (?:booking|reservation|original|old))"
    r"(?!.* but )|as (?:it (?:was|is)|is|before)\W*$|stick (?:with|to) (?:the original|what)"
    r"|(?:dont|no need to)(?: want to)? (?:change|move) (?:it|that|anything)|no changes?"
    r"|(?:put|change) it back"
)
BOOKING = r"bookings?|reservations?"
LIST = (
    r"(?:show|list|see|check|what|whats|which|when|any|find"
    rf"|remind)(?: \w+){{0,4}} (?:my|our) (?:\w+ )?(?:{BOOKING})"
    r"|^\W*(?:my |list |show )?(?:\w+ )?(?:bookings|reservations)\W*$|^my booking\W*$"
    r"|(?:have|did) i book(?:ed)?"
    rf"|i(?:ve| have) booked\W*$|do i have (?:an?|any) (?:\w+ )?(?:{BOOKING})|(?:{BOOKING}) do i have"
)
REFERENCE = r"(?P<prefix>ht|rs|tr|tx)-?(?P<code>\d[a-z0-9]{5})"
TRAVEL_TALK = (
    rf"{BOOK}|{BOOKING}|recommend\w*|suggest\w*|looking for|options?|available|availability|trip|visit\w*"
    r"|stay\w*|travel\w*|price\w*|area|town|city|places?|people|nights|leav\w+|arriv\w+|depart\w*|serves?"
)

_SMALL_TALK = (
    r"weather|rain\w*|football|soccer|jokes?|poem|president|election|bitcoin|stocks?"
    r"|homework|recipe|meaning of"
    r"|capital of|what (?:time|day) is it\W*$"
)
_TRIVIA = (
    r"^\W*(?:who|why(?! not)|whats|what(?! about| else| other)|how(?! about)|tell me|write|sing|explain"
    r"|did you|do you (?:like|think|believe))"
)
_PAST = (
    r"was|wasnt|werent|(?:we|they|\w+s) were|had|didnt|went|took|ate|saw|got|missed|stayed"
    r"|visited|loved|hated"
    r"|liked|enjoyed|broke|ran|came|left|lost|forgot|arrived|turned up|used to"
)
_LONG_AGO = r"yesterday|ago|last (?:night|week|weekend|month|year|time|summer|winter|spring|autumn)"
_ASKING = (
    rf"{BOOK}|{BOOKING}|{CHANGE}|{THANKS}|{ANOTHER}|{REFERENCE}|cancel|need\w*|want\w*|find|look\w*|hop(?:e|ing)"
    r"|wonder\w*|think\w*|plann?\w*|recommend\w*|suggest\w*|please|pls|help|can|could|would|will|should|id|ill"
    r"|lets|get|give|show|tell|send|try|make|meant?|actually|instead|sorry|told|asked"
    r"|after an?|any\w*|some\w+"
    r"|am|im|is|are|ive|have|has|now|today|tonight|tomorrow|next|this time"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|for \d+|^\W*(?:what\w*|when|where|which|how|was|did|ye[sap]|yeah|no|ok|an?)"
)
_AGREEABLE = (
    "a absolutely ahead all also and as be booking can cheers code confirmation could do exactly excellent "
    "for from get give go good i id ill im is it its just lets like looks love make me much my need nice now "
    "number oh on one please pls provide ref reference reservation right send so sounds table room tickets "
    "thank thanks that thats the them then thing this to us very want we well will with would you at in of "
    "brilliant awesome wonderful cool indeed try itll thatll restaurant ticket tix hotel taxi train"
)
_FILLERS = frozenset(_AGREEABLE.split())
_QUALIFIED = (
    r"(?<!why )not|no|dont|but|if|unless|wait|first|maybe|actually|instead|rather|make (?:it|that)|yeah right"
    r"|^\W*(?:is|does|will|would|should) (?:it|that|i)|^\W*(?:can|could) i|i (?:will"
    r"|can)(?! take| also| need)|ill(?! take| also| need)"
)


@dataclass(frozen=True, slots=True)
class Service:
    nouns: str
    prefix: str = ""


SERVICES = {
    "hotel_bot": Service(
        r"hotels?|guesthouses?|b ?& ?bs?|bed and breakfast|hostels?|accomm?odations?|lodging|rooms?"
        r"|(?:places?|somewhere|where) to (?:stay|sleep)|a bed",
        "HT",
    ),
    "restaurant_bot": Service(
        r"restaurants?|tables?|(?:places?|somewhere|something|where|bite) to (?:eat|dine)|dinner|lunch|food"
        r"|hungry|eatery|eat|dine|dining|a meal",
        "RS",
    ),
    "train_bot": Service(r"trains?(?! station)|rail|timetable", "TR"),
    "taxi_bot": Service(
        r"taxis?|(?:mini)?cabs?|(?<!boat )(?<!train )ride|lift|pick(?:ed| me| us) up|commute"
        r"|(?:send|book|order) a car(?! park)",
        "TX",
    ),
    "attraction_bot": Service(
        r"attractions?|museums?|galler(?:y|ies)|colleges?|(?<!car )(?<!to )(?<!i )parks?|theatres?|cinemas?"
        r"|night ?clubs?|nightlife|sights|sightseeing|entertainment|boat trips?"
        r"|(?:places?|(?:some|any)(?:where|thing)|things?|stuff|much|what(?:s| is)(?: there)?|what)"
        r"(?: (?:fun|good|nice|interesting|indoors?))?(?: for (?:\w+ ){1,2}?| )to (?:do|see|visit)"
        r"(?! with (?:it|that|this|you))"
        r"|what (?:else )?(?:can|could|should|shall) (?:we|i|(?:the )?(?:kids|children)) (?:do|see|visit)"
        r"(?! about| to | if (?!it))"
        r"|(?:where (?:\w+ ){1,2}|somewhere to )take (?:the|my|our) (?:kids|children|family)"
        r"|(?:kids|children) (?:busy|entertained|amused)|activities|rainy (?:day|morning|afternoon)"
        r"|(?:places?|somewhere) to go(?! for| to| out)"
        r"|worth (?:seeing|a visit)|day out|tourists?"
    ),
}
_LANDMARK = (
    r"\b(?:from|to|near|nearby|as|at|by|between|with|after|before|leave|leaving|around|for (?=my|our|the)"
    r"|between .* and|have|has|serve|serves|as in) ?(?:(?:the|my|our|that|this"
    r"|an?)(?: \w+)?)?|\bin time for(?: \w+)?"
)
_NO_LANDMARK = r"help.* with.*|\b(?:im|am|were|are) after.*|\b(?:go|going|travel\w*|there) by"
_DEFINITE = r"\b(?:the|my|our|that|this|their|its)(?: \w+)?"
_CLAUSE_BREAK = (
    r"[.!?;]+(?!\d)|,? (?:and|plus|then|also|as well as)(?= (?:an?|i|we|also|then|book|some\w*|find)\b)"
)


def requested(words: Words, start: int = 0, end: int | None = None, *, definite: bool = True) -> list[str]:
    """The services that a stretch of a message is about, in order.

    One that only serves as a landmark ("near the hotel") doesn't count. Without `definite`, nor does
    any that follows "the" or "my".
    """
    found = [
        (match.start(), bot)
        for bot, service in SERVICES.items()
        for match in pattern(service.nouns).finditer(words.rest, start, end or len(words.rest))
        if not words.negated(match.start())
        and (not words.follows(_LANDMARK, match.start()) or words.follows(_NO_LANDMARK, match.start()))
        and (definite or not words.follows(_DEFINITE, match.start()))
    ]
    return list(dict.fromkeys(bot for _, bot in sorted(found)))


def drop_other_requests(words: Words, own: str) -> None:
    """Blank the clauses that ask for another service, so that its details are not taken for ours."""
    start, theirs, unnamed = 0, False, copy(words)
    for mention in find_names(words):  # "Heron Park" asks for no park
        unnamed.blank(mention.start, mention.end)
    for end in [*(cut.start() for cut in re.finditer(_CLAUSE_BREAK, words.rest)), len(words.rest)]:
        if end > start and (services := requested(unnamed, start, end, definite=False)):
            theirs = own not in services
        if theirs:
            words.blank(start, end)
        start = end


def owner_of_reference(words: Words) -> str | None:
    found = words.has(REFERENCE)
    return next((bot for bot, s in SERVICES.items() if found and s.prefix == found["prefix"].upper()), None)


def agrees(words: Words, verb: str) -> bool:
    """Whether a message is a plain yes, or repeats the verb, with nothing in it that nobody understood."""
    if words.clipped or words.has(_QUALIFIED):
        return False
    rest, count = pattern(f"{YES}|{verb}").subn(" ", words.rest)
    hesitant = "?" in words.text and not words.has(r"(?:can|could|would|will) (?:you|i)")
    return count > 0 and not hesitant and _FILLERS.issuperset(re.findall(r"[^\W_]+", rest))


def is_small_talk(words: Words) -> bool:
    return bool(words.has(_SMALL_TALK))


def is_remark(words: Words) -> bool:
    """Whether a message only tells of a past journey, stay or outing, and asks for nothing."""
    if "?" in words.text or not words.has(_PAST) or words.has(_ASKING):
        return False
    return bool(requested(words) or words.has(_LONG_AGO))


def is_general_question(words: Words) -> bool:
    return bool(words.has(_TRIVIA))
