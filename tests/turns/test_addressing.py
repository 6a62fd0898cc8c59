import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.turns.addressing import Addresser
from orchestrator.turns.roster import Profile

ADDRESSER = Addresser(
    [
        Profile("hotel_bot", "", display_name="Hotel", aliases=("front desk",)),
        Profile("taxi_bot", "", display_name="Taxi"),
        Profile("ci", "", aliases=("C++ (beta)",)),
    ]
)


@pytest.mark.parametrize(
    ("text", "bots", "rest"),
    [
        ("hotel_bot: a room", ["hotel_bot"], "a room"),
        ("  HOTEL, a room", ["hotel_bot"], "a room"),
        ("hey Front Desk, a room", ["hotel_bot"], "a room"),
        ("a room, @Hotel_Bot", ["hotel_bot"], "a room,"),
        ("@taxi, @hotel and @TAXI: hello", ["taxi_bot", "hotel_bot"], "hello"),
        ("hotel and taxi: hello", ["hotel_bot", "taxi_bot"], "hello"),
        ("hotel: taxi, please", ["hotel_bot"], "taxi, please"),
        ("hotel, taxi rank nearby?", ["hotel_bot"], "taxi rank nearby?"),
        ("c++ (beta): build", ["ci"], "build"),
        ("> earlier words\nci: why?", ["ci"], "> earlier words\n why?"),
        ("@ci run `make`", ["ci"], "run `make`"),
    ],
)
def test_ways_to_address_a_bot(text, bots, rest):
    found = ADDRESSER.parse(text)
    assert (list(found.bots), found.text, found.colleague) == (bots, rest, False)


@pytest.mark.parametrize(
    "text",
    [
        "I need a hotel, and soon",
        "hotels: any good ones?",
        "mail me@hotel or ada@hotel.example",
        "see https://example.org/@hotel",
        "`@hotel` is how you call it",
        "```\nhotel: a room\n@taxi\n```",
        "> hotel: a room",
        ">>> she said\n@hotel",
        'she typed "@hotel a room" and left',
        "npm install @ci/core fails",
        "ci::run() crashes",
        "meet @ 7 or @8pm",
        "Bob is locked out",
    ],
)
def test_text_that_addresses_nobody(text):
    found = ADDRESSER.parse(text, {"bob"})
    assert (found.bots, found.colleague, found.text) == ((), False, text)


@pytest.mark.parametrize(
    "text",
    [
        "@priya a room?",
        "@hotelier hi",
        "Bob: a room?",
        "hi bob a room?",
        "bob do you know one?",
        "is it, Bob?",
    ],
)
def test_ways_to_address_a_colleague(text):
    found = ADDRESSER.parse(text, {"bob"})
    assert (found.bots, found.colleague) == ((), True)


PIECES = st.lists(
    st.sampled_from(["@hotel", "taxi", ":", ",", " ", "\n", ">", "`", '"', "and", "@", "é", "ſ"])
)


@given(PIECES.map("".join) | st.text())
def test_any_text_parses_and_a_code_block_addresses_nobody(text):
    found = ADDRESSER.parse(text)
    assert len(set(found.bots)) == len(found.bots)
    assert found.bots or found.text == text.strip()
    assert ADDRESSER.parse(f"```\n{text.replace('`', '')}\n```").bots == ()
