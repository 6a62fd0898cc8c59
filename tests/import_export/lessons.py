"""Reads logs as training does."""

GUESS = "not a label"


def lessons(logs):
    """Each person's message, with the bot that is to answer it, None for silence, or GUESS."""
    found = []
    for log in logs:
        answers = {asked: log.messages[index].speaker for index, asked in reversed(log.answered().items())}
        found += [
            (entry.text, answers.get(index) if entry.confirmed else GUESS)
            for index, entry in enumerate(log.messages)
            if entry.role == "user"
        ]
    return found
