from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config.rulesets import SHIPPED, load_rules
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.roster import Profile
from orchestrator.turns.rules import FLAGS, Utterance

KEYS = ("hotel", "taxi", "train")
PROFILES = [Profile(key, "", roles=("transport",) if key != "hotel" else ()) for key in KEYS]
RULES = {name: load_rules(name, Path(), PROFILES) for name in SHIPPED}


def utterance(*flags, **variables):
    return Utterance({name: tuple(who.split()) for name, who in variables.items()}, frozenset(flags))


@pytest.mark.parametrize(
    ("rules", "said", "rule", "obliged", "permitted", "person"),
    [
        ("scenario-a", utterance(sender="person", receivers="taxi"), "CR-A2", ["taxi"], [], "permission"),
        ("scenario-a", utterance(sender="hotel", receivers="person"), "CR-A2", [], [], "obligation"),
        ("scenario-a", utterance(sender="hotel"), "CR-A3", [], [], "permission"),
        ("scenario-a", utterance(sender="person", predicted="taxi"), "CR-A4", [], KEYS, "permission"),
        (
            "scenario-b",
            utterance("unsure", sender="person", predicted="taxi"),
            "CR-B1",
            [],
            KEYS,
            "permission",
        ),
        ("scenario-b", utterance(sender="hotel", predicted="person"), "CR-B2", [], [], "obligation"),
        ("scenario-b", utterance(sender="person", predicted="taxi"), "CR-B3", ["taxi"], [], "permission"),
        (
            "scenario-b",
            utterance(sender="person", receivers="hotel", predicted="taxi"),
            "CR-A2",
            ["hotel"],
            [],
            "permission",
        ),
    ],
)
def test_the_papers_scenarios(rules, said, rule, obliged, permitted, person):
    ruling = RULES[rules].apply(None, said)
    assert (ruling.rule, ruling.norms["person"]) == (rule, person)
    assert (ruling.bots("obligation"), ruling.bots("permission")) == (tuple(obliged), tuple(permitted))


def one_of(*who):
    return st.sampled_from(who).map(lambda name: (name,) if name else ())


UTTERANCES = st.builds(
    Utterance,
    st.fixed_dictionaries(
        {
            "sender": one_of("person", *KEYS),
            "receivers": st.lists(st.sampled_from(["person", *KEYS]), unique=True).map(tuple),
            "predicted": one_of("person", *KEYS),
            **{name: one_of(None, *KEYS) for name in ("floor", "partner", "fallback", "last_sender")},
        }
    ),
    st.frozensets(st.sampled_from(FLAGS)),
)


@given(st.sampled_from(list(SHIPPED)), st.sampled_from([None, "listening", "answering", "gone"]), UTTERANCES)
def test_shipped_rules_oblige_the_named_bots_or_at_most_one_and_never_silence_people(name, state, said):
    ruling = RULES[name].apply(state, said)
    named = tuple(who for who in said.variables["receivers"] if who != "person")
    assert set(ruling.norms) == {"person", *KEYS}
    assert ruling.norms["person"] != "prohibition"
    if named and said.variables["sender"] == ("person",):
        assert ruling.bots("obligation") == named
    assert ruling.bots("obligation") == named or len(ruling.bots("obligation")) <= 1


@given(UTTERANCES)
def test_under_the_default_rules_no_bot_follows_a_bot_unless_handed_the_turn(said):
    ruling = RULES["default"].apply("answering", said)
    assert ruling.bots("permission") == ()
    if said.variables["sender"] != ("person",):
        assert set(ruling.bots("obligation")) <= set(said.variables["receivers"])


def rules_from(tmp_path, text):
    (tmp_path / "rules.toml").write_text(text)
    return load_rules("rules.toml", tmp_path, PROFILES)


def test_an_operators_file_uses_states_roles_and_the_last_sender(tmp_path):
    rules = rules_from(
        tmp_path,
        """
        extends = "default"
        states = ["racing"]
        norms.transport_may = { mode = "permission", who = "transport" }
        [[transitions]]
        name = "race"
        from = "listening"
        when = { sender = "person", last_sender = "hotel", predicted = "transport" }
        activate = "transport_may"
        to = "racing"
        """,
    )
    said = utterance(sender="person", last_sender="hotel", predicted="taxi")
    first = rules.apply(None, said)
    assert (first.bots("permission"), first.state) == (("taxi", "train"), "racing")
    assert rules.apply(first.state, said).bots("obligation") == ("taxi",)


RULE = 'extends = "default"\n[[transitions]]\nname = "mine"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("states = [\n\nx", "not valid TOML.*line 3"),
        ("", "at states: list at least one state"),
        ('extends = "rules.toml"', "in a circle"),
        ('extends = "defualt"', "no rule file .*defualt.*one of: default"),
        (RULE, "transitions #1.activate: this key is required"),
        (
            RULE + 'activate = "bots_must_wiat"',
            "#1.activate: there is no norm.*Did you mean 'bots_must_wait'",
        ),
        (RULE + 'activate = []\nto = "listning"', "#1.to: there is no state 'listning'"),
        (
            RULE + 'activate = []\nwhen = { sendr = "bot" }',
            "#1.when: unknown key 'sendr'. Did you mean 'sender'",
        ),
        (RULE + 'activate = []\nwhen = { sender = "hotle" }', "#1.when.sender: .*Did you mean 'hotel'"),
        (RULE + 'activate = "x"\n[norms.x]\nmode = "must"\nwho = "bot"', "norms.x.mode: .*'obligation'"),
        (RULE + 'activate = "x"\n[norms.x]\nmode = "obligation"\nwho = "bot"', "oblige several bots"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(tmp_path, text, message):
    with pytest.raises(OperatorError, match=message):
        rules_from(tmp_path, text)


LINES = SHIPPED["default"].read_text().splitlines()


@given(st.sets(st.integers(0, len(LINES) - 1), max_size=4), UTTERANCES)
def test_a_file_with_lines_missing_is_refused_clearly_or_works(tmp_path_factory, missing, said):
    text = "\n".join(line for number, line in enumerate(LINES) if number not in missing)
    try:
        rules = rules_from(tmp_path_factory.getbasetemp(), text)
    except OperatorError as error:
        assert "rules.toml" in str(error)
    else:
        assert set(KEYS) <= set(rules.apply(None, said).norms)
