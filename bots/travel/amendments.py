"""Listing, cancelling and reopening the bookings that a person already has."""

from bots.travel import dates, intents
from bots.travel.bookings import Booking, show
from bots.travel.place_names import find_names
from bots.travel.questions import take_pick
from bots.travel.task import Exchange, Task
from bots.travel.words import MAX_CHARACTERS, Unusable, Words

_MOST_LISTED = 9


def manage(exchange: Exchange) -> bool:
    """Answer a message about existing bookings. False leaves the turn open, perhaps with one reopened."""
    words, task = exchange.words, exchange.task
    if task.asked == "cancel" and _answer_cancel(exchange):
        return True
    if task.asked == "which":
        if words.has(f"{intents.NO}|{intents.ABANDON}|{intents.KEEP}|neither|none"):
            exchange.finish("OK, I've left your bookings as they are.")
            return True
        if len(chosen := _meant(exchange, picking=True)) == 1:
            if task.target == "change":
                exchange.words = Words(task.request)
            return _act(exchange, task.target, chosen)
        if not words.has(intents.BOOK):
            exchange.ask_again("Give me its number in the list, or its reference.")
            return True
        exchange.task = task = Task()
    if words.has(
        rf"cancell?ation (?:policy|fee|charge)|free cancell?ation|(?:{intents.CANCEL}) (?:it )?later"
    ):
        exchange.ask_again("You can change or cancel free of charge.")
        return True
    if words.has(intents.KEEP) and words.has(intents.CANCEL):
        exchange.ask_again("OK, I haven't cancelled anything.")
        return True

    existing = words.has(rf"{intents.REFERENCE}|(?:my|our) (?:\w+ )?(?:{intents.BOOKING})")
    drafting = task.open and not task.editing and not task.booked and not existing
    if words.has(intents.CANCEL):
        named = words.has(intents.BOOKING) or words.has("my|our") or dates.mentions_day(words.text)
        if drafting and not (named and exchange.bookings.upcoming()):
            exchange.task = Task()
            exchange.trip.forget(exchange.domain.name)
            exchange.finish("OK, I've dropped that request. Nothing was booked.")
            return True
        return _act(exchange, "cancel", _meant(exchange))
    if not task.open and words.has(r"(?:earlier|later) (?:train|one)") and exchange.bookings.upcoming():
        return _act(exchange, "change", _meant(exchange))
    if not exchange.domain.books and not words.has(f"{intents.BOOKING}|{intents.LIST}|my|our"):
        return False
    if words.has(intents.CHANGE) and not drafting and not task.editing:
        if (
            existing
            or task.booked
            or words.has(rf"(?:{intents.CHANGE}) (?:my|our|the|it|to an? (?:earlier|later))")
        ):
            return _act(exchange, "change", _meant(exchange))
    elif words.has(f"{intents.LIST}|{intents.REFERENCE}") and not task.editing:
        return _act(exchange, "list", _meant(exchange) if words.has(intents.REFERENCE) else None)
    if not task.open and words.has(r"reference|confirmation (?:number|code)") and not words.has(intents.BOOK):
        return _act(exchange, "list", _meant(exchange))
    return False


def reopen(exchange: Exchange, booking: Booking) -> None:
    exchange.task = Task(
        values=dict(booking["values"]), offer=booking["option"], accepted=True, editing=booking["reference"]
    )


def _answer_cancel(exchange: Exchange) -> bool:
    words, booking = exchange.words, exchange.bookings.get(exchange.task.target)
    if not booking:
        return False
    words.take(booking["reference"].lower())
    if intents.agrees(words, intents.CANCEL):
        booking["cancelled"] = True
        exchange.task = Task()
        exchange.trip.forget(exchange.domain.name)
        exchange.finish(f"Cancelled: {show(booking)}.")
    elif words.has(intents.CHANGE):
        reopen(exchange, booking)
        return False
    elif words.has(f"{intents.NO}|{intents.KEEP}|{intents.ABANDON}"):
        exchange.finish(f"OK, I've kept your booking `{booking['reference']}`.")
    elif words.find(intents.REFERENCE):
        return False
    elif not intents.is_general_question(words):
        exchange.ask_again("I haven't cancelled anything yet: I need a plain yes or no.")
    return True


def _meant(exchange: Exchange, *, picking: bool = False) -> list[Booking]:
    """The bookings that a message may mean, going by reference, position, name, day and then context."""
    words, task, bookings = exchange.words, exchange.task, exchange.bookings.upcoming()[-_MOST_LISTED:]
    if found := words.has(intents.REFERENCE):
        booking = exchange.bookings.get(f"{found['prefix']}-{found['code']}".upper())
        return [booking] if booking else []
    scratch = words.afresh()
    if (index := take_pick(scratch, bare=picking)) is not None and index < len(bookings):
        return bookings[index:][:1]
    clues = [mention.name for mention in find_names(scratch)]
    for day in scratch.find(dates.DAY):
        if not scratch.follows(r"\bto", day.start()):
            try:
                clues.append(dates.show_day(dates.to_date(day, exchange.turn.now.date()).isoformat()))
            except Unusable:
                continue
    if fitting := [b for b in bookings if clues and all(clue in b["summary"] for clue in clues)]:
        return fitting
    if picking:
        return []
    latest = [b for b in bookings if b["reference"] in (task.booked, task.editing)]
    return latest if latest and not words.has("all|both|other|bookings|my|our") else bookings


def _act(exchange: Exchange, action: str, bookings: list[Booking] | None) -> bool:
    domain, words = exchange.domain, exchange.words
    if bookings is None:
        bookings = exchange.bookings.upcoming()[-_MOST_LISTED:]
    if not bookings:
        _none_found(exchange)
    elif bookings[0]["cancelled"]:
        exchange.ask_again(f"`{bookings[0]['reference']}` is already cancelled.")
    elif action == "list":
        specific = words.has(f"{intents.REFERENCE}|reference|{intents.SERVICES[domain.name].nouns}")
        others = [e["booking"] for e in exchange.trip.booked() if e["bot"] != domain.name and not specific]
        rows = [*map(show, bookings), *others]
        bullets = "".join(f"- {row}\n" for row in rows)
        exchange.ask_again(f"You have:\n{bullets}\n" if rows[1:] else f"You have {rows[0]}.")
    elif len(bookings) > 1:
        everything = exchange.bookings.upcoming()[-_MOST_LISTED:]
        exchange.task = Task(target=action, request=words.original[:MAX_CHARACTERS])
        exchange.notes.append("I can do one at a time:\n" if words.has("all|both") else "You have:\n")
        exchange.notes.append("".join(f"{n}. {show(b)}\n" for n, b in enumerate(everything, 1)) + "\n")
        exchange.ask("which", f"Which {domain.noun} booking shall I {action}?")
    elif action == "cancel":
        exchange.task.target, exchange.task.editing = bookings[0]["reference"], ""
        exchange.notes.append(f"You have {show(bookings[0])}.")
        exchange.ask("cancel", "Shall I cancel it?")
    else:
        words.take(intents.REFERENCE)
        reopen(exchange, bookings[0])
        return False
    return True


def _none_found(exchange: Exchange) -> None:
    domain, turn = exchange.domain, exchange.turn
    elsewhere = [e["bot"] for e in exchange.trip.booked() if e["bot"] in turn.colleagues]
    specific = exchange.words.has(f"{intents.REFERENCE}|{intents.SERVICES[domain.name].nouns}")
    if elsewhere and not (specific or turn.addressed or turn.handed_from):
        turn.hand_off(elsewhere[0])
    elif exchange.words.has(intents.REFERENCE):
        exchange.ask_again("I can't find that reference among your bookings.")
    else:
        exchange.ask_again(f"You have no {domain.noun} bookings with me.")
