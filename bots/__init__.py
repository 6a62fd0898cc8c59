"""What a bot author imports. Nothing here knows about the hub or any chat platform."""

from bots.bot import Bot, BotError, Probe
from bots.content import Attachment, Choice
from bots.interjection import Interjection
from bots.turn import Act, Colleague, HandOff, Person, RunawayTurn, Said, Turn

__all__ = [
    "Act",
    "Attachment",
    "Bot",
    "BotError",
    "Choice",
    "Colleague",
    "HandOff",
    "Interjection",
    "Person",
    "Probe",
    "RunawayTurn",
    "Said",
    "Turn",
]
