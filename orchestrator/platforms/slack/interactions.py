"""The `/floor` command, message shortcuts and buttons. Each is acknowledged before any work is done."""

import re
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from orchestrator.hub.command_port import Answer, Commands, Request
from orchestrator.hub.ports import Inbox
from orchestrator.platforms.slack import blocks
from orchestrator.platforms.slack.access import Access
from orchestrator.platforms.slack.api import Api, Payload
from orchestrator.platforms.slack.markup import ids_in_place, named_in
from orchestrator.platforms.slack.mrkdwn import escape
from orchestrator.platforms.slack.private_replies import PrivateReplies
from orchestrator.platforms.slack.translation import MAX_LOOKUPS, Translator
from orchestrator.runtime.tasks import Tasks
from orchestrator.turns.messages import Author

COMMAND = "/floor"
WHY, CORRECT = "floor_why", "floor_correct"
"""The shortcuts' callback ids in the manifest."""

_BY_ID = ("message", "channel", "person")
_POSTING = ("ask", "enable")
"""The commands that lead to a post where they are typed."""
_MENU = (
    "Who should have answered? For a bot that is not listed, use `/floor correct` with the message's link."
)

_Step = Callable[[Commands, Request, Payload, PrivateReplies], Awaitable[None]]
_Work = Callable[[Payload], Coroutine[Any, Any, None]]


class Interactions:
    def __init__(self, inbox: Inbox, api: Api, translator: Translator, tasks: Tasks) -> None:
        self._inbox = inbox
        self._api = api
        self._translator = translator
        self._tasks = tasks
        self._access = Access(inbox, api)

    def register(self, app: AsyncApp) -> None:
        app.command(COMMAND)(self._acknowledged(self._as_request(self._typed)))
        app.message_shortcut(WHY)(self._acknowledged(self._as_request(_why)))
        app.message_shortcut(CORRECT)(self._acknowledged(self._as_request(_offer_bots)))
        app.block_action(blocks.CORRECTION)(self._acknowledged(self._as_request(_correct)))
        app.block_action(blocks.TYPED)(self._acknowledged(self._as_request(_pressed)))
        app.block_action(re.compile(rf"^{blocks.CHOICE}\d{{1,2}}$"))(self._acknowledged(self._press))
        app.block_action(blocks.STOP)(self._acknowledged(self._press))

    def _acknowledged(self, work: _Work) -> Callable[..., Awaitable[None]]:
        async def listener(ack: AsyncAck, body: dict[str, Any]) -> None:
            await ack()
            self._tasks.spawn(work(body))

        return listener

    def _as_request(self, step: _Step) -> _Work:
        async def work(body: Payload) -> None:
            replies = self._responder(body)
            place, commands = replies.place, self._inbox.commands
            team = body.get("team_id") or (body.get("team") or {}).get("id")
            if commands is None or (team != place.workspace and not self._inbox.listens(place)):
                await replies.say("This hub takes no commands here.")
                return
            if refusal := await self._find_place(replies, posts=_name(body) in _POSTING):
                await replies.say(refusal)
                return
            place = replies.place
            trigger = str(body.get("trigger_id") or replies.address)
            caller = await self._access.caller(replies.user, place)
            request = Request(blake2b(trigger.encode(), digest_size=8).hexdigest(), place, caller, "")
            await step(commands, request, body, replies)

        return work

    async def _find_place(self, replies: PrivateReplies, *, posts: bool) -> str | None:
        """Two people's conversation has an id like that of one with the hub. Returns why not to go on."""
        place = replies.place
        if not (place.direct or posts):
            return None
        held = await self._access.holds_the_app(place.channel)
        replies.place = replace(place, direct=place.direct and held is True)
        if not posts or held or (held is None and not place.direct):
            return None
        if held is None:
            return "Slack would not say whether the hub can post here, so nothing was done. Try again."
        app = escape(self._translator.installation.user_name)
        advice = (
            f"Use `/floor` in a channel that has @{app} in it, or in your own conversation with it."
            if place.direct
            else f"If this is a channel, invite it with `/invite @{app}`."
        )
        return f"The hub is not in this conversation and cannot post here, so nothing was done. {advice}"

    def _responder(self, body: Payload) -> PrivateReplies:
        """A slash command's payload is flat, and the others are nested."""
        channel = body.get("channel_id") or body["channel"]["id"]
        place = self._translator.place(channel, body.get("message") or {}, direct=channel.startswith("D"))
        return PrivateReplies(
            self._api, place, body.get("user_id") or body["user"]["id"], body.get("response_url", "")
        )

    async def _typed(
        self, commands: Commands, request: Request, body: Payload, replies: PrivateReplies
    ) -> None:
        text: str = body.get("text") or ""
        name = _name(body)
        if any(
            each.kind in _BY_ID for spec in commands.specs if spec.name == name for each in spec.parameters
        ):
            text = ids_in_place(text)
        else:
            await self._look_up(named_in(text)[:MAX_LOOKUPS], request.place.channel)
            text = self._translator.read(text, request.place).text
        await replies.answer(await commands.run_text(request.id, request.place, request.caller, text))

    async def _press(self, body: Payload) -> None:
        replies = self._responder(body)
        await self._look_up([user := replies.user], body["channel"]["id"])
        person = Author(user, self._translator.names.get(user) or body["user"].get("username") or user)
        button, pressed = body["actions"][0]["action_id"], (replies.place, body["message"]["ts"], person)
        try:
            if button == blocks.STOP:
                refusal = await self._inbox.stop(*pressed)
            else:
                refusal = await self._inbox.press(*pressed, int(button.removeprefix(blocks.CHOICE)))
        except Exception:  # Slack never sends a press again
            await replies.say("The hub could not store that. Press the button again.")
            raise
        if refusal:
            await replies.answer(Answer(refusal))

    async def _look_up(self, users: list[str], channel: str) -> None:
        self._translator.names.ask(users, channel)
        await self._translator.names.wait(users)


def _name(body: Payload) -> str:
    """Of the command that was typed, if any."""
    return "".join((body.get("text") or "").lower().split()[:1])


async def _why(commands: Commands, request: Request, body: Payload, replies: PrivateReplies) -> None:
    arguments = {"message": body["message"]["ts"]}
    await replies.answer(await commands.run(replace(request, name="why", arguments=arguments)))


async def _offer_bots(commands: Commands, request: Request, body: Payload, replies: PrivateReplies) -> None:
    request = replace(request, name="correct", arguments={"message": body["message"]["ts"]})
    if bots := await commands.suggest(request, "bot", ""):
        await replies.say(_MENU, blocks.with_menu(_MENU, body["message"]["ts"], bots))
    else:  # they may not, and the command says why
        await replies.answer(await commands.run(request))


async def _correct(commands: Commands, request: Request, body: Payload, replies: PrivateReplies) -> None:
    action = body["actions"][0]
    arguments = {"message": action["block_id"], "bot": action["selected_option"]["value"]}
    replies.replace = True
    await replies.answer(await commands.run(replace(request, name="correct", arguments=arguments)))


async def _pressed(commands: Commands, request: Request, body: Payload, replies: PrivateReplies) -> None:
    replies.replace, text = True, body["actions"][0]["value"]
    await replies.answer(await commands.run_text(request.id, request.place, request.caller, text))
