"""A person's agenda: a stack of moves built from their goal, and updated after each act of a bot."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from bots import Act
from orchestrator.lab.simulation.goals import Task
from orchestrator.lab.simulation.interaction_model import InteractionModel, Kind, Role
from orchestrator.lab.simulation.transitions import Transitions

MAX_SETBACKS = 3
MAX_TURNS = 20
"""On one task. Where only routing is simulated, the person moves on after `ROUTING_TURNS`."""
ROUTING_TURNS = 3

_SAY_MORE = 0.6
_ASK_AT_RANDOM = 0.1
_PLANNED = (Role.START, Role.DISCLOSE, Role.REVISE, Role.INQUIRE, Role.STOP)


@dataclass(frozen=True, slots=True)
class Move:
    role: Role
    task: Task
    slot: str | None = None
    prompted: bool = field(default=False, compare=False)
    """The bot has just asked for this slot."""


class Agenda:
    def __init__(
        self,
        tasks: Sequence[Task],
        model: InteractionModel,
        transitions: Transitions,
        dislike: float,
        random: Random,
    ) -> None:
        self._model, self._transitions, self._dislike, self._random = model, transitions, dislike, random
        moves = [move for task in tasks for move in _plan(task)]
        self.stack = [Move(Role.STOP, tasks[-1]), *reversed(moves)]
        """The next move is the last."""

    def pop(self) -> list[Move]:
        """The moves of one message. People often give several constraints at once."""
        moves = [self.stack.pop()]
        while (
            moves[0].role in (Role.START, Role.DISCLOSE)
            and self._next(moves[0].task) is Role.DISCLOSE
            and self._random.random() < _SAY_MORE
        ):
            moves.append(self.stack.pop())
        for move in moves:
            if move.slot and move.role is Role.REVISE:
                move.task.first_thoughts.pop(move.slot, None)
        return moves

    def update(self, task: Task, said: Sequence[Move], acts: Sequence[Act], text: str) -> None:
        """Take in the answer of the task's bot."""
        heard: defaultdict[Kind | None, list[Act]] = defaultdict(list)
        for act in acts:
            heard[self._model.kind(act.intent)].append(act)
        task.told.update(move.slot for move in said if move.slot and move.role is not Role.INQUIRE)
        self.stack = [move for move in self.stack if move.role in _PLANNED]  # reactions to older offers
        self._note(task, said, heard, text)
        if heard[Kind.ELICIT]:
            self._disclose(task, heard[Kind.ELICIT])
        elif heard[Kind.RECOMMEND] or heard[Kind.CONFIRM]:
            self._judge(task, heard[Kind.RECOMMEND] + heard[Kind.CONFIRM], bool(heard[Kind.CONFIRM]))
        elif heard[Kind.OFFER_MORE]:
            self._inquire(task)
        elif said and not heard[Kind.BOOK]:
            self._carry_on(task, said, [act.intent for act in acts])
        self._clean(task)

    def missed(self, said: Sequence[Move]) -> None:
        """The message did not reach its bot, so it is to be said again."""
        task = said[0].task
        task.misrouted += 1
        task.setbacks += 1
        self._push(*said)
        self._clean(task)

    def restart(self, task: Task) -> None:
        task.told.clear()
        self._push(*_plan(task))
        self._clean(task)

    def _note(self, task: Task, said: Sequence[Move], heard: dict[Kind | None, list[Act]], text: str) -> None:
        for act in (*heard[Kind.RECOMMEND], *heard[Kind.CONFIRM]):
            if act.slot == "name":
                task.item = act.value
        if heard[Kind.NO_MATCH] and task.item:
            task.ratings[task.item] = True  # it will have to do
        if heard[Kind.BOOK]:
            task.receipt = " ".join([text, *(act.value or "" for act in heard[Kind.BOOK])])
        informed = {act.slot for act in heard[Kind.INFORM]}
        for move in said:
            if move.role is Role.INQUIRE and move.slot:
                if informed & {move.slot, None}:
                    task.answers[move.slot] = task.item, text
                else:
                    task.setbacks += 1
                    self._push(move)

    def _disclose(self, task: Task, asked: Sequence[Act]) -> None:
        for act in asked:
            if act.slot in task.told:
                task.setbacks += 1
            known = task.wish(act.slot) or task.subject.routing_only
            if act.slot is None and self._next(task) is Role.DISCLOSE:
                continue
            self._push(Move(Role.DISCLOSE if known else Role.DONT_KNOW, task, act.slot, prompted=True))

    def _judge(self, task: Task, offer: Sequence[Act], confirming: bool) -> None:
        """Object to what is wrong with an offer, or else like or dislike it."""
        fits = {
            act.slot: (act.value or "").casefold() == wish.value.casefold()
            for act in offer
            if (wish := task.wish(act.slot))
        }
        self.stack = [
            m for m in self.stack if not (m == Move(Role.DISCLOSE, task, m.slot) and fits.get(m.slot))
        ]
        if wrong := [slot for slot, right in fits.items() if not right]:
            task.setbacks += any(slot in task.told for slot in wrong)
            self._push(*(Move(Role.DISCLOSE, task, slot) for slot in wrong))
        elif task.item and not self._likes(task, task.item):
            self._push(Move(self._random.choice((Role.DISLIKE, Role.ITEM_CONSUMED)), task))
        elif confirming:
            self._clean(task, open_ended=True)
            waiting = self._next(task)
            if waiting is None or (waiting is Role.INQUIRE and self._random.random() < 0.5):
                self._push(Move(Role.YES, task))
        elif task.subject.books or task.subject.routing_only:
            self._push(Move(Role.LIKE, task))

    def _likes(self, task: Task, item: str) -> bool:
        """Each item is rated once. Only a first offer may be disliked on sight."""
        return task.ratings.setdefault(item, bool(task.ratings) or self._random.random() >= self._dislike)

    def _inquire(self, task: Task) -> None:
        asked = [slot for slot in task.questions if slot not in task.answers]
        if not asked and task.receipt and self._random.random() < _ASK_AT_RANDOM:
            asked = [slot for slot in task.subject.questions if slot not in task.answers]
        if asked and task.receipt:
            self._push(Move(Role.INQUIRE, task, self._random.choice(asked)))

    def _carry_on(self, task: Task, said: Sequence[Move], intents: Sequence[str]) -> None:
        """After an answer that the model does not expect, do as people have done, or else say it again."""
        if any(self._model.expects(move.role, intents) for move in said):
            return
        task.setbacks += 1
        self._push(*said)
        for role in reversed(self._transitions.sample(intents, self._model, self._random)):
            if role in (Role.DISCLOSE, Role.REVISE) and task.wishes:
                self._push(Move(Role.DISCLOSE, task, self._random.choice(list(task.wishes))))
            else:
                self._push(Move(role, task))

    def _clean(self, task: Task, *, open_ended: bool = False) -> None:
        """Drop duplicates and what is no longer needed. A booking that has stalled is asked for again."""
        if task.setbacks > MAX_SETBACKS:
            task.given_up = "the person gave up after repeating themselves"
        elif task.turns >= MAX_TURNS:
            task.given_up = f"the person gave up after {MAX_TURNS} turns"
        over = task.given_up or (task.subject.routing_only and task.turns - task.misrouted >= ROUTING_TURNS)

        def needed(move: Move) -> bool:
            if move.task is not task or move.role is Role.STOP:
                return True
            if over or move.role is Role.INQUIRE:
                return not over and move.slot not in task.answers
            return task.receipt is None

        self.stack = list(dict.fromkeys(filter(needed, reversed(self.stack))))[::-1]
        if task.subject.books and not (over or task.receipt or open_ended or self._next(task)):
            task.setbacks += 1
            self._push(*_plan(task))

    def _next(self, task: Task) -> Role | None:
        """The role of the next move, if it belongs to this task."""
        top = self.stack[-1] if self.stack else None
        return top.role if top and top.task is task and top.role is not Role.STOP else None

    def _push(self, *moves: Move) -> None:
        self.stack += reversed(moves)


def _plan(task: Task) -> list[Move]:
    return [
        Move(Role.START, task),
        *(Move(Role.DISCLOSE, task, slot) for slot in task.wishes),
        *(Move(Role.REVISE, task, slot) for slot in task.first_thoughts),
        *(Move(Role.INQUIRE, task, slot) for slot in task.questions if slot not in task.answers),
    ]
