"""Puts multiple-choice questions to a language model behind an OpenAI-compatible API."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from itertools import product
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

from bots import Interjection
from bots.bot import Failure
from bots.remote.completions import complete
from orchestrator.config.config import Config
from orchestrator.config.settings import ChatModelSettings, ClassifierSettings
from orchestrator.predict.second_opinion import SecondOpinion
from orchestrator.runtime.offloading import wait_for
from orchestrator.turns.prediction import Prediction, Situation

if TYPE_CHECKING:
    from bots.remote.link import Link

log = logging.getLogger(__name__)

_LETTERS = [*ascii_uppercase, *map("".join, product(ascii_uppercase, repeat=2))]
_LETTER = re.compile(r"\W*(?:(?i:the answer is|answer:)\W*)?([A-Z]{1,2})(?:[.):*]|\s*$)")
_MAX_REPLY_BYTES = 100_000

_Wait = Callable[[Coroutine[Any, Any, int | None]], int | None]


class ChatModel:
    def __init__(
        self, purpose: str, settings: ChatModelSettings, environ: Mapping[str, str], wait: _Wait = wait_for
    ) -> None:
        """`purpose` names it in the log. `wait` sees a call through, by default on the hub's event loop."""
        self._purpose = purpose
        self._settings = settings
        self._key = environ.get(settings.api_key_env or "")
        self._wait = wait
        self._link: Link | None = None

    def pick(self, question: str, answers: Sequence[str]) -> int | None:
        """The index of its answer. None if it fails, is slow or answers in another form."""
        return self._wait(self._ask(question, answers))

    async def _ask(self, question: str, answers: Sequence[str]) -> int | None:
        from bots.remote.link import Link

        settings, letters = self._settings, _LETTERS[: len(answers)]
        if self._link is None:
            headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
            self._link = Link(headers, list(headers.values()), _MAX_REPLY_BYTES)
        listed = (f"{letter}. {text}" for letter, text in zip(letters, answers, strict=False))
        prompt = {
            "role": "user",
            "content": "\n".join([question, *listed, "", "Answer with the letter alone."]),
        }
        body = {"model": settings.model, "messages": [prompt], "temperature": 0, "max_tokens": 256}
        try:
            async with asyncio.timeout(settings.deadline_seconds):
                answer = await complete(self._link, settings.url, body)
        except (Failure, TimeoutError, ValueError) as error:  # the last: a key or address that cannot be sent
            cause = error if isinstance(error, Failure) else type(error).__name__
            log.warning("The %s gave no answer: %s.", self._purpose, cause)
            return None
        found = _LETTER.match(answer.text)
        return letters.index(found[1]) if found and found[1] in letters else None

    async def close(self) -> None:
        if self._link:
            await self._link.close()


class ChatClassifier(ChatModel):
    """Picks interjections. With no answer, it has chosen none of the above."""

    def __init__(self, settings: ClassifierSettings, environ: Mapping[str, str]) -> None:
        super().__init__("interjection classifier", settings, environ)
        self._question, self._last_answer = settings.question, settings.last_answer

    def choose(
        self, situation: Situation, options: Sequence[Interjection], parent: Interjection | None
    ) -> Interjection | None:
        question = [
            *([f"Bot: {situation.question}"] if situation.question else []),
            f"Person: {' '.join(situation.text[:2000].split())}",
            "",
            (parent and parent.question) or self._question,
        ]
        answers = [
            option.condition + "".join(f'\n   For example: "{example}"' for example in option.examples[:3])
            for option in options
        ]
        index = self.pick("\n".join(question), [*answers, self._last_answer])
        return None if index is None else [*options, None][index]


class ChatAdviser(ChatModel):
    """Gives second opinions."""

    def __init__(self, config: Config, wait: _Wait = wait_for) -> None:
        assert config.second_opinion
        super().__init__("model for second opinions", config.second_opinion, config.environ, wait)
        margin, threshold = config.second_opinion.margin, config.predictor.min_confidence
        self.opinion = SecondOpinion(self.pick, config.profiles, threshold=threshold, margin=margin)

    def advise(self, situation: Situation, prediction: Prediction) -> Prediction:
        return self.opinion.advise(situation, prediction)


@contextlib.contextmanager
def blocking_adviser(config: Config) -> Iterator[ChatAdviser | None]:
    """For commands that have no event loop. None if the config asks for no second opinions."""
    if config.second_opinion is None:
        yield None
        return
    with asyncio.Runner() as runner:
        adviser = ChatAdviser(config, runner.run)
        try:
            yield adviser
        finally:
            runner.run(adviser.close())
