"""Has the `floorkeeper run` on the PATH answer on a local Discord and a local Slack. For `.ci/wheel`.

python -m scripts.try_installed EMPTY_FOLDER
"""

import asyncio
import sys
from pathlib import Path

from tests.loopback.chats import DiscordChat, SlackChat
from tests.loopback.discord_server import DiscordServer
from tests.loopback.hub_process import HubProcess
from tests.loopback.slack_server import SlackServer, until

_SECONDS = 180


async def main(folder: Path) -> None:
    async with DiscordServer() as discord, SlackServer() as slack:
        channels = {chat: chat.channel("general") for chat in (DiscordChat(discord), SlackChat(slack))}
        variables = discord.environ | slack.environ()
        variables |= {"FLOORKEEPER_CHANNELS": ",".join(channels.values()), "PYTHONPATH": ""}
        async with HubProcess(folder, variables, command=["floorkeeper"]) as hub:
            try:
                for chat, channel in channels.items():
                    await until(lambda chat=chat: chat.online, _SECONDS)
                    chat.say(chat.person("Ada"), "I need a taxi to the station", channel)
                    [post] = await until(lambda chat=chat: chat.posts, _SECONDS)
                    assert post.speaker == "Taxi", post
                assert await hub.stop() == 0
            except (AssertionError, TimeoutError):
                sys.stderr.write(hub.log.read_text())
                raise


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
