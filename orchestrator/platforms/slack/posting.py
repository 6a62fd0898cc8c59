"""Makes one post: of words or of files, for the channel or for the asker alone."""

import logging
from contextlib import suppress
from dataclasses import replace

from bots.content import Attachment, Content
from orchestrator.hub.ports import Post, PostRefused
from orchestrator.platforms.slack.api import Api, ApiError
from orchestrator.platforms.slack.files import Files
from orchestrator.platforms.slack.rendering import Renderer, metadata, persona, thread_of
from orchestrator.platforms.slack.translation import USER_ID

log = logging.getLogger(__name__)

_SENT_DIRECTLY = "I've sent you the files in a direct message."
_IN_DOUBT = "My private answer may not have reached you. If you cannot see it, check before you ask again."


class Poster:
    def __init__(self, api: Api, files: Files, renderer: Renderer) -> None:
        self._api = api
        self._files = files
        self._renderer = renderer

    async def send(self, post: Post) -> str:
        if post.aside:
            return await self._send_aside(post)
        return await (self._upload(post) if post.content.attachments else self._say(post))

    async def directly(self, post: Post) -> Post:
        """The same post, in the asker's conversation with the app."""
        channel = await self._api.open_direct(_asker(post))
        return replace(post, place=replace(post.place, channel=channel, thread="", direct=True), late=False)

    async def admit_doubt(self, post: Post) -> None:
        await self._note(post, _IN_DOUBT)

    async def _send_aside(self, post: Post) -> str:
        """An ephemeral message holds no file, and reaches only a member of the channel."""
        post = replace(post, to=None, notify=())
        if not post.content.attachments:
            try:
                return await self._whisper(post)
            except ApiError as error:
                if not error.final:
                    raise
                log.info("Slack took no ephemeral message in %s (%s).", post.place.channel, error)
        sent = await self.send(await self.directly(post))
        if post.content.attachments:
            await self._note(post, _SENT_DIRECTLY)
        return sent

    async def _say(self, post: Post) -> str:
        return await self._api.post(
            "chat_postMessage",
            channel=post.place.channel,
            thread_ts=thread_of(post.place) or None,
            **self._renderer.message(post),
            **persona(post),
            # A preview would have Slack fetch any address that a bot was talked into writing.
            unfurl_links=False,
            unfurl_media=False,
            metadata=metadata(post),
        )

    async def _upload(self, post: Post) -> str:
        files = post.content.attachments
        lines = [_not_attached(file, "it is empty") for file in files if not file.size]
        if sendable := [file for file in files if file.size]:  # Slack takes no empty file
            comment = self._renderer.text(post.with_text("\n".join(lines))).strip() or None
            place = post.place
            try:
                return await self._files.upload(
                    sendable, place.channel, thread_of(place), initial_comment=comment, **persona(post)
                )
            except ApiError as error:
                if error.code != "missing_scope" or post.content.private:
                    raise
            lines += (_not_attached(file, "the Slack app lacks `files:write`") for file in sendable)
        return await self._say(replace(post, content=Content("\n".join(lines))))

    async def _whisper(self, post: Post) -> str:
        answer = await self._api.call(
            "chat_postEphemeral",
            channel=post.place.channel,
            user=_asker(post),
            thread_ts=await self._open_thread(post),
            **self._renderer.message(post),
            **persona(post),
        )
        return str(answer.get("message_ts") or post.id)

    async def _open_thread(self, post: Post) -> str | None:
        """Slack takes an ephemeral message for a thread that has no reply yet, and shows it nowhere."""
        if not (thread := thread_of(post.place)):
            return None
        with suppress(ApiError):
            found = await self._api.call(
                "conversations_replies", channel=post.place.channel, ts=thread, limit=1
            )
            if any(
                each.get("reply_count") or each.get("ts") != thread for each in found.get("messages") or ()
            ):
                return thread
        return None

    async def _note(self, post: Post, text: str) -> None:
        with suppress(ApiError):
            await self._whisper(replace(post, content=Content(text), to=None, notify=()))


def _asker(post: Post) -> str:
    if post.asker is None or not USER_ID.fullmatch(post.asker.id):
        raise PostRefused("A private reply has nobody to go to.")
    return post.asker.id


def _not_attached(file: Attachment, why: str) -> str:
    name = file.name.replace("`", "'")
    return f"`{name}` is not attached: {why}."
