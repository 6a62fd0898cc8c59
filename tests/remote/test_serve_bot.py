import pytest

from bots import BotError
from bots.travel import BOTS, HOST
from tests.harness import channel_with, speakers
from tests.remote.processes import bot_processes, floorkeeper
from tests.remote.servers import ENVIRON, SECRET, endpoint, remote, take

HOTEL = "bots.travel.hotel:HotelBot"


async def test_the_travel_bots_book_a_trip_from_their_own_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOORKEEPER_BOT_SECRET", SECRET)
    async with bot_processes(tmp_path, *(f"{bot.__module__}:{bot.__name__}" for bot in BOTS)) as started:
        processes = {bot.name: process for bot, process in zip(BOTS, started, strict=True)}
        config = f'[hub]\nfallback = "{HOST}"\n' + "".join(
            f'[bots.{name}]\nkind = "http"\nurl = "{process.url}"\nshares = true\n'
            for name, process in processes.items()
        )
        async with channel_with(tmp_path, config=config) as channel:

            async def say(text, bot, phrase):
                posts = await channel.say("ada", text)
                assert set(speakers(posts)) == {bot} and phrase in posts[-1].text, channel.texts

            await say(
                "book the hotel Gull House for 2 people for 3 nights from Friday", "hotel_bot", "book it?"
            )
            await say("are you a bot?", "hotel_bot", "book it?")
            await say("yes", "hotel_bot", "Booked")
            processes["hotel_bot"].kill()
            await processes["hotel_bot"].wait()
            await say("I need a taxi from the hotel to Nonna Pia at 19:00", "taxi_bot", "**Gull House**")
            await say("yes", "taxi_bot", "TX-")
            assert await channel.who("ada", "hotel_bot: cancel my room") == ["hub"]


async def test_the_secret_comes_from_dot_env_and_a_signal_stops_it_cleanly(tmp_path):
    (tmp_path / ".env").write_bytes(f"\ufeffFLOORKEEPER_BOT_SECRET={SECRET}\r\n".encode())
    async with bot_processes(tmp_path, HOTEL, environ={}) as (process,):
        assert process.url.startswith("http://127.0.0.1:")
        async with remote("http", process.url) as bot:
            assert (await take(bot, "I need a hotel")).messages
        async with remote("http", process.url, {"FLOORKEEPER_BOT_SECRET": "another"}) as bot:
            with pytest.raises(BotError, match="Check the key or secret"):
                await bot.check()
        process.terminate()
        assert await process.wait() == 0


@pytest.mark.parametrize(
    ("path", "environ", "advice"),
    [
        (HOTEL, {}, "Set FLOORKEEPER_BOT_SECRET"),
        ("nowhere:Bot", ENVIRON, "could not be loaded"),
        (HOTEL, ENVIRON, "--port"),
    ],
)
async def test_what_stops_it_is_explained(tmp_path, path, environ, advice):
    async with endpoint({}) as occupant:
        process = await floorkeeper(
            tmp_path, "serve-bot", path, "--port", occupant.url.rpartition(":")[2], environ=environ
        )
        errors = (await process.communicate())[1].decode()
    assert process.returncode == 1 and advice in errors and "Traceback" not in errors
