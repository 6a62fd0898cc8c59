"""Lets a model behind an OpenAI-compatible API write the people's messages."""

import asyncio
from collections.abc import Mapping

from bots import BotError
from bots.remote.completions import complete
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
    """It shares the connector's keys and connections, and takes no turns."""

    def __init__(self, settings: WriterSettings, environ: Mapping[str, str], seed: int) -> None:
        options = {"temperature": 0, "seed": seed}
        super().__init__("writer", OpenAIBot.Settings(**settings.model_dump(), options=options), environ)

    async def write(self, draft: str, instruction: str = "") -> str:
        """A blank or rambling answer leaves the draft as it is."""
        brief = f"{_BRIEF}\n{f'What you are doing: {instruction}' if instruction else ''}\nDraft: {draft}"
        settings = self.settings
        body = {**settings.options, "model": settings.model, "messages": [{"role": "user", "content": brief}]}
        try:
            answer = await asyncio.wait_for(complete(self._link, settings.url, body), _DEADLINE_SECONDS)
        except (BotError, TimeoutError) as error:
            cause = str(error) or "no answer in time"
            raise OperatorError(f"The model in [simulation.writer] failed: {cause}.") from error
        text = answer.text.strip().strip('"')
        return text if 0 < len(text) <= _MAX_CHARACTERS and not answer.cut_off else draft
