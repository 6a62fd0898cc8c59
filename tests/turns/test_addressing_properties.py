import pytest
from hypothesis import given
from hypothesis import strategies as st

from bots.turn import MAX_CHARACTERS
from orchestrator.turns.addressing import Addresser, own_words, says_name, without_mentions
from orchestrator.turns.roster import Profile

NAMES = {"hotel_bot": "hotel_bot", "Front Desk": "hotel_bot", "taxi": "taxi", "C++ (beta)": "taxi"}
NAMES |= {"Café": "cafe", "Такси": "taxi", "Straße": "cafe", "İzmir": "cafe"}
ADDRESSER = Addresser(
    [
        Profile(key, "", aliases=tuple(name for name in NAMES if NAMES[name] == key))
        for key in set(NAMES.values())
    ]
)
MARKS = ["@", ":", ",", " ", "\n", "\r\n", ">", "`", "```", '"', "“", "”", "\0", ".", "/", "http://"]

names = st.sampled_from(list(NAMES))
prose = st.lists(st.sampled_from(["I", "need", "a", "room", "für", "2", "it's", "soon!"]), min_size=1).map(
    " ".join
)
jumble = st.lists(names | st.sampled_from([*MARKS, "and", "hey", "bob"]) | st.text(max_size=3)).map("".join)
calls = st.sampled_from(
    ["{name}: {said}", "{name}, {said}", "hey {name}, {said}", "@{name} {said}", "{said} @{name}"]
)


@given(jumble)
def test_parsing_only_ever_takes_names_out(text):
    found = ADDRESSER.parse(text, {"bob"})
    rest = iter(text)
    assert all(character in rest for character in found.text)
    assert set(found.bots) <= set(NAMES.values())
    assert found.bots or found.text == text.strip()


@given(calls, names, prose, st.sampled_from([str, str.upper, str.lower, str.title, str.swapcase]))
def test_a_call_is_heard_in_any_letter_case(call, name, said, case):
    found = ADDRESSER.parse(case(call.format(name=name, said=said)))
    assert (found.bots, found.text, found.colleague) == ((NAMES[name],), case(said), False)


@given(
    st.sampled_from(["`{}`", "```{}```", "```\n{}\n```", '"{}"', "“{}”", "\n> {}\n", "\n>>> {}", "``{}``"]),
    calls | st.just("@bob {said}"),
    names,
    prose,
    st.just("") | prose,
)
def test_a_call_in_code_or_a_quotation_addresses_nobody(wrapping, call, name, said, around):
    text = f"{around} {wrapping.format(call.format(name=name, said=said))} {around}"
    found = ADDRESSER.parse(text, {"bob"})
    assert (found.bots, found.colleague, found.text) == ((), False, text.strip())


@given(st.lists(names, max_size=30), prose)
def test_mentioned_bots_come_once_each_in_the_order_named(mentioned, said):
    found = ADDRESSER.parse(said + "".join(f" @{name} {said}" for name in mentioned))
    assert found.bots == tuple(dict.fromkeys(NAMES[name] for name in mentioned))


@given(st.lists(prose | names.map("@{}".format) | names.map("{}:".format) | prose.map("> {}".format)))
def test_line_endings_and_blank_lines_change_nothing(lines):
    clean, saved = ADDRESSER.parse("\n".join(lines)), ADDRESSER.parse("\r\n\r\n".join(["", *lines, ""]))
    assert (saved.bots, saved.colleague) == (clean.bots, clean.colleague)


@given(st.text(min_size=1).map(str.strip).filter(bool))
def test_any_alias_is_taken_literally(alias):
    addresser = Addresser([Profile("hotel", "", aliases=(alias,)), Profile("taxi", "")])
    assert addresser.parse("@taxi please").bots


@pytest.mark.parametrize("opening", ["", "hi", "@", '"', "taxi"])
def test_long_runs_of_one_thing_are_parsed(opening):
    """At this length, a pattern that took quadratic time would run for minutes."""
    for unit in [*MARKS, "a", "a.", "@a-", "taxi and ", "hey, ", "> \n"]:
        text = (opening + unit * MAX_CHARACTERS)[: 2 * MAX_CHARACTERS] + "\n@café"
        assert set(ADDRESSER.parse(text, {"bob"}).bots) <= {"taxi", "cafe"}
        assert len(own_words(without_mentions(text, 3))) <= len(text)
        assert not says_name(text, "bob")
