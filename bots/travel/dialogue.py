"""The dialogue that every task bot shares: what a message means, given the question before it.

A booking is made in one place only: on a plain yes to a question that showed the whole booking.
"""

from bots import Turn
from bots.travel import intents
from bots.travel.amendments import manage, reopen
from bots.travel.bookings import show
from bots.travel.city import places
from bots.travel.domain import Domain
from bots.travel.offers import Offers
from bots.travel.out_of_domain import is_aside, is_off_topic, redirect
from bots.travel.place_names import find_names
from bots.travel.questions import take_pick, take_topics
from bots.travel.slots import NUMBER, Reading, read_slots
from bots.travel.task import Task

_SHORT_ANSWER_WORDS = 8
_NO_OBJECTION = r"why not|dont (?:have a preference|mind)|doesnt matter|not (?:fussed|fussy|picky)"


class TaskBot(Domain):
    async def handle(self, turn: Turn) -> None:
        Dialogue(self, turn).respond()


class Dialogue(Offers):
    def respond(self) -> None:
        if is_aside(self) or redirect(self):
            return
        intents.drop_other_requests(self.words, self.domain.name)
        if is_off_topic(self) or manage(self):
            return
        if self.words.take(intents.RESTART):
            self.task = Task()
            self.notes.append("Let's start again.")
            self.advance(self._read())
        else:
            self._work()

    def _read(self) -> Reading:
        task = self.task
        reading = Reading(self.domain.name, self.words, self.turn.now, self.trip, task.values, task.asked)
        read_slots(self.domain.slots, reading)
        if reading.found == {"name": task.offer} and (task.booked or task.asked == "confirm"):
            reading.found.clear()
        slot = next((slot for slot in self.domain.slots if slot.name == task.asked), None)
        if slot and slot.name not in reading.found and slot.name not in reading.problems:
            if slot.optional_answer and self._waives(reading):
                reading.found[slot.name] = []
            elif self.words.find("same") and slot.name in ("day", "people"):
                entry = self.trip.recall(slot.name, self.words, self.domain.name)
                reading.found.update({slot.name: entry[slot.name]} if entry else {})
        return reading

    def _waives(self, reading: Reading) -> bool:
        """Whether a message passes over the preference that was asked for, which is then not asked again."""
        words = self.words
        if words.has(f"{intents.GOODBYE}|{intents.ABANDON}"):
            return False
        if reading.found and not words.has(intents.ANY):
            return self.task.asked != "time" and not words.has(intents.CORRECTION)
        return bool(words.has(f"{intents.ANY}|{intents.NO}|{intents.BOOK}"))

    def _work(self) -> None:
        words = self.words
        pick = None
        if len(self.task.shown) > 1 and not self.task.booked and self.task.asked != "day":
            listed = self.task.asked == "offer" or (self.task.asked == "confirm" and not self.task.accepted)
            pick = take_pick(words, bare=listed)
        topics = self._take_topics()
        before = words.rest
        reading = self._read()
        details = bool(reading.found or reading.problems)
        if not self.task.open and not self.task.editing and self._follow_on(reading, topics):
            words.rest = before
            reading = self._read()
        task = self.task
        changed = reading.changed()

        leaving = words.has(intents.ABANDON) or (
            words.has(intents.JUST_LOOKING) and not topics and not self.wanted
        )
        keeping = task.editing and words.has(intents.UNCHANGED) and not (changed or reading.problems)
        if keeping or (leaving and not details):
            self._drop()
        elif pick is not None:
            if pick >= len(task.shown):
                self.ask_again(f"The list has only {len(task.shown)}.")
            else:
                task.offer, task.accepted = task.shown[pick], task.accepted or not topics
                self.advance(reading, topics, picked=True)
        elif changed or reading.problems or topics:
            self.advance(reading, topics)
        elif task.offer and not task.booked and self.browse(reading):
            return
        elif not self._answer(reading):
            self._fall_back(reading)

    def _take_topics(self) -> list[str]:
        """Read the questions with names hidden, so that "does Gull House have wifi?" is one."""
        words = self.words
        named = [m for m in find_names(words) if m.name in places()]
        for mention in named:
            words.blank(mention.start, mention.end)
        topics = take_topics(words, offered=bool(self.task.offer or named))
        for m in named:
            words.rest = words.rest[: m.start] + words.text[m.start : m.end] + words.rest[m.end :]
        return topics

    def _follow_on(self, reading: Reading, topics: list[str]) -> bool:
        """With no task open, tell a correction of the last booking from a new request. True if either."""
        task, words = self.task, self.words
        differs = reading.problems or reading.changed()
        fresh = words.find(r"another|second|also|new|back|return") or (
            self.wanted and words.has("an?|some|any") and not topics
        )
        booking = self.bookings.get(task.booked)
        if booking and differs and words.has("too|again|as well") and not (fresh or topics):
            self.task = Task(values=task.values, offer=task.offer, accepted=True)
            return True
        if booking and differs and not fresh and not topics and "name" not in reading.found:
            searching = set(reading.found) & set(self.domain.search_slots) - {"day", "time"}
            if words.has(intents.CORRECTION) or not searching:
                reopen(self, booking)
                return True
        if booking and (differs or (self.wanted and (fresh or words.has("need|want|find")) and not topics)):
            self.task = Task()
            if words.has("back|return") and "origin" in task.values:
                self.task.values = {
                    "origin": task.values["destination"],
                    "destination": task.values["origin"],
                    **({"day": task.values["day"]} if self.domain.visits_places else {}),
                }
            return True
        if not booking and fresh and differs and not words.has("also"):
            self.task = Task()
            return True
        return False

    def _answer(self, reading: Reading) -> bool:
        """Take a yes or a no to an offer, or the name of a detail to change."""
        task, words = self.task, self.words
        if task.asked == "confirm" and intents.agrees(words, f"{intents.BOOK}|{intents.CHANGE}"):
            self.advance(reading, confirmed=True)
            return True
        if task.asked in ("confirm", "adjust", "offer") or task.editing:
            if words.find(rf"(?<!of the )(?<!of those ){NUMBER}"):
                other = "4 nights" if "nights" in self.domain.booking_slots else "at 7"
                self.notes.append(
                    f"I'm not sure what that number is for. Say it like “4 people” or “{other}”."
                )
                self.ask("adjust", "What would you like to change?")
                return True
            for slot in self.domain.slots:
                if (
                    slot.label
                    and words.find(slot.label)
                    and words.has(f"{intents.CHANGE}|wrong|different|^the")
                ):
                    self.ask(slot.name, slot.question)
                    return True
        if task.editing and not task.asked:
            booking = self.bookings.get(task.editing)
            self.notes.append(f"You have {show(booking)}." if booking else "")
            self.ask("adjust", "What would you like to change?")
        elif task.asked in ("confirm", "offer", "adjust") and words.has(intents.NO):
            if (
                task.asked == "adjust"
                or not self.domain.books
                or words.has(f"{intents.THANKS}|{intents.GOODBYE}|not|dont|just")
            ):
                self._drop()
            else:
                self.notes.append(
                    "OK, nothing is changed yet." if task.editing else "OK, I haven't booked it."
                )
                self.ask("adjust", "What would you like to change?")
        elif task.asked == "confirm":
            if not (reading.found or (self.wanted and self.words.has("need|want|like"))):
                return False
            self.advance(reading)  # they repeat what was understood, so show that it was
        elif task.offer and not task.booked and (words.has(_NO_OBJECTION) or not words.has("not|dont")):
            yes = (
                task.asked in ("offer", "adjust")
                and words.has(f"{intents.YES}|{intents.ANY}|that one")
                and not words.has(intents.GOODBYE)
            )
            if not (yes or words.has(intents.BOOK) or (reading.found and task.asked != "more")):
                return False
            if not self.domain.books and words.has(intents.BOOK):
                self.notes.append("There's no need to book: just turn up.")
            task.accepted = (
                task.accepted or bool(yes and words.has(intents.YES)) or not words.has("are there|is there")
            )
            self.advance(reading)
        else:
            return False
        return True

    def _fall_back(self, reading: Reading) -> None:
        """The message moved nothing on: be polite, start a task, ask again, or decline."""
        task, words, domain = self.task, self.words, self.domain
        booking = self.bookings.get(task.booked)
        refusal = not task.open and words.has(intents.NO)
        starting = self.wanted or reading.found or words.has(r"recommend\w*|suggest\w*")
        if words.has(intents.GOODBYE) or (not starting and (refusal or words.has(intents.THANKS))):
            if task.open and domain.books and not words.has(intents.GOODBYE):
                self.ask_again("You're welcome. I haven't booked it yet.")
            else:
                self.notes.append("I haven't booked anything new." if task.open and domain.books else "")
                welcome = "You're welcome!" if words.has(intents.THANKS) else "All right."
                self.finish(f"{welcome} Enjoy your trip.", offer_more=False)
        elif booking and (starting or words.has(f"{intents.YES}|{intents.BOOK}")):
            self.notes.append(f"Your booking `{booking['reference']}` is confirmed.")
            self.finish("Tell me what else you need.", offer_more=False)
        elif task.open and words.has("reference"):
            self.ask_again("You'll get a reference once it's booked.")
        elif task.asked == "confirm":
            if self._may_be_an_answer():
                self.ask_again("I haven't done it yet: say yes, or tell me what to change.")
        elif starting or (not task.open and words.has(intents.BOOK)):
            self.advance(reading)
        elif task.asked == "more" and words.has(intents.YES):
            self.finish("Of course. Tell me what you need.", offer_more=False)
        elif words.has(f"{intents.GREETING}|{intents.HELP}"):
            self.notes.append(f"I can {domain.abilities}.")
            self.advance(reading)
        elif task.open:
            blocked = any(slot.name == task.asked for slot in domain.slots)
            if blocked and words.has(f"{intents.BOOK}|{intents.YES}|{intents.ANY}"):
                self.ask_again("I need to know this first.")
            elif self._may_be_an_answer():
                self.ask_again("Sorry, I didn't catch that.")
        elif (
            words.has(f"{intents.TRAVEL_TALK}|cuisines?")
            or self.turn.handed_from
            or not words.text
            or (self.turn.addressed and words.has("need|want|find|id like|can you"))
        ):
            self.notes.append(f"I can {domain.abilities}.")
            self.advance(reading)

    def _may_be_an_answer(self) -> bool:
        cues = f"{intents.TRAVEL_TALK}|{intents.YES}|{intents.NO}|{intents.ANY}|i (?:want|need)|id like"
        return len(self.words.text.split()) <= _SHORT_ANSWER_WORDS or bool(self.words.has(cues))

    def _drop(self) -> None:
        """End the task. The offer stays, for "a taxi to the hotel" or a change of heart."""
        note = (
            "OK, I've left your booking as it was." if self.task.editing else "OK, I haven't booked anything."
        )
        if self.task.booked or not self.domain.books:
            note = "No problem."
        elif self.task.editing or not self.task.offer:
            self.task = Task(booked=self.task.editing)
        self.task.accepted = False
        self.finish(note)
