from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.turns.gate import Controls, Gate
from orchestrator.turns.rules import Ruling

BOTS = st.sampled_from("abcde")
NORMS = st.dictionaries(BOTS, st.sampled_from(["obligation", "permission", "prohibition"]))
CONTROLS = st.just(Controls()) | st.builds(Controls, st.booleans(), st.booleans(), st.frozensets(BOTS))
MOVES = st.lists(
    st.tuples(
        st.sampled_from(["reply", "reply", "reply", "listen", "hand off", "runner-up"]), BOTS, CONTROLS
    ),
    min_size=10,
    max_size=50,
)


def play(norms, budget, moves):
    """Returns the bots whose replies were admitted, and those brought in by a hand-off or as runner-up."""
    gate, admitted, brought_in = Gate(Ruling("", "", None, norms), budget), [], set()
    gate.next_turn()
    for move, bot, controls in moves:
        if move == "reply" and gate.admit(bot, controls) is None:
            assert controls.enabled
            assert not controls.paused
            assert bot not in controls.muted
            admitted.append(bot)
        elif move == "listen":
            gate.next_turn()
        elif (move == "hand off" and gate.speaker and gate.hand_off(bot) is None) or (
            move == "runner-up" and gate.second_choice(bot)
        ):
            brought_in.add(bot)
    return admitted, brought_in


@given(NORMS, st.integers(0, 3), MOVES)
def test_each_bot_gets_at_most_one_unbroken_turn_and_only_with_leave(norms, budget, moves):
    admitted, brought_in = play(norms, budget, moves)
    turns = [bot for bot, _ in groupby(admitted)]
    obliged = [bot for bot, norm in norms.items() if norm == "obligation"]
    assert len(turns) == len(set(turns))
    assert all(norms.get(bot, "prohibition") != "prohibition" or bot in brought_in for bot in turns)
    assert len(turns) <= max(len(obliged), 1) + budget


@given(NORMS, MOVES)
def test_without_hand_offs_named_bots_speak_in_order_and_otherwise_one_speaks(norms, moves):
    admitted, _ = play(norms, 0, [move for move in moves if move[0] in ("reply", "listen")])
    turns = [bot for bot, _ in groupby(admitted)]
    if obliged := [bot for bot, norm in norms.items() if norm == "obligation"]:
        assert turns == [bot for bot in obliged if bot in turns]
    else:
        assert len(turns) <= 1
