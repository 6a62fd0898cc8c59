from random import Random

import pytest

from orchestrator.lab.simulation.interaction_model import InteractionModel, Kind, Reward, Role
from orchestrator.lab.simulation.transitions import Transitions
from orchestrator.runtime.errors import OperatorError

FOREIGN = """
name: books
description: A librarian.
required_intents:
  INTENT_START: DISCLOSE.NOTHING
  INTENT_STOP: QUIT
  INTENT_YES: YES
  INTENT_NO: NO
user_intents:
  DISCLOSE:
    expected_agent_intents: [ASK, SHOW]
  SWAP.ONE:
    expected_agent_intents:
    remove_user_preference: true
  NOTE.MEH:
    preference_contingent: NEGATIVE
  YES:
    expected_agent_intents:
      - NO
  NO:
agent_elicit_intents: [ASK]
agent_set_retrieval: [SHOW, SHOW.NONE]
agent_inquire_intents: [ASK.MORE]
REWARD:
  full_set_points: 30
  intents: {INQUIRE: 4}
  repeat_penalty: 2
  cost: 1
"""


def load(tmp_path, content):
    (path := tmp_path / "model.yaml").write_bytes(content)
    return InteractionModel.load(path)


def test_a_foreign_model_gives_its_own_names_to_roles_and_kinds(tmp_path):
    model = load(tmp_path, FOREIGN.encode())
    roles = (Role.START, Role.STOP, Role.YES, Role.REVISE, Role.DISLIKE)
    assert [model.intent(role) for role in roles] == [
        "DISCLOSE.NOTHING",
        "QUIT",
        "YES",
        "SWAP.ONE",
        "NOTE.MEH",
    ]
    assert model.user_intents["YES"].expected_agent_intents == ("NO",)
    assert [model.kind(intent) for intent in ("ASK.GENRE", "ASK.MORE", "SHOW", "ELICIT")] == [
        Kind.ELICIT,
        Kind.OFFER_MORE,
        Kind.RECOMMEND,
        Kind.ELICIT,
    ]
    assert model.expects(Role.START, ["SHOW.NONE"])
    assert not model.expects(Role.START, ["END"])
    assert model.expects(Role.NO, ["END"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_model(tmp_path, encoding):
    assert load(tmp_path, FOREIGN.replace("\n", "\r\n").encode(encoding)) == load(tmp_path, FOREIGN.encode())


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "user_intents: this key is required"),
        (b"user_intents: [", "not valid YAML"),
        (b"\xff\x00\xfe", "not valid YAML"),
        (b"a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (b"user_intents: {A: {}}\nREWARD: {cost: lots}", "REWARD.cost"),
        (b"#" * 300_000, "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, complaint):
    with pytest.raises(OperatorError, match=complaint):
        load(tmp_path, content)


def test_reward_falls_for_missing_intents_repeats_and_turns():
    reward = Reward(full_set_points=20, intents={"INQUIRE": 4, "NOTE": 3}, repeat_penalty=2, cost=1)
    assert reward.score([["START"], ["NOTE.LIKE"], ["NOTE.LIKE"]]) == 20 - 4 - 2 - 3


def test_the_worked_example_of_the_matrices():
    matrices = Transitions([(["GREETINGS", "ELICIT"], ["GREETINGS", "DISCLOSE"])])
    evenly = {("GREETINGS",): 1, ("DISCLOSE",): 1}
    assert matrices.single == {("GREETINGS",): evenly, ("ELICIT",): evenly}
    assert matrices.compound == {("GREETINGS", "ELICIT"): {("GREETINGS", "DISCLOSE"): 1}}


def test_sampling_prefers_the_compound_matrix_and_never_leaves():
    matrices = Transitions([(["OFFER", "INFORM"], ["SELECT"]), (["INFORM"], ["GOODBYE", "THANK_YOU"])])
    model, random = InteractionModel.load(), Random(0)
    assert matrices.sample(["RECOMMEND", "INFORM"], model, random) == [Role.LIKE]
    assert matrices.sample(["INFORM"], model, random) == [Role.NEUTRAL]
    assert matrices.sample(["RECOMMEND", "END"], model, random) == [Role.LIKE]
    assert matrices.sample(["END"], model, random) == []


def test_an_intent_may_have_an_empty_value(tmp_path):
    content = (
        b'required_intents:\n  INTENT_STOP:\nuser_intents:\n  A:\n  B: ""\n  C: {expected_agent_intents: [~]}'
    )
    model = load(tmp_path, content)
    assert list(model.user_intents) == ["A", "B", "C"] and model.intent(Role.STOP) == "STOP"
