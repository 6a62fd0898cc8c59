"""The dialogue that every desk shares: read a message, ask for what is missing, offer, confirm and book.

A booking is made in one place only: on a plain yes to a question that showed the whole booking.
"""

from bots.travel import intents
from bots.travel.city import places
from bots.travel.desk import Option, Results
from bots.travel.ledger import show
from bots.travel.manage import manage, reopen
from bots.travel.names import find_names
from bots.travel.questions import take_pick, take_topics
from bots.travel.slots import NUMBER, Reading, read_slots
from bots.travel.task import Exchange, Task
from bots.travel.words import Words

_PAGE = 3
_SHORT_ANSWER_WORDS = 8


class Dialogue(Exchange):
    def respond(self) -> None:
        if self._redirected():
            return
        intents.drop_other_requests(self.words, self.desk.name)
        if self._off_topic() or manage(self):
            return
        if self.words.take(intents.RESTART):
            self.task = Task()
            self.notes.append("Let's start again.")
            self._advance(self._read(), [])
        else:
            self._work()

    @property
    def _wanted(self) -> bool:
        return self.desk.name in intents.requested(Words(self.words.original))

    def _redirected(self) -> bool:
        """Pass on a message that is plainly a colleague's, or say whose it is."""
        desk, turn, words = self.desk, self.turn, Words(self.words.original)
        named = [m for m in find_names(words) if m.name in places()]
        for mention in named:
            words.blank(mention.start, mention.end)
        managing = words.has(rf"(?:{intents.CANCEL}|{intents.CHANGE}) (?:my|the|our)")
        services = intents.requested(words, definite=bool(managing) or not desk.visits_places)
        if not desk.visits_places:
            services += [
                f"{places()[m.name].kind}_bot" for m in named if not words.follows("near|to|from|by", m.start)
            ]
        if owner := intents.owner_of_reference(words):
            services = [owner]
        if not services or desk.name in services:
            return False
        if self.task.open and not owner and not managing:
            intents.drop_other_requests(words, desk.name)
            if words.rest != words.text and (words.find(intents.YES) or self._has_details(words)):
                return False
            if desk.visits_places and self.task.asked in ("origin", "destination"):
                if not words.has("need|want|find|book|looking"):
                    return False
        colleague = turn.colleagues.get(services[0])
        if colleague and not turn.addressed and not turn.handed_from:
            turn.hand_off(services[0])
        else:
            who = (
                f"For that, ask **{colleague.display_name}**." if colleague else "I can't help with that one."
            )
            self.ask_again(f"I can {desk.abilities}. {who}")
        return True

    def _has_details(self, words: Words) -> bool:
        reading = Reading(self.desk.name, words, self.turn.now, self.trip, self.task.values, self.task.asked)
        read_slots(self.desk.slots, reading)
        return self.task.asked in reading.found

    def _off_topic(self) -> bool:
        words = self.words
        if self._wanted or words.has(f"{intents.BOOK}|{intents.BOOKING}"):
            return False
        if intents.is_small_talk(words):
            return True
        if not intents.is_general_question(words) or find_names(words):
            return False
        ours = f"{intents.TRAVEL_TALK}|{intents.HELP}|{intents.LIST}|reference|cheapest|nearby|you have"
        labels = "|".join(slot.label for slot in self.desk.slots if slot.label)
        return not (words.has(f"{ours}|{labels}") or take_topics(Words(words.original), offered=True))

    def _read(self) -> Reading:
        task = self.task
        reading = Reading(self.desk.name, self.words, self.turn.now, self.trip, task.values, task.asked)
        read_slots(self.desk.slots, reading)
        slot = next((slot for slot in self.desk.slots if slot.name == task.asked), None)
        if slot and slot.name not in reading.found and slot.name not in reading.problems:
            waived = self.words.has(intents.ANY) or (self.words.has(intents.NO) and not reading.found)
            if slot.optional_answer and waived:
                reading.found[slot.name] = []
            elif self.words.find("same") and slot.name in ("day", "people"):
                entry = self.trip.recall(slot.name, self.words, self.desk.name)
                reading.found.update({slot.name: entry[slot.name]} if entry else {})
        return reading

    def _work(self) -> None:
        words = self.words
        pick = None
        if len(self.task.shown) > 1 and not self.task.booked and self.task.asked != "day":
            pick = take_pick(words, bare=self.task.asked == "offer")
        topics = self._take_topics()
        before = words.rest
        reading = self._read()
        details = bool(reading.found or reading.problems)
        if not self.task.open and not self.task.editing and self._follow_on(reading, topics):
            words.rest = before
            reading = self._read()
        task = self.task
        changed = {name for name, value in reading.found.items() if task.values.get(name) != value}

        if words.has(intents.ABANDON) and not details:
            self._drop()
        elif pick is not None:
            if pick >= len(task.shown):
                self.ask_again(f"The list has only {len(task.shown)}.")
            else:
                task.offer, task.accepted = task.shown[pick], task.accepted or not topics
                self._advance(reading, topics, picked=True)
        elif changed or reading.problems or (topics and (task.offer or self._wanted)):
            self._advance(reading, topics)
        elif task.offer and not task.booked and self._browse(reading):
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
        differs = reading.problems or any(task.values.get(k) != v for k, v in reading.found.items())
        fresh = words.has(r"another|second|also|new|back|return") or (
            self._wanted and words.has("an?|some|any") and not topics
        )
        booking = self.ledger.get(task.booked)
        if booking and differs and not fresh and not topics and "name" not in reading.found:
            searching = set(reading.found) & set(self.desk.search_slots) - {"day", "time"}
            if words.has(intents.CORRECTION) or not searching:
                reopen(self, booking)
                return True
        if booking and (differs or (fresh and self._wanted)):
            self.task = Task()
            if words.has("back|return") and "origin" in task.values:
                self.task.values = {
                    "origin": task.values["destination"],
                    "destination": task.values["origin"],
                }
            return True
        if not booking and fresh and differs:
            self.task = Task()
            return True
        return False

    def _browse(self, reading: Reading) -> bool:
        """Move to another option, if that is what the message asks for."""
        words, task = self.words, self.task
        step = words.has(r"(earlier|later)|(cheaper|cheapest|less expensive)")
        if not (step or words.has(intents.ANOTHER)) or words.has(intents.GOODBYE):
            return False
        if any(task.values.get(slot.name) is None for slot in self.desk.slots if slot.name == "origin"):
            return False
        if task.values.pop("name", None):
            task.shown = [task.offer]
        options = self.desk.search(reading).options
        ids = [option.id for option in options]
        here = next((option for option in options if option.id == task.offer), options[0])
        if step:
            key, sign = ("time", 1 if step[1] == "later" else -1) if step[1] else ("cost", -1)
            rest = [o for o in options if (o.shares.get(key, 0) - here.shares.get(key, 0)) * sign > 0]
            rest.sort(key=lambda option: option.shares[key] * (sign if step[1] else 1))
        else:
            last = max((ids.index(shown) for shown in task.shown if shown in ids), default=-1)
            rest = options[last + 1 :] or [option for option in options if option.id != task.offer]
            if rest and last + 1 == len(options):
                self.notes.append("That's all that match.")
        if not rest:
            if task.offer in ids and "name" in {slot.name for slot in self.desk.slots}:
                task.shown = [task.offer]
            self.ask_again("I have nothing else that fits, but you can change any detail.")
            return True
        task.accepted = False
        self._present(rest, "")
        self._propose(reading, rest[0], announced=True)
        return True

    def _answer(self, reading: Reading) -> bool:
        """Take a yes or a no to an offer, or the name of a detail to change."""
        task, words = self.task, self.words
        if task.asked == "confirm" and intents.agrees(words, f"{intents.BOOK}|{intents.CHANGE}"):
            self._advance(reading, [], confirmed=True)
            return True
        if task.asked in ("confirm", "adjust", "offer") or task.editing:
            if number := words.find(NUMBER):
                example = f"“{number[0][1]} people”, “" + (
                    f"{number[0][1]} nights”"
                    if "nights" in self.desk.booking_slots
                    else f"at {number[0][1]}”"
                )
                self.notes.append(f"I'm not sure what that number is for: say, for example, {example}.")
                self.ask("adjust", "What would you like to change?")
                return True
            for slot in self.desk.slots:
                if (
                    slot.label
                    and words.find(slot.label)
                    and words.has(f"{intents.CHANGE}|wrong|different|^the")
                ):
                    self.ask(slot.name, slot.question)
                    return True
        if task.editing and not task.asked:
            booking = self.ledger.get(task.editing)
            self.notes.append(f"You have {show(booking)}." if booking else "")
            self.ask("adjust", "What would you like to change?")
        elif task.asked in ("confirm", "offer", "adjust") and words.has(intents.NO):
            if task.asked == "adjust" or words.has(f"{intents.THANKS}|{intents.GOODBYE}|not|dont|just"):
                self._drop()
            else:
                self.notes.append(
                    "OK, nothing is changed yet." if task.editing else "OK, I haven't booked it."
                )
                self.ask("adjust", "What would you like to change?")
        elif task.asked == "confirm":
            return False
        elif task.offer and not task.booked and not words.has("not|dont"):
            yes = (
                task.asked in ("offer", "adjust")
                and words.has(intents.YES)
                and not words.has(intents.GOODBYE)
            )
            if not (yes or words.has(intents.BOOK) or (reading.found and task.asked != "more")):
                return False
            if not self.desk.books:
                self.notes.append("There's no need to book: just turn up.")
            task.accepted = True
            self._advance(reading, [])
        else:
            return False
        return True

    def _fall_back(self, reading: Reading) -> None:
        """The message moved nothing on: be polite, start a task, ask again, or decline."""
        task, words, desk = self.task, self.words, self.desk
        booking = self.ledger.get(task.booked)
        refusal = not task.open and words.has(intents.NO)
        starting = self._wanted or reading.found or words.has(r"recommend\w*|suggest\w*")
        if words.has(intents.GOODBYE) or (not starting and (refusal or words.has(intents.THANKS))):
            if task.open and not words.has(intents.GOODBYE):
                self.ask_again("You're welcome. Nothing is booked yet." if desk.books else "")
            else:
                self.notes.append("I haven't booked anything new." if task.open else "")
                welcome = "You're welcome!" if words.has(intents.THANKS) else "All right."
                self.finish(f"{welcome} Enjoy your trip.", offer_more=False)
        elif booking and (starting or words.has(f"{intents.YES}|{intents.BOOK}")):
            self.notes.append(f"Your booking `{booking['reference']}` is confirmed.")
            self.finish("Tell me what else you need.", offer_more=False)
        elif task.asked == "confirm":
            if self._may_be_an_answer():
                self.ask_again("I haven't done it yet: say yes, or tell me what to change.")
        elif starting or (not task.open and words.has(intents.BOOK)):
            self._advance(reading, [])
        elif task.asked == "more" and words.has(intents.YES):
            self.finish("Of course. Tell me what you need.", offer_more=False)
        elif words.has(f"{intents.GREETING}|{intents.HELP}"):
            self.notes.append(f"I can {desk.abilities}.")
            self._advance(reading, [])
        elif task.open:
            if self._may_be_an_answer():
                self.ask_again("Sorry, I didn't catch that.")
        elif words.has(intents.TRAVEL_TALK) or self.turn.handed_from or not words.text:
            self.notes.append(f"I can {desk.abilities}.")
            self._advance(reading, [])

    def _may_be_an_answer(self) -> bool:
        cues = f"{intents.TRAVEL_TALK}|{intents.YES}|{intents.NO}|{intents.ANY}"
        return len(self.words.text.split()) <= _SHORT_ANSWER_WORDS or bool(self.words.has(cues))

    def _drop(self) -> None:
        """End the task. The offer stays, for "a taxi to the hotel" or a change of heart."""
        note = (
            "OK, I've left your booking as it was." if self.task.editing else "OK, I haven't booked anything."
        )
        if self.task.booked or not self.desk.books:
            note = "No problem."
        elif self.task.editing or not self.task.offer:
            self.task = Task(booked=self.task.editing)
        self.task.accepted = False
        self.finish(note)

    def _advance(
        self, reading: Reading, topics: list[str], *, picked: bool = False, confirmed: bool = False
    ) -> None:
        """Take in the new details, then ask the next thing."""
        task, desk = self.task, self.desk
        changed = {name for name, value in reading.found.items() if task.values.get(name) != value}
        task.values.update(reading.found)
        task.values.update(dict.fromkeys(reading.problems))
        desk.settle(reading)
        task.values.update(dict.fromkeys(reading.problems))
        self.notes += reading.problems.values()
        searching = changed & set(desk.search_slots)
        wants = self.words.has(intents.BOOK) and not self.words.has("not|dont")
        task.accepted = bool(
            task.accepted or wants or (task.offer and changed and not searching and not topics)
        )

        blocked = [slot for slot in desk.slots if slot.name in reading.problems and slot.question]
        if not blocked and not desk.has_enough(reading) and not (task.offer and "origin" not in task.values):
            blocked = [
                s for s in map(desk.slot, desk.search_slots) if s.required and task.values.get(s.name) is None
            ]
        if blocked:
            self.ask(blocked[0].name, blocked[0].question)
            return

        results = desk.search(reading)
        option = next((option for option in results.options if option.id == task.offer), None)
        announced = picked and not topics
        if option is None or (searching and not picked and not (task.editing and searching == {"day"})):
            option, announced, confirmed = results.options[0], True, False
            self._present_results(results)
        elif announced:
            self.notes.append(f"**{option.name}** it is.")
        self._tell(option, topics, announced=announced)
        if task.booked:
            self.finish()
        elif confirmed:
            self._book(option)
        else:
            self._propose(reading, option, announced=announced or bool(topics))

    def _present_results(self, results: Results) -> None:
        many = len(results.options) > 1
        lead = results.lead or ("Here's what I found:" if many else "")
        self._present(results.options[: results.fitting or None], lead)

    def _present(self, options: list[Option], lead: str) -> None:
        page = options[:_PAGE]
        self.task.shown, self.task.offer = [option.id for option in page], page[0].id
        if len(page) > 1:
            rows = "".join(f"{n}. **{option.name}**: {option.blurb}\n" for n, option in enumerate(page, 1))
            self.notes.append(f"{lead or 'How about these?'}\n{rows}")
        else:
            self.notes += [lead, f"**{page[0].name}**: {page[0].blurb}." if page[0].blurb else ""]

    def _tell(self, option: Option, topics: list[str], *, announced: bool) -> None:
        if "about" in topics:
            topics = [*topics, "address", "phone"]
        known = [option.facts[topic] for topic in topics if topic in option.facts]
        if known and announced and len(self.task.shown) > 1:
            self.notes.append(f"\nAbout **{option.name}**:")
        self.notes += known
        if topics and not known:
            self.notes += ["I don't have that detail.", option.facts.get("phone", "")]

    def _propose(self, reading: Reading, option: Option, *, announced: bool) -> None:
        task, desk = self.task, self.desk
        self._share(option)
        missing = [slot for slot in map(desk.slot, desk.booking_slots) if task.values.get(slot.name) is None]
        if not desk.books:
            if task.accepted or not announced:
                self.notes += [option.facts["address"], option.facts["hours"]]
            task.accepted = False
            self.finish()
        elif not missing:
            gap = "\n" if self.notes and self.notes[-1].endswith("\n") else ""
            self.notes.append(f"{gap}That's {desk.summary(option, task.values)}.")
            self.ask(
                "confirm", "Shall I change your booking to that?" if task.editing else "Shall I book it?"
            )
        elif task.accepted and not (self.notes and self.notes[-1].endswith("\n")):
            self.ask(missing[0].name, missing[0].question)
        else:
            several = len(task.shown) > 1
            self.ask("offer", f"Would you like to book {f'**{option.name}**' if several else 'it'}?")

    def _book(self, option: Option) -> None:
        task = self.task
        summary = self.desk.summary(option, task.values)
        booking = next((b for b in self.ledger.upcoming() if b["summary"] == summary), None)
        lead = "You already have that booking"
        if not booking:
            booking = self.ledger.save(option.id, summary, task.values, replacing=task.editing)
            lead = "Changed" if task.editing else "Booked"
        self.task = Task(values=task.values, offer=option.id, booked=booking["reference"])
        self._share(option, booking=show(booking))
        self.notes.append(f"{lead}: {summary}. Your reference is `{booking['reference']}`.")
        self.finish(option.facts.get("booked", ""))

    def _share(self, option: Option, booking: str | None = None) -> None:
        values = self.task.values
        details = {name: values.get(name) for name in ("day", "people", "time")} | dict(option.shares)
        self.trip.note(self.desk.name, **details, booking=booking)
