from random import Random

import pytest

from bots import Act
from orchestrator.lab.simulation.agenda import Agenda, Move
from orchestrator.lab.simulation.goals import Subject
from orchestrator.lab.simulation.interaction_model import InteractionModel, Role
from orchestrator.lab.simulation.nlu import Reader
from orchestrator.lab.simulation.transitions import Transitions
from orchestrator.turns.roster import Profile

PIZZA = Subject(Profile("pizza", "Sells pizza."), ["a pizza"], {"size": ["large"], "crust": ["thin"]})
FITTING = [("name", "Roma"), ("size", "large"), ("crust", "thin")]


def moves(agenda):
    return [(move.role, move.slot) for move in reversed(agenda.stack)]


def after(acts, *, dislike=0, pairs=()):
    """The agenda once the opening has had this answer."""
    task = PIZZA.draw(Random(0))
    task.questions.append("price")
    agenda = Agenda([task], InteractionModel.load(), Transitions(pairs), dislike, Random(0))
    agenda.update(task, [agenda.stack.pop()], acts, "")
    return moves(agenda)


def test_the_stack_is_start_constraints_requests_stop():
    tasks = [PIZZA.draw(Random(0)), PIZZA.draw(Random(0))]
    tasks[0].questions.append("price")
    agenda = Agenda(tasks, InteractionModel.load(), Transitions(), 0, Random(0))
    each = [Role.START, Role.DISCLOSE, Role.DISCLOSE]
    assert [role for role, _ in moves(agenda)] == [*each, Role.INQUIRE, *each, Role.STOP]


def test_an_elicited_slot_comes_first_and_only_once():
    assert after([Act("ELICIT", "crust")])[:3] == [
        (Role.DISCLOSE, "crust"),
        (Role.DISCLOSE, "size"),
        (Role.INQUIRE, "price"),
    ]
    assert after([Act("ELICIT", "drink")])[0] == (Role.DONT_KNOW, "drink")


def test_preferences_decide_the_answer_to_a_recommendation():
    offer = [Act("RECOMMEND", *pair) for pair in FITTING]
    assert after(offer) == [(Role.LIKE, None), (Role.INQUIRE, "price"), (Role.STOP, None)]
    assert after(offer, dislike=1)[0][0] in (Role.DISLIKE, Role.ITEM_CONSUMED)
    assert after([Act("RECOMMEND", "crust", "deep")])[0] == (Role.DISCLOSE, "crust")


def test_an_offer_of_more_gets_the_open_request():
    assert after([Act("BOOK"), Act("OFFER_MORE")]) == [(Role.INQUIRE, "price"), (Role.STOP, None)]


def test_an_unexpected_answer_is_followed_by_a_sampled_move_or_a_repeat():
    odd = [Act("NOT_UNDERSTOOD")]
    assert after(odd)[0] == (Role.START, None)
    assert after(odd, pairs=[(["NOT_UNDERSTOOD"], ["NEGATE"])])[:2] == [(Role.NO, None), (Role.START, None)]
    assert after([Act("INFORM")], pairs=[(["INFORM"], ["NEGATE"])])[0] == (Role.DISCLOSE, "size")


def test_a_person_who_is_never_answered_gives_up():
    task = PIZZA.draw(Random(0))
    agenda = Agenda([task], InteractionModel.load(), Transitions(), 0, Random(0))
    for _ in range(4):
        agenda.missed(agenda.pop())
    assert task.given_up
    assert agenda.stack == [Move(Role.STOP, task)]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("On what date is that?", Act("ELICIT", "day")),
        ("Sure. What size would you like?", Act("ELICIT", "size")),
        ("One large pizza. Should I go ahead and order?", Act("CONFIRM")),
        ("Your order is confirmed.", Act("BOOK")),
        ("Sorry, I don't understand.", Act("NOT_UNDERSTOOD")),
    ],
)
def test_text_is_classified_when_no_acts_are_declared(encoder, text, last):
    assert Reader(encoder).bot(text, ["size"])[-1] == last
