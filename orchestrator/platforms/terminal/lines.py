"""`chat --json`: a JSON object in, a JSON object out, a line each."""

import json
from typing import Annotated, TextIO

from pydantic import BaseModel, ConfigDict, Field

from bots.files import MAX_FILES
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post
from orchestrator.platforms.terminal.channel import MAX_LINE_CHARACTERS, NotSent, Terminal, piped_lines
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.json_lines import WELL_FORMED, parse_line
from orchestrator.turns.messages import HUB

_SHAPE = 'Each line is {"speaker": "ada", "text": "hi"}.'


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    speaker: Annotated[str, WELL_FORMED]
    text: Annotated[str, WELL_FORMED]
    files: list[str] = Field(default_factory=list, max_length=MAX_FILES)


async def serve_json(hub: Hub, out: TextIO) -> list[str]:
    """Returns the faults of the lines that could not be sent. Each of those still gets its line out."""
    posts: list[Post] = []
    terminal, faults, number = Terminal(hub, posts.append), [], 0
    await hub.settle()
    async for text in piped_lines():
        number += 1
        try:
            if len(text) > MAX_LINE_CHARACTERS:
                raise NotSent(
                    f"A line may hold at most {MAX_LINE_CHARACTERS:,} characters. Send it in parts."
                )
            line = parse_line(_Line, text, f"Input {number}", _SHAPE)
            files = [terminal.files.attach(path) for path in line.files]
            outcome = {"reason": await terminal.say(line.speaker, line.text, files)}
        except (OperatorError, NotSent) as error:
            fault = f"Input {number}: {error}" if isinstance(error, NotSent) else str(error)
            faults.append(fault)
            outcome = {"reason": "the line was not sent", "error": fault}
        replies = [_reply(post) for post in posts]
        posts.clear()
        out.write(json.dumps({"replies": replies, **outcome}) + "\n")
        out.flush()
    return faults


def _reply(post: Post) -> dict[str, object]:
    """The last three keys are there only where they apply."""
    more = {
        "private": post.content.private,
        "files": [file.path for file in post.content.attachments],
        "pings": post.notify if post.bot else (),
    }
    reply: dict[str, object] = {
        "bot": post.bot.key if post.bot else HUB,
        "text": post.text,
        "level": post.level,
    }
    return reply | {key: value for key, value in more.items() if value}
