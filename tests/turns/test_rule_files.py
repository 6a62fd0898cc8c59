"""Whatever a rule file holds, it loads and works, or is refused with its name and the cause."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config.rulesets import SHIPPED, load_rules
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.rules import FLAGS, MAX_TRANSITIONS, MAX_WORDS, VARIABLES
from tests.turns.test_rules import KEYS, PROFILES, RULE, RULES, UTTERANCES, rules_from

WHO = [*KEYS, "transport", "person", "bot", "anyone", "nobody", *(f"${name}" for name in VARIABLES)]
KEY_WORDS = ["extends", "states", "always", "norms", "transitions", "name", "when", "activate", "mode", "who"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}" for key, each in value.items()) + "}"
    return (
        f"[{', '.join(map(toml, value))}]"
        if isinstance(value, list)
        else json.dumps(value, ensure_ascii=False)
    )


def document(table):
    return "\n".join(f"{toml(key)} = {toml(value)}" for key, value in table.items())


def words(choices):
    return st.sampled_from(choices) | st.lists(st.sampled_from(choices), max_size=3)


norm = st.fixed_dictionaries(
    {"mode": st.sampled_from(["obligation", "permission", "prohibition"]), "who": words(WHO)}
)
conditions = dict.fromkeys(VARIABLES, words(WHO)) | dict.fromkeys(FLAGS, st.booleans())
transition = st.fixed_dictionaries(
    {"name": st.just("mine"), "activate": words(["x", "y"])},
    optional={
        "from": words(["a", "b"]),
        "to": st.sampled_from(["a", "b"]),
        "when": st.sets(st.sampled_from(list(conditions)), max_size=2).flatmap(
            lambda names: st.fixed_dictionaries({name: conditions[name] for name in sorted(names)})
        ),
    },
)
well_formed = st.fixed_dictionaries(
    {
        "states": st.just(["a", "b"]),
        "norms": st.fixed_dictionaries({"x": norm, "y": norm}),
        "transitions": st.lists(transition, min_size=1, max_size=3),
    },
    optional={"extends": st.sampled_from(list(SHIPPED)), "always": words(["x", "y"])},
)
anything = st.recursive(
    st.text(max_size=5) | st.integers() | st.booleans() | st.sampled_from(WHO),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEY_WORDS), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """The rules, or None if they are refused as they should be."""
    path = tmp_path_factory.mktemp("rules") / "rules.toml"

    def run(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            return load_rules(path.name, path.parent, PROFILES)
        except OperatorError as error:
            assert str(path.parent) in str(error) or "no rule file" in str(error)
            return None

    return run


@given(well_formed, st.lists(UTTERANCES, min_size=1, max_size=3))
def test_no_file_that_loads_obliges_several_bots_that_nobody_named(load, table, utterances):
    rules, state = load(document(table)), None
    for said in utterances if rules else ():
        ruling = rules.apply(state, said)
        obliged, state = set(ruling.bots("obligation")), ruling.state
        assert set(KEYS) <= set(ruling.norms)
        assert state in rules.file.states
        assert len(obliged) <= 1 or obliged <= set(said.variables["receivers"])


@given(well_formed, st.sampled_from(KEY_WORDS), anything, st.integers(0, 2))
def test_any_value_in_any_place_loads_or_is_refused(load, table, key, value, place):
    places = [table, table["norms"]["x"], table["transitions"][0]]
    places[place][key] = value
    load(document(table))


@given(
    st.sampled_from(list(SHIPPED.values())), st.integers(0, 3000), st.integers(0, 9), st.binary(max_size=9)
)
def test_any_damage_to_a_shipped_file_loads_or_is_refused(load, path, at, lost, inserted):
    content = path.read_bytes()
    at %= len(content)
    load(content[:at] + inserted + content[at + lost :])


@given(UTTERANCES)
def test_a_file_saved_on_windows_rules_the_same(load, said):
    saved = "\ufeff\r\n" + SHIPPED["default"].read_text().replace("\n", " \r\n\r\n")
    assert load(saved).apply(None, said) == RULES["default"].apply(None, said)


TRANSITION = '[[transitions]]\nname = "mine"\nactivate = "bots_must_wait"\n'
EXTREMES = {
    "deep lists": ("states = " + "[" * 5000 + "]" * 5000, "too deeply"),
    "deep tables": ("norms = " + "{a = " * 5000 + "1" + "}" * 5000, "too deeply"),
    "a deep key": ("norms" + ".a" * 50_000 + " = 1", "too deeply"),
    "a huge number": ("states = " + "9" * 50_000, "rules.toml"),
    "a huge file": ("#" * 5_000_000, "over the limit"),
    "a huge list": (RULE + f"activate = {['bots_must_wait'] * MAX_WORDS}", "the limit is 20,000"),
    "a huge word": (RULE + f"activate = '{'x' * 100_000}'", "no norm 'x{100}'"),
    "a huge reason": (RULE + f"activate = []\nreason = '{'x' * 100_000}'", "reason: .*1000 characters"),
    "a huge path": (f"extends = '{'x' * 5000}'", "no rule file"),
    "a path with a null": ('extends = "a\\u0000"', "no rule file"),
    "a folder": ('extends = "."', "no rule file"),
    "many transitions": ('extends = "default"\n' + TRANSITION * MAX_TRANSITIONS, "the limit is 1,000"),
}


@pytest.mark.parametrize("case", EXTREMES)
def test_an_extreme_file_is_refused(tmp_path, case):
    text, message = EXTREMES[case]
    with pytest.raises(OperatorError, match=message):
        rules_from(tmp_path, text)


def test_a_file_near_the_limits_loads(tmp_path):
    names = [f"n{number}" for number in range(MAX_WORDS // 4)]
    norms = "".join(f'norms.{name} = {{ mode = "permission", who = "person" }}\n' for name in names)
    text = f'extends = "default"\nalways = {names}\n{norms}' + TRANSITION * (MAX_TRANSITIONS - 20)
    assert len(rules_from(tmp_path, text).file.transitions) <= MAX_TRANSITIONS
