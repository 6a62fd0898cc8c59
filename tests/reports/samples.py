"""A small office, and a log of it."""

CONFIG = """
[bots.helpdesk]
description = "Resets passwords and fixes VPN and laptop problems."
examples = ["I'm locked out of my account", "vpn keeps dropping", "reset my password"]

[bots.leave]
description = "Books holidays and time off."
examples = ["how many vacation days do I have left?", "book a day off next week"]
aliases = ["hr"]
"""

MARKUP = "<script>alert(1)</script> [/bold] \x1b[2J {{ 7 * 7 }}"


def user(text, speaker="ada", **fields):
    return {"speaker": speaker, "role": "user", "text": text, **fields}


def bot(speaker, text, **fields):
    return {"speaker": speaker, "role": "bot", "text": text, **fields}


CONVERSATIONS = [
    {
        "id": "monday",
        "messages": [
            user("reset my password"),
            bot("helpdesk", "Done."),
            user("are you a bot?"),
            bot("helpdesk", "I am."),
        ],
    },
    {"id": 2, "messages": [user("book a day off next week"), bot("HR", "Booked.")]},
    {"id": "odd", "messages": [user(f"helpdesk: {MARKUP}"), bot("leave", "Not mine.")]},
]
