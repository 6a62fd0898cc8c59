"""Lets a model behind an OpenAI-compatible API write the people's messages."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime

from bots import BotError, Person, Turn
from bots.remote.openai import OpenAIBot
from orchestrator.config.simulation import WriterSettings
from orchestrator.runtime.errors import OperatorError

_DEADLINE_SECONDS = 120
_MAX_CHARACTERS = 600
_BRIEF = (
    "You play a person typing in a group chat. Write the draft below in your own casual words. Keep its "
    "meaning and every name, number, day and time. Add no facts. Answer with the message alone."
)


class Writer(OpenAIBot):
    def __init__(self, settings: WriterSettings, environ: Mapping[str, str], seed: int) -> None:
        options = {"temperature": 0, "seed": seed}
        super().__init__("writer", OpenAIBot.Settings(**settings.model_dump(), options=options), environ)

    async def write(self, draft: str, instruction: str = "") -> str:
        """A blank or rambling answer leaves the draft as it is."""
        brief = f"{_BRIEF}\n{f'What you are doing: {instruction}' if instruction else ''}\nDraft: {draft}"
        turn = Turn(id="", conversation="", text=brief, person=Person("", ""), now=datetime.now(UTC))
        try:
            text = (await asyncio.wait_for(self.handle(turn), _DEADLINE_SECONDS) or "").strip().strip('"')
        except (BotError, TimeoutError) as error:
            cause = str(error) or "no answer in time"
            raise OperatorError(f"The model in [simulation.writer] failed: {cause}.") from error
        return text if 0 < len(text) <= _MAX_CHARACTERS else draft

    def _prompt(self, turn: Turn) -> list[dict[str, str]]:
        return [{"role": "user", "content": turn.text}]
