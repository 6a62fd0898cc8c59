"""Rasa's REST channel."""

from typing import Any

from pydantic import BaseModel, ConfigDict, RootModel

from bots.bot import Failure
from bots.content import Choice
from bots.remote.addresses import below
from bots.remote.base import RemoteBot
from bots.remote.context import as_text, metadata
from bots.remote.replies import Refused, is_set, link_to, parse, say_all
from bots.turn import MAX_CHOICES, Turn

_WEBHOOK = "/webhook"
_CHOOSE = "Choose one:"
_UNSHOWN = "(It answered in a form that cannot be shown here.)"


class _Button(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    title: str
    payload: str | None = None
    url: str | None = None


class _Item(BaseModel):
    text: str | None = None
    buttons: list[_Button] | None = None
    image: str | None = None
    attachment: Any = None
    custom: Any = None

    @property
    def is_private(self) -> bool:
        return isinstance(self.custom, dict) and any(
            map(is_set, map(self.custom.get, ("ephemeral", "private")))
        )

    def texts(self) -> list[str]:
        match self.custom:
            case {"text": str(custom)}:
                pass
            case _:
                custom = ""
        match self.attachment:
            case str(file) | {"url": str(file)} | {"payload": {"src": str(file)} | {"url": str(file)}}:
                pass
            case _:
                file = ""
        links = [link_to(button.title, button.url) for button in self.buttons or () if button.url]
        text = "\n".join(filter(None, [self.text or custom, *links]))
        return [text, link_to("", self.image or ""), link_to("", file)]


class RasaBot(RemoteBot):
    deadline_seconds = 30

    async def handle(self, turn: Turn) -> None:
        answer = await self._send(turn, turn.conversation, _payload(turn) or _utterance(turn))
        items = parse(RootModel[list[_Item]], answer, "a list of Rasa messages").root
        texts = _texts(items)
        # Rasa cuts an answer into pieces, so one mark covers them all.
        turn.private = turn.private or any(item.is_private for item in items)
        # Only the last message can keep the floor, so the buttons go there, even if an image follows them.
        choices = [
            Choice(button.title, button.payload or button.title)
            for item in items
            for button in item.buttons or ()
            if button.title.strip() and not button.url
        ][:MAX_CHOICES]
        turn.state["buttons"] = {_plain(choice.label): choice.value for choice in choices}
        if not texts and choices:
            texts = [_CHOOSE]
        elif not texts and any(item.custom or item.attachment or item.image for item in items):
            texts = [_UNSHOWN]  # it has acted, so the turn must not pass to another bot as declined
        say_all(turn, texts, choices=choices)

    async def hear(self, turn: Turn) -> None:
        # Under the conversation's own sender, a remark to someone else would fill in the open form.
        await self._send(turn, f"{turn.conversation}:heard", _utterance(turn))

    async def check(self) -> None:
        async with self._connect() as link:
            try:
                await link.get(self._webhook.replace(f"{_WEBHOOK}?", "/?").removesuffix(_WEBHOOK[1:]))
            except Refused as refusal:
                if refusal.code != 404:
                    raise
                raise Failure(
                    refusal.kind, f"{refusal.advice}, and that Rasa's credentials.yml has a line `rest:`"
                ) from None

    @property
    def _webhook(self) -> str:
        url = self.settings.url
        return below(url, _WEBHOOK if "/webhooks/" in url else f"/webhooks/rest{_WEBHOOK}")

    async def _send(self, turn: Turn, sender: str, message: str) -> Any:
        body = {"sender": sender, "message": message, "metadata": metadata(turn)}
        return await self._link.post(self._webhook, body)


def _texts(items: list[_Item]) -> list[str]:
    """Rasa cuts a text at every blank line, even in a code block, so those cuts are undone."""
    messages: list[list[str]] = []
    in_code = False
    for item in items:
        text, *links = item.texts()
        if in_code:
            messages[-1].append(text)
        else:
            messages.append([text])
        in_code ^= text.count("```") % 2 == 1
        messages += [[link] for link in links if link]
    return [text for pieces in messages if (text := "\n\n".join(pieces)).strip()]


def _payload(turn: Turn) -> str | None:
    """Of the button that was pressed, or whose title was typed."""
    pressed = None if turn.handed_from else turn.chosen
    return pressed or turn.state.get("buttons", {}).get(_plain(turn.text))


def _plain(title: str) -> str:
    return " ".join(title.casefold().split()).rstrip(".!")


def _utterance(turn: Turn) -> str:
    """Rasa trims a message and obeys a leading `/` as an intent. It does not trim a zero-width space.

    Quotes would mislead its classifier and fill its slots, so beside words they are only in the metadata.
    """
    text = turn.text.strip() or as_text(turn)
    return f"\u200b{text}" if text.startswith("/") else text
