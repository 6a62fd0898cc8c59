"""Small bots for an office, whose handlers each test supplies."""

from orchestrator.turns.prediction import Prediction
from tests.harness import make_bot


def helpdesk(handler=None, **attributes):
    examples = [
        "I'm locked out of my account",
        "vpn keeps dropping",
        "reset my password",
        "my laptop won't boot",
    ]
    description = "Resets passwords and fixes VPN and laptop problems."
    return make_bot("helpdesk", description, examples, handler, display_name="Help Desk", **attributes)


def leave(handler=None, **attributes):
    examples = [
        "how many vacation days do I have left?",
        "book a day off next week",
        "I want to request leave",
    ]
    return make_bot("leave", "Books holidays and time off.", examples, handler, aliases=["hr"], **attributes)


def host(handler=None, **attributes):
    return make_bot(
        "host", "Greets people and answers thanks.", ["hello", "thanks, bye"], handler, **attributes
    )


class Fixed:
    """A predictor for tests of what the hub does with a given prediction."""

    def __init__(self, bot, **fields):
        self.prediction = Prediction(bot, "fixed", **fields)

    def predict(self, situation):
        return self.prediction
