"""The six bundled bots, which plan a trip to the fictional city of Wrenmouth."""

from bots import Bot
from bots.travel.attraction import AttractionBot
from bots.travel.host import TravelBot
from bots.travel.hotel import HotelBot
from bots.travel.restaurant import RestaurantBot
from bots.travel.taxi import TaxiBot
from bots.travel.train import TrainBot

BOTS: tuple[type[Bot], ...] = (HotelBot, RestaurantBot, TrainBot, TaxiBot, AttractionBot, TravelBot)
HOST = "travel_bot"

__all__ = ["BOTS", "HOST"]
