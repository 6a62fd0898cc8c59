"""How the loopback Slack changes the app's messages: updates, deletions and streams. Part of `WebApi`."""

import re
from dataclasses import replace


class Refusal(Exception):
    """An `ok: false` answer."""


def pings_in(text, link_names=False):
    """Whom Slack would notify of this text."""
    pings = re.findall(r"<(@[^>|]+|!(?:here|channel|everyone|group|subteam\^[^>|]+))(?:\|[^>]*)?>", text)
    return pings + (re.findall(r"(?<!\w)@\w+", text) if link_names else [])


class Edits:
    def __init__(self):
        self.streams = {}
        """By the ts of each open stream, the argument that it began with, or `stopped_by_user`."""
        self.previews = []
        """Addresses that Slack would have fetched. A stream has no switch for that."""

    def expire_streams(self):
        """As Slack does after about five minutes."""
        self.streams.clear()

    def stop_stream(self, ts):
        """With Slack's own button."""
        self.streams[ts] = "stopped_by_user"

    def _update(self, arguments):
        message = self._own(arguments)
        if self.streams.get(message["ts"]) in ("chunks", "markdown_text"):
            raise Refusal("streaming_state_conflict")
        # Unlike a new post, it is parsed as if it were typed.
        text, blocks = self._content({"parse": "full"} | arguments)
        if "blocks" not in arguments:
            blocks = message.get("blocks", ())
        return self._show(arguments, text, blocks)

    def _delete(self, arguments):
        ts = self._own(arguments)["ts"]
        self.posts[:] = [post for post in self.posts if post.ts != ts]
        self.streams.pop(ts, None)
        self.deliver(self.remove(ts, channel=arguments["channel"]))
        return {"ts": ts}

    def _start_stream(self, arguments):
        if not arguments.get("thread_ts"):
            raise Refusal("invalid_arguments")
        if self.channels[self._channel(arguments)] != "im":
            for name in ("recipient_user_id", "recipient_team_id"):
                if not arguments.get(name):
                    raise Refusal(f"missing_{name}")
            if self._people.get(arguments["recipient_user_id"], {}).get("team_id") != arguments[name]:
                raise Refusal("user_not_found")
        text, blocks = self._streamed("", (), arguments)
        answer = self._publish(arguments | {"metadata": None}, text, blocks)
        self.streams[answer["ts"]] = _mode(arguments)
        return {"channel": answer["channel"], "ts": answer["ts"]}

    def _append_stream(self, arguments):
        message = self._own(arguments)
        state = self.streams.get(message["ts"])
        if state in (None, "stopped_by_user"):
            raise Refusal(state or "message_not_in_streaming_state")
        if _mode(arguments) not in (None, state):
            raise Refusal("streaming_mode_mismatch")
        return self._show(arguments, *self._streamed(message["text"], message.get("blocks", ()), arguments))

    def _stop_stream(self, arguments):
        answer = self._append_stream(arguments)
        del self.streams[arguments["ts"]]
        return answer

    def _streamed(self, text, blocks, arguments):
        text += arguments.get("markdown_text", "")
        for chunk in arguments.get("chunks", ()):
            match chunk:
                case {"type": "markdown_text", "text": str(words)}:
                    text += words
                case {"type": "blocks", "blocks": list(more)}:
                    blocks = (*blocks, *more)
                case {"type": "task_update", "id": id, "title": title, "status": status} if len(title) <= 256:
                    card = {"type": "task_card", "task_id": id, "title": title, "status": status}
                    blocks = (*(block for block in blocks if block.get("task_id") != id), card)
                case _:
                    raise Refusal("invalid_chunks")
        if len(text) > 12_000:
            raise Refusal("msg_too_long")
        self.pings += pings_in(text, link_names=True)
        self.previews += re.findall(r"https?://\S+|\]\(\S+|\b\w+\.[a-z]{2,}\b", text)
        return text, blocks

    def _own(self, arguments):
        self._need("chat:write")
        if (message := self._messages[self._channel(arguments)].get(arguments.get("ts"))) is None:
            raise Refusal("message_not_found")
        if not any(post.ts == message["ts"] for post in self.posts):
            raise Refusal("cant_update_message")
        return message

    def _show(self, arguments, text, blocks):
        channel, ts = arguments["channel"], arguments["ts"]
        previous = dict(message := self._messages[channel][ts])
        message.update(text=text, blocks=blocks, edited={"ts": self._next_ts()})
        if self.keeps_metadata and "metadata" in arguments:
            message["metadata"] = arguments["metadata"]
        self.posts[:] = [
            replace(post, text=text, blocks=blocks) if post.ts == ts else post for post in self.posts
        ]
        self.deliver(
            self._change(channel, "message_changed", message=dict(message), previous_message=previous)
        )
        return {"channel": channel, "ts": ts}


def _mode(arguments):
    return next((name for name in ("chunks", "markdown_text") if name in arguments), None)
