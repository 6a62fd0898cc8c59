"""A plain discord.py bot with its own account. The three marked lines make it take turns."""

import os
import random

import discord

from bots.floor import FloorClient  # 1

floor = FloorClient()  # 2
client = discord.Client(intents=discord.Intents.default() | discord.Intents(message_content=True))


@client.event
async def on_message(message: discord.Message) -> None:
    if await floor.may_answer(message):  # 3
        await message.channel.send(f"You rolled a {random.randint(1, 6)}.")


if __name__ == "__main__":
    client.run(os.environ["DICE_DISCORD_TOKEN"])
