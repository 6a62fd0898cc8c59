"""`chat --json`: a JSON object in, a JSON object out, a line each."""

import json
from typing import Annotated, TextIO

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from orchestrator.hub.hub import Hub
from orchestrator.platforms.base import Post
from orchestrator.platforms.terminal.channel import NotSent, Terminal, piped_lines
from orchestrator.tomlfile import describe
from orchestrator.turns.messages import HUB


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    speaker: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    text: str


async def serve_json(hub: Hub, out: TextIO) -> list[str]:
    """Returns the faults of the lines that could not be sent. Each of those still gets its line out."""
    posts: list[Post] = []
    terminal, faults, number = Terminal(hub, posts.append), [], 0
    await hub.settle()
    async for text in piped_lines():
        number += 1
        try:
            line = _Line.model_validate_json(text)
            outcome = {"reason": await terminal.say(line.speaker, line.text)}
        except (ValidationError, NotSent) as error:
            fault = f"Input {number}: {error}"
            if isinstance(error, ValidationError):
                fault = (
                    f'{describe(f"Input {number}", error)}. Each line is {{"speaker": "ada", "text": "hi"}}.'
                )
            faults.append(fault)
            outcome = {"reason": "the line was not sent", "error": fault}
        replies = [
            {"bot": post.bot.key if post.bot else HUB, "text": post.text, "level": post.level}
            for post in posts
        ]
        posts.clear()
        out.write(json.dumps({"replies": replies, **outcome}) + "\n")
        out.flush()
    return faults
