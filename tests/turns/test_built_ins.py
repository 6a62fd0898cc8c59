import pytest

from orchestrator.turns.built_ins import BUILT_IN, possible


def cued(text):
    return [each.name for each in possible(list(BUILT_IN.values()), text)]


@pytest.mark.parametrize(
    "text",
    [
        "My train was cancelled, I need a taxi",
        "They had to cancel my train",
        "Don’t cancel it",
        "I do not want to cancel",
        "is it free to cancel?",
        "can I cancel it later?",
        "what if I cancel?",
        "the next stop",
        "I always forget it",
        "I had to start again",
        "let's not change the subject",
        "I am a travel agent",
        "I talked to a human yesterday",
        "no need for a manager",
        "I think I'm being harassed by my manager",
        "I need to talk to my manager",
        "I need admin rights",
        "the build agent is down",
        "how many staff do we have?",
        "I need a manager to approve my leave",
        "do I need a manager?",
        "contact human resources",
        "restart the server",
        "password reset",
        "the printer won't stop",
        "cancel my leave",
        "what can you do about my VPN?",
        "change the subject of the email",
        "which features shipped last week?",
    ],
)
def test_speaking_of_a_thing_does_not_ask_for_it(text):
    assert cued(text) == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("CANCEL", "cancel"),
        ("no, cancel", "cancel"),
        ("I said stop", "cancel"),
        ("don't bother", "cancel"),
        ("it was a mistake, cancel it", "cancel"),
        ("why not start over?", "start_over"),
        ("this is not working get me a human", "get_a_person"),
        ("I don't want a bot, I want a human", "get_a_person"),
        ("can I speak to someone?", "get_a_person"),
        ("is there a real person I can talk to?", "get_a_person"),
        ("operator please", "get_a_person"),
        ("I don't know what you can do", "what_can_you_do"),
    ],
)
def test_a_request_is_still_heard_beside_such_words(text, name):
    assert cued(text) == [name]
