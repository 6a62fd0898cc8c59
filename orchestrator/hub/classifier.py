"""Lets a language model behind an OpenAI-compatible API pick interjections, as a multiple-choice question."""

import asyncio
import logging
import re
from collections.abc import Mapping, Sequence
from itertools import product
from string import ascii_uppercase
from typing import TYPE_CHECKING

from bots import Interjection
from bots.bot import Failure
from bots.remote.completions import complete
from orchestrator.config.settings import ClassifierSettings
from orchestrator.runtime.offloading import wait_for
from orchestrator.turns.prediction import Situation

if TYPE_CHECKING:
    from bots.remote.link import Link

log = logging.getLogger(__name__)


_LETTERS = [*ascii_uppercase, *map("".join, product(ascii_uppercase, repeat=2))]
_LETTER = re.compile(r"\W*(?:(?i:the answer is|answer:)\W*)?([A-Z]{1,2})(?:[.):*]|\s*$)")
_MAX_REPLY_BYTES = 100_000


class ChatClassifier:
    def __init__(self, settings: ClassifierSettings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._key = environ.get(settings.api_key_env or "")
        self._link: Link | None = None

    def choose(
        self, situation: Situation, options: Sequence[Interjection], parent: Interjection | None
    ) -> Interjection | None:
        return wait_for(self._ask(situation, options, parent))

    async def _ask(
        self, situation: Situation, options: Sequence[Interjection], parent: Interjection | None
    ) -> Interjection | None:
        """A model that fails, is slow or answers in another form has chosen none of the above."""
        from bots.remote.link import Link

        settings = self._settings
        if self._link is None:
            headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
            self._link = Link(headers, list(headers.values()), _MAX_REPLY_BYTES)
        prompt = {"role": "user", "content": self._prompt(situation, options, parent)}
        body = {"model": settings.model, "messages": [prompt], "temperature": 0, "max_tokens": 256}
        try:
            async with asyncio.timeout(settings.deadline_seconds):
                answer = await complete(self._link, settings.url, body)
        except (Failure, TimeoutError, ValueError) as error:  # the last: a key or address that cannot be sent
            cause = error if isinstance(error, Failure) else type(error).__name__
            log.warning("The interjection classifier gave no answer: %s.", cause)
            return None
        letter = _LETTER.match(answer.text)
        return dict(zip(_LETTERS, options, strict=False)).get(letter[1]) if letter else None

    async def close(self) -> None:
        if self._link:
            await self._link.close()

    def _prompt(
        self, situation: Situation, options: Sequence[Interjection], parent: Interjection | None
    ) -> str:
        answers = [
            option.condition + "".join(f'\n   For example: "{example}"' for example in option.examples[:3])
            for option in options
        ]
        return "\n".join(
            [
                *([f"Bot: {situation.question}"] if situation.question else []),
                f"Person: {' '.join(situation.text[:2000].split())}",
                "",
                (parent and parent.question) or self._settings.question,
                *(
                    f"{letter}. {text}"
                    for letter, text in zip(_LETTERS, [*answers, self._settings.last_answer], strict=False)
                ),
                "",
                "Answer with the letter alone.",
            ]
        )
