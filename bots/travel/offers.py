"""Moving a task on: ask for what is missing, offer, confirm and book."""

from collections.abc import Sequence

from bots.travel import intents
from bots.travel.bookings import show
from bots.travel.domain import Option
from bots.travel.slots import Reading, Slot
from bots.travel.task import Exchange, Task

_PAGE = 3


class Offers(Exchange):
    def advance(
        self, reading: Reading, topics: Sequence[str] = (), *, picked: bool = False, confirmed: bool = False
    ) -> None:
        """Take in the new details, then ask the next thing."""
        task, domain = self.task, self.domain
        changed = reading.changed()
        searching = changed & set(domain.search_slots)
        self._take_in(reading)
        wants = self.words.has(intents.BOOK) and not self.words.has(intents.JUST_LOOKING)
        if wants or (task.offer and changed and not searching and not topics):
            task.accepted = True
        if slot := self._blocker(reading):
            if slot.name == task.asked and not self.notes:
                self.notes.append("I need a little more first." if topics else "Noted." if changed else "")
            self.ask(slot.name, slot.question)
            return

        results = domain.search(reading)
        option = next((option for option in results.options if option.id == task.offer), None)
        if option is None or (searching and not picked and not (task.editing and searching == {"day"})):
            lead = results.lead or ("Here's what I found:" if len(results.options) > 1 else "")
            self._present(results.options[: results.fitting or None], lead, topics)
            self._propose(results.options[0])
            return
        if picked:
            self.notes.append(f"**{option.name[0].upper()}{option.name[1:]}**{':' if topics else ' it is.'}")
        if not domain.books and not topics:
            topics = ["about", "hours"]
        self._tell(option, topics)
        if task.booked:
            self.finish()
        elif confirmed:
            self._book(option)
        else:
            self._propose(option)

    def browse(self, reading: Reading) -> bool:
        """Move to other options, if that is what the message asks for."""
        words, task = self.words, self.task
        step = words.has(r"(earlier|later)(?! on\b)|cheaper|cheapest|less expensive|too expensive")
        if not (step or words.has(intents.ANOTHER)) or words.has(f"{intents.GOODBYE}|maybe later"):
            return False
        if self._blocker(reading):
            return False
        if step and step[1] and "time" not in self.domain.search_slots:
            return False
        task.values.pop("name", None)
        options = self.domain.search(reading).options
        ids = [option.id for option in options]
        here = next((option for option in options if option.id == task.offer), options[0])
        if step and step[1]:
            sign = 1 if step[1] == "later" else -1
            rest = [option for option in options if (option.shares["time"] - here.shares["time"]) * sign > 0]
            rest.sort(key=lambda option: option.shares["time"] * sign)
        elif step:
            if "price" in task.values:
                task.values["price"] = []
            rest = [o for o in self.domain.search(reading).options if o.shares["cost"] < here.shares["cost"]]
            rest.sort(key=lambda option: option.shares["cost"])
        else:
            last = max((ids.index(shown) for shown in task.shown if shown in ids), default=-1)
            rest = options[last + 1 :] or [option for option in options if option.id != task.offer]
            if rest and last + 1 == len(options):
                self.notes.append("There are no more matches.")
        if rest:
            task.accepted = False
            self._present(rest, "", ())
            self._propose(rest[0])
        else:
            self.turn.act("NO_MATCH")
            self.ask_again("I have nothing else that fits, but you can change any detail.")
        return True

    def _take_in(self, reading: Reading) -> None:
        values = self.task.values
        values.update(reading.found)
        if (values.get("day") or "~") < self.turn.now.date().isoformat():
            reading.problems["day"] = "That day has passed."
        values.update(dict.fromkeys(reading.problems))
        self.domain.settle(reading)
        values.update(dict.fromkeys(reading.problems))
        self.notes += reading.problems.values()
        if "name" in reading.problems and not self.task.editing:
            self.task.offer, self.task.accepted = "", False

    def _blocker(self, reading: Reading) -> Slot | None:
        """The slot to ask about before anything can be offered."""
        domain, task = self.domain, self.task
        for slot in domain.slots:
            if slot.name in reading.problems and slot.question:
                return slot
        for slot in map(domain.slot, domain.search_slots):
            open_ = slot.required and task.values.get(slot.name) is None
            if open_ and not (slot.optional_answer and (task.offer or domain.has_enough(reading))):
                return slot
        return None

    def _present(self, options: list[Option], lead: str, topics: Sequence[str]) -> None:
        page = options[:_PAGE]
        first = page[0]
        self.task.shown, self.task.offer = [option.id for option in page], first.id
        if len(page) > 1:
            rows = "".join(f"{n}. **{option.name}**: {option.blurb}\n" for n, option in enumerate(page, 1))
            self.notes.append(f"{lead or 'How about these?'}\n{rows}\n")
            if topics := [topic for topic in topics if topic not in ("about", "price")]:
                self.notes.append(f"**{first.name}**:")
        elif first.blurb:
            self.notes += [lead, f"**{first.name}**: {first.blurb}."]
            topics = [topic for topic in topics if topic not in ("price", "type", "stars")]
        self._tell(first, topics)

    def _tell(self, option: Option, topics: Sequence[str]) -> None:
        if "about" in topics:
            topics = [*topics, "address", "phone"]
        known = [option.facts[topic] for topic in topics if topic in option.facts]
        self.notes += known
        for topic in filter(option.facts.__contains__, topics):
            self.turn.act("INFORM", topic, option.facts[topic])
        if topics and not known:
            self.notes += ["I don't have that detail.", option.facts.get("phone", "")]

    def _propose(self, option: Option) -> None:
        task, domain = self.task, self.domain
        task.details = domain.details(option, task.values)
        if not task.editing:
            self._share(option)
        missing = [
            slot for slot in map(domain.slot, domain.booking_slots) if task.values.get(slot.name) is None
        ]
        listed = any(note.endswith("\n") for note in self.notes)
        if not domain.books and listed:
            self.ask("offer", f"Would you like to hear more about **{option.name}**, or another?")
        elif not domain.books or self.words.has(intents.JUST_LOOKING):
            task.accepted = False
            self.declare("RECOMMEND")
            self.finish()
        elif not missing:
            self.notes.append(f"That's {domain.summary(option, task.values)}.")
            self.ask(
                "confirm", "Shall I change your booking to that?" if task.editing else "Shall I book it?"
            )
        elif task.accepted and not listed:
            self.ask(missing[0].name, missing[0].question)
        else:
            self.ask("offer", f"Would you like to book {f'**{option.name}**' if task.shown[1:] else 'it'}?")

    def _book(self, option: Option) -> None:
        task = self.task
        summary = self.domain.summary(option, task.values)
        booking = next((b for b in self.bookings.upcoming() if b["summary"] == summary), None)
        lead = "You already have that booking"
        if not booking:
            booking = self.bookings.save(option.id, summary, task.values, replacing=task.editing)
            lead = "Changed" if task.editing else "Booked"
        self.declare("BOOK")
        self.task = Task(values=task.values, offer=option.id, booked=booking["reference"])
        self._share(option, booking=show(booking))
        self.notes.append(f"{lead}: {summary}. Your reference is `{booking['reference']}`.")
        self.finish(option.facts.get("booked", ""))

    def _share(self, option: Option, booking: str | None = None) -> None:
        values = self.task.values
        details = {name: values.get(name) for name in ("day", "people", "time")} | dict(option.shares)
        self.trip.note(self.domain.name, **details, booking=booking)
