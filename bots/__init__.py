"""What a bot author imports. Nothing here knows about the hub or any chat platform."""

from bots.bot import Bot, BotError, Probe
from bots.content import Approval, Attachment, Choice, Quote
from bots.files import File
from bots.growing import ModelStream
from bots.interjection import Interjection
from bots.turn import Act, Colleague, HandOff, Person, RunawayTurn, Said, Turn

__all__ = [
    "Act",
    "Approval",
    "Attachment",
    "Bot",
    "BotError",
    "Choice",
    "Colleague",
    "File",
    "HandOff",
    "Interjection",
    "ModelStream",
    "Person",
    "Probe",
    "Quote",
    "RunawayTurn",
    "Said",
    "Turn",
]
