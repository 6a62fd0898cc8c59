"""What a bot author imports. Nothing here knows about the hub or any chat platform."""

from bots.bot import Bot, Probe
from bots.turn import Colleague, HandOff, Person, RunawayTurn, Said, Turn

__all__ = ["Bot", "Colleague", "HandOff", "Person", "Probe", "RunawayTurn", "Said", "Turn"]
