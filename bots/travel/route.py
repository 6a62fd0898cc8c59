"""Telling where a journey starts from where it ends."""

from collections.abc import Callable
from dataclasses import dataclass

from bots.travel.slots import Reading, Slot
from bots.travel.words import Unusable

_ARTICLE = r"(?: (?:the|my|our|a))?"
_CUES = {
    "origin": r"\b(?:from|form|out of|between|leav\w+|depart\w*|(?:up|meet me|meet us|im|am|were|are"
    r"|start\w*) (?:at|in|outside))",
    "destination": r"(?:\b(?:to|into|for|towards?|arriv\w+(?: at| in)?|(?:off|be) (?:at|in)"
    r"|destination is|reach)|>)",
}


@dataclass(frozen=True, slots=True)
class Stop:
    """A mention of somewhere to start or end. One that cannot be used has a problem instead of a name."""

    start: int
    end: int
    name: str = ""
    problem: str = ""


def route_slots(
    find_stops: Callable[[Reading], list[Stop]], *, origin: str, destination: str, unknown: str
) -> tuple[Slot, Slot]:
    """The two ends, with their questions. `unknown` answers a reply that names nowhere on the map."""

    def read_both(reading: Reading) -> None:
        words, ends, loose = reading.words, {}, []
        for stop in sorted(find_stops(reading), key=lambda stop: stop.start):
            words.blank(stop.start, stop.end)
            if not words.negated(stop.start):
                if cued := [end for end, cue in _CUES.items() if words.follows(cue + _ARTICLE, stop.start)]:
                    ends[cued[0]] = stop
                else:
                    loose.append(stop)
        order = ["origin", "destination"]
        if len(loose) == 1 and reading.asked != "origin":
            order.reverse()
        ends |= dict(zip((end for end in order if end not in ends), loose, strict=False))
        for end, stop in ends.items():
            if stop.name:
                reading.found[end] = stop.name
            else:
                reading.problems[end] = stop.problem

    def read_bare(reading: Reading) -> None:
        words = reading.words
        aside = words.has("never ?mind|forget|stop|thanks?|bye|all|hi|hello|yes|ok|how|what(?! about)")
        short = 0 < len(words.left_over()) <= 4 and not aside
        if not reading.found and (short or words.has("where|which|options|stations|towns")):
            raise Unusable(unknown)

    return (
        Slot("origin", read_both, origin, read_bare=read_bare, label="pick-? ?up|origin"),
        Slot("destination", lambda _: None, destination, read_bare=read_bare, label="destination"),
    )
