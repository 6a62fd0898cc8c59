"""Any endpoint that speaks OpenAI's chat completions: Ollama, vLLM, llama.cpp, agent gateways."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby, product
from typing import Any
from urllib.parse import quote, urlsplit

from pydantic import Field, field_validator

from bots.content import Attachment
from bots.declining import without_marker
from bots.growing import GrowingAnswer, Habits, Streaming
from bots.markdown import with_fence_closed
from bots.remote.base import RemoteBot
from bots.remote.bodies import Base64
from bots.remote.completions import Answer, complete, model_names
from bots.remote.context import HISTORY_CHARACTERS, as_text, latest, spoken
from bots.remote.prompt_files import inline_texts, is_image
from bots.remote.replies import Doubt, Refused
from bots.remote.settings import HeaderName
from bots.turn import Said, Turn

_SETTING = (
    "You are {name}, in a group chat. Each message starts with its speaker's name. "
    "Answer the last message, without putting a name in front."
)
_DECLINING = "If that message is not one for you, answer with exactly NO_REPLY."
_OVERHEARD = "You only overhear the last message. Do nothing, and answer with exactly NO_REPLY."
_CUT_OFF = "*(This answer was cut off.)*"
_UNSEEN = "*(The model did not take your image, so this answer is without it.)*"
_UNREAD = "*(The model was not given {names}. It takes images, and text that is saved as UTF-8.)*"
_BAD_REQUEST = (400, 413, 415, 422)
# llama.cpp and Ollama say this with a 500, and OpenRouter with a 404.
_ABOUT_IMAGES = re.compile(r"image[ _](?:input|url)|multi-?modal|\bvision\b", re.I)
_ABOUT_STREAMS = re.compile(r"\bstream", re.I)
_AZURE_DEPLOYMENT = re.compile(r"(?<=/openai)/deployments/[^/?]+")
_CATALOGUE_BYTES = 20_000_000


class OpenAIBot(RemoteBot):
    class Settings(RemoteBot.Settings):
        model: str = Field(min_length=1)
        """The model's name."""
        system_prompt: str = ""
        """By default, the description. A sentence about the group chat is added to it."""
        system_role: bool = True
        """False puts the prompt in the first user message, for templates that refuse a system message."""
        may_decline: bool = True
        """Tell the model that it may answer `NO_REPLY`, unless it was addressed."""
        history_messages: int = Field(default=20, ge=0)
        """The most lines of history that are sent. The newest are kept."""
        history_characters: int = Field(default=HISTORY_CHARACTERS, ge=0)
        """The same, in characters."""
        keeps_history: bool = False
        """For an endpoint that remembers: send the conversation's id as `user`, and only what was said since
        its last answer."""
        session_header: HeaderName | None = None
        """A header that also gets the conversation's id."""
        stream: Streaming = "auto"
        """With "auto", answers grow in the channel once the model is known to keep its reasoning apart. True
        does not wait to know that, and false asks for whole answers."""
        images: bool = True
        """Send people's images to the model."""
        inline_bytes: int = Field(default=16_000, ge=0)
        """How much of a request's text files is sent. A longer one loses its middle."""
        options: dict[str, Any] = Field(default_factory=dict)
        """More fields for the request, such as `temperature`."""

        @field_validator("options")
        @classmethod
        def _leave_ours(cls, options: dict[str, Any]) -> dict[str, Any]:
            if taken := sorted(options.keys() & {"model", "messages", "stream", "user"}):
                raise ValueError(f"the connector sets {taken[0]} itself. Remove it")
            return options

    settings: Settings
    deadline_seconds = 90

    def __init__(self, name: str, settings: Settings, environ: Mapping[str, str]) -> None:
        super().__init__(name, settings, environ)
        self.reads_files = settings.images or settings.inline_bytes > 0
        self._habits = Habits(settings.stream)
        self._streams = settings.stream is not False

    async def handle(self, turn: Turn) -> str | None:
        texts = await inline_texts(turn.attachments, self.settings.inline_bytes)
        answer, unseen = await self._answer(turn, texts)
        if self.settings.keeps_history:
            turn.state["started"] = True
        if not (text := without_marker(answer.text)):
            return None
        if answer.cut_off:
            text = f"{with_fence_closed(text)}\n\n{_CUT_OFF}"
        notes = [_UNSEEN] if unseen else []
        unread = [file for file in turn.attachments if file.path and not is_image(file) and file not in texts]
        if unread and self.settings.inline_bytes:
            names = (f"`{' '.join(file.name.replace('`', ' ').split())}`" for file in unread)
            notes.append(_UNREAD.format(names=", ".join(names)))
        return "\n\n".join([*notes, text])

    async def hear(self, turn: Turn) -> None:
        if self.settings.keeps_history:  # any other reads the message in its next turn's history
            await self._complete(turn, self._prompt(turn, {}, ()))

    async def check(self) -> None:
        # Azure lists its models above the deployments, and not by the names that deployments have.
        url, deployed = _AZURE_DEPLOYMENT.subn("", self.settings.url)
        async with self._connect(_CATALOGUE_BYTES) as link:
            try:
                names = await model_names(link, url)
            except Refused as refusal:
                if refusal.code in (404, 405) and (deployed or "/v1" in url):  # some gateways list no models
                    return
                raise
            # A server with one model, such as llama.cpp, answers to any name.
            if deployed or (urlsplit(url).hostname or "").endswith(".azure.com") or len(names) < 2:
                return
            model = self.settings.model
            routed = model.rpartition(":")[0] if "/" in model else model  # as in "maker/model:nitro"
            if not {model, routed, f"{model}:latest", f"models/{model}"} & set(names):
                raise Doubt(
                    f"it does not list the model {model!r}",
                    "Unless that is an alias or a deployment, choose one that it lists",
                    quoted=link.quote(", ".join(names), url),
                )

    def _key_headers(self, key: str) -> dict[str, str]:
        """An Azure deployment takes a key in a header of its own, and an Entra token (a JWT) as a bearer."""
        azure = _AZURE_DEPLOYMENT.search(self.settings.url) and "." not in key
        return super()._key_headers(key) | ({"api-key": key} if azure else {})

    async def _answer(self, turn: Turn, texts: Mapping[Attachment, str]) -> tuple[Answer, bool]:
        """With whether images were left out. A request that is refused is sent again in a plainer form."""
        images = tuple(filter(is_image, turn.attachments)) if self.settings.images else ()
        forms = list(dict.fromkeys(product((self._streams, False), (images, ()))))
        blamed_stream = False
        while True:
            stream, sent = forms.pop(0)
            growing = GrowingAnswer(turn, self._habits, (self.name, self.display_name))
            try:
                answer = await self._complete(turn, self._prompt(turn, texts, sent), growing, stream=stream)
            except Refused as refusal:
                if (
                    sent
                    and _ABOUT_IMAGES.search(refusal.quoted)
                    and refusal.code in (*_BAD_REQUEST, 404, 500)
                ):
                    forms = [form for form in forms if not form[1]]
                elif (
                    stream and _ABOUT_STREAMS.search(refusal.quoted) and refusal.code in (*_BAD_REQUEST, 501)
                ):
                    forms, blamed_stream = [form for form in forms if not form[0]], True
                elif refusal.code not in _BAD_REQUEST:
                    raise
                if not forms:
                    raise
            else:
                self._streams = self._streams and not blamed_stream
                return answer, sent != images

    async def _complete(
        self,
        turn: Turn,
        messages: list[dict[str, Any]],
        growing: GrowingAnswer | None = None,
        *,
        stream: bool = False,
    ) -> Answer:
        settings = self.settings
        body = {**settings.options, "model": settings.model, "messages": messages, "stream": stream}
        if settings.keeps_history:
            body["user"] = turn.conversation
        headers = {settings.session_header: quote(turn.conversation)} if settings.session_header else None
        return await complete(self._link, settings.url, body, headers, growing)

    def _prompt(
        self, turn: Turn, texts: Mapping[Attachment, str], images: Sequence[Attachment]
    ) -> list[dict[str, Any]]:
        """At most one system message, then user and assistant in strict turns, as many templates demand."""
        lines = [("system" if self.settings.system_role else "user", self._instructions(turn))]
        for said in self._history(turn):
            if self._is_own(said) and len(lines) > 1 and not self.settings.keeps_history:
                lines.append(("assistant", said.text))
            else:
                lines.append(("user", spoken(said.speaker, said.text)))
        request = "\n".join([as_text(turn, carried=[*texts, *images]), *texts.values()])
        lines.append(("user", spoken(turn.person.name, request)))
        messages: list[dict[str, Any]] = [
            {"role": role, "content": "\n".join(text for _, text in group)}
            for role, group in groupby(lines, key=lambda line: line[0])
        ]
        if images:
            urls = (Base64(image, f"data:{image.type};base64,") for image in images)
            messages[-1]["content"] = [
                {"type": "text", "text": messages[-1]["content"]},
                *({"type": "image_url", "image_url": {"url": url}} for url in urls),
            ]
        return messages

    def _instructions(self, turn: Turn) -> str:
        rules = _SETTING.format(name=self.display_name or self.name)
        if turn.norm == "prohibition":
            rules += f" {_OVERHEARD}"
        elif self.settings.may_decline and not turn.addressed:
            rules += f" {_DECLINING}"
        return f"{self.settings.system_prompt or self.description}\n\n{rules}".strip()

    def _history(self, turn: Turn) -> list[Said]:
        history = list(turn.history)
        start = max(0, len(history) - self.settings.history_messages)
        if self.settings.keeps_history and turn.state.get("started"):  # it knows all up to its last answer
            start = max([start, *(index + 1 for index, said in enumerate(history) if self._is_own(said))])
        return latest(history[start:], self.settings.history_characters)

    def _is_own(self, said: Said) -> bool:
        return said.role == "bot" and said.speaker == self.name
