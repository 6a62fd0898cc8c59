"""The Web API of the loopback Slack, with its scopes, limits and faults. `SlackServer` builds on it."""

import asyncio
import itertools
import json
import math
import re
import time
from collections import defaultdict
from dataclasses import dataclass

from aiohttp import web

from tests.loopback.slack_edits import Edits, Refusal, pings_in
from tests.loopback.slack_files import Files

BOT_TOKEN = "xoxb-loopback-bot-token"
APP_TOKEN = "xapp-loopback-app-token"
SIGNING_SECRET = "loopback-signing-secret"
TEAM, HUB_USER, HUB_BOT = "T0HOME", "U0HUB", "B0HUB"
CHANNEL, OTHER_CHANNEL, PRIVATE_CHANNEL, DIRECT = "C0TRAVEL", "C0RANDOM", "G0PRIVATE", "D0DIRECT"
SCOPES = (
    "chat:write",
    "chat:write.customize",
    "channels:history",
    "groups:history",
    "im:history",
    "im:read",
    "users:read",
    "commands",
    "channels:read",
    "groups:read",
    "reactions:read",
    "reactions:write",
    "files:read",
    "files:write",
    "im:write",
    "usergroups:read",
)

TEXT_LIMIT = 4000
TIERS = {
    **dict.fromkeys(("reactions.remove", "usergroups.list", "chat.startStream", "chat.stopStream"), 20),
    **dict.fromkeys(("reactions.add", "conversations.open", "chat.update", "chat.delete"), 50),
    "chat.appendStream": 100,
}
"""Calls a minute that are always enforced."""
READING_TIERS = {
    **dict.fromkeys(("conversations.history", "conversations.replies", "conversations.info"), 50),
    **dict.fromkeys(("users.conversations",), 50),
    **dict.fromkeys(("users.info", "conversations.members", "chat.postEphemeral"), 100),
}
"""Add these to `tiers` in a test that can wait them out, or that shortens `minute`."""
_HISTORY_SCOPES = {"channel": "channels:history", "group": "groups:history", "im": "im:history"}


@dataclass(frozen=True)
class Posted:
    """A message that the app posted. `username` is None under the app's own name."""

    ts: str
    channel: str
    thread: str
    text: str
    username: str | None
    icon_url: str | None
    blocks: tuple = ()
    """These and the text are as they now stand."""

    @property
    def buttons(self):
        return [each for block in self.blocks if block["type"] == "actions" for each in block["elements"]]

    @property
    def progress(self):
        lines = [block["elements"][0]["text"] for block in self.blocks if block["type"] == "context"]
        return lines + [block["title"] for block in self.blocks if block.get("status") == "in_progress"]


@dataclass(frozen=True)
class Private:
    """A message that only one person sees."""

    user: str
    channel: str
    text: str
    blocks: tuple = ()
    replaces: bool = False
    thread: str = ""
    username: str | None = None


@dataclass
class _Fault:
    times: float
    status: int
    error: str | None
    retry_after: int | None
    accept: bool
    drop: bool
    hold: asyncio.Event | None
    body: str | None


class WebApi(Edits, Files):
    def __init__(self, scopes, burst):
        """Each channel takes `burst` posts at once, then one a second. `scopes=None` checks none."""
        Edits.__init__(self)
        Files.__init__(self, BOT_TOKEN)
        self.scopes = scopes
        self.burst = burst
        self.channels = {CHANNEL: "channel", OTHER_CHANNEL: "channel", PRIVATE_CHANNEL: "group", DIRECT: "im"}
        """The kinds of the channels that the app is in, by id."""
        self.tiers = dict(TIERS)
        self.minute = 60
        self.limited = []
        """The method of each call that was refused for its tier."""
        self.names = {CHANNEL: "travel", OTHER_CHANNEL: "random", PRIVATE_CHANNEL: "board"}
        self.user_groups = {}
        """Handles by id."""
        self.keeps_metadata = True
        self.page_size = 999
        self.members = defaultdict(set)
        """The people in each conversation."""
        self.outsiders = set()
        """Pairs of a person and a channel that they have left."""
        self.hidden = set()
        """Ids that begin like a public channel's, but that the app cannot see: private, moved or deleted."""
        self.history_days = math.inf
        """A free plan shows 90."""

        self.posts: list[Posted] = []
        self.pings: list[str] = []
        self.private: list[Private] = []
        self.reactions = set()
        """The app's, as pairs of a message's ts and an emoji's name."""
        self.calls: defaultdict[str, list[dict]] = defaultdict(list)
        """The arguments of every request, by method."""

        self.on_call = lambda method: None
        """Called when a request has taken effect, and before it is answered."""

        self._people = {}
        self._messages = defaultdict(dict)
        self._faults = {}
        self._allowance = {}
        self._recent = defaultdict(list)
        self._tickets = set()
        self._ids = itertools.count(1)

    # Faults

    def fail(self, method, *, error=None, status=200, retry_after=None, body=None, **how):
        """Spoil the next call, or the next `times`.

        `accept=True` carries the call out all the same, and `drop=True` cuts the connection unanswered.
        """
        times, accept, drop = how.pop("times", 1), how.pop("accept", False), how.pop("drop", False)
        assert not how, how
        self._faults[method] = _Fault(times, status, error, retry_after, accept, drop, None, body)

    def hold(self, method):
        """Keep calls waiting until the returned event is set."""
        release = asyncio.Event()
        self._faults[method] = _Fault(math.inf, 200, None, None, False, False, release, None)
        return release

    # The Web API

    async def _api(self, request):
        method = request.match_info["method"]
        body = await request.json() if request.content_type == "application/json" else await request.post()
        arguments = {**request.query, **body}
        self.calls[method].append(arguments)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        fault = self._faults.get(method)
        if not fault or fault.times < 1:
            return self._answer(method, token, arguments)
        fault.times -= 1
        if fault.hold:
            await fault.hold.wait()
            return self._answer(method, token, arguments)
        if fault.accept:
            self._answer(method, token, arguments)
        if fault.drop:
            request.transport.abort()
        if fault.retry_after is not None:
            return _rate_limited(fault.retry_after)
        if fault.error:
            return web.json_response({"ok": False, "error": fault.error}, status=fault.status)
        if fault.body is not None:
            return web.json_response(text=fault.body, status=fault.status)
        return web.Response(status=fault.status, text="<h1>Oops</h1>", content_type="text/html")

    def _answer(self, method, token, arguments):
        handlers = {
            "auth.test": self._auth_test,
            "apps.connections.open": self._connections_open,
            "users.info": self._users_info,
            "usergroups.list": self._user_groups,
            "chat.postMessage": self._post_message,
            "chat.update": self._update,
            "chat.delete": self._delete,
            "chat.startStream": self._start_stream,
            "chat.appendStream": self._append_stream,
            "chat.stopStream": self._stop_stream,
            "files.info": self._file_info,
            "conversations.history": self._history,
            "conversations.replies": self._replies,
            "conversations.info": self._info,
            "conversations.members": self._members,
            "conversations.open": self._open,
            "users.conversations": self._conversations,
            "chat.postEphemeral": self._post_ephemeral,
            "reactions.add": self._add_reaction,
            "reactions.remove": self._remove_reaction,
            "files.getUploadURLExternal": self._start_upload,
            "files.completeUploadExternal": self._complete_upload,
        }
        try:
            if method not in handlers:
                raise Refusal("unknown_method")
            if token not in (BOT_TOKEN, APP_TOKEN):
                raise Refusal("invalid_auth" if token else "not_authed")
            if (token == APP_TOKEN) != (method == "apps.connections.open"):
                raise Refusal("not_allowed_token_type")
            if method == "chat.postMessage" and (wait := self._take_allowance(arguments.get("channel"))):
                return _rate_limited(wait)
            if wait := self._take_from_tier(method):
                self.limited.append(method)
                return _rate_limited(wait)
            answer = {"ok": True, **handlers[method](arguments)}
            self.on_call(method)
        except Refusal as refusal:
            answer = {"ok": False, "error": str(refusal)}
        headers = {} if self.scopes is None else {"x-oauth-scopes": ",".join(self.scopes)}
        return web.json_response(answer, headers=headers)

    def _take_allowance(self, channel):
        now = time.monotonic()
        left, then = self._allowance.get(channel, (self.burst, now))
        left = min(self.burst, left + now - then)
        if left < 1:
            return math.ceil(1 - left)
        self._allowance[channel] = (left - 1, now)
        return 0

    def _take_from_tier(self, method):
        if method not in self.tiers:
            return 0
        now = time.monotonic()
        recent = self._recent[method] = [at for at in self._recent[method] if now - at < self.minute]
        if len(recent) >= self.tiers[method]:
            return math.ceil(recent[0] + self.minute - now)
        recent.append(now)
        return 0

    def _has(self, scope):
        return self.scopes is None or scope in self.scopes

    def _need(self, scope):
        if not self._has(scope):
            raise Refusal("missing_scope")

    def _channel(self, arguments):
        if (channel := arguments.get("channel", "")) not in self.channels:
            raise Refusal("not_in_channel" if self._is_public(channel) else "channel_not_found")
        return channel

    def _is_public(self, channel):
        return channel.startswith("C") and channel not in self.hidden

    def _auth_test(self, _):
        names = {"url": "https://home.slack.example/", "team": "Home", "user": "floorkeeper"}
        return names | {"team_id": TEAM, "user_id": HUB_USER, "bot_id": HUB_BOT}

    def _connections_open(self, _):
        ticket = f"loopback-ticket-{next(self._ids)}"
        self._tickets.add(ticket)
        return {"url": f"{self.url.replace('http', 'ws')}/link?ticket={ticket}"}

    def _users_info(self, arguments):
        self._need("users:read")
        if arguments.get("user") not in self._people:
            raise Refusal("user_not_found")
        return {"user": self._people[arguments["user"]]}

    def _user_groups(self, _):
        self._need("usergroups:read")
        return {"usergroups": [{"id": id, "handle": handle} for id, handle in self.user_groups.items()]}

    def _info(self, arguments):
        kind = self.channels.get(arguments.get("channel"))
        if kind is None and not self._is_public(arguments.get("channel", "")):
            raise Refusal("channel_not_found")
        self._need({"group": "groups:read", "im": "im:read"}.get(kind, "channels:read"))
        about = {"is_private": kind == "group", "is_im": kind == "im", "is_member": kind is not None}
        return {
            "channel": {"id": arguments["channel"], "name": self.names.get(arguments["channel"]), **about}
        }

    def _members(self, arguments):
        self._info(arguments)
        page = self._page([{"id": user} for user in sorted(self.members[arguments["channel"]])], arguments)
        return {"members": [each["id"] for each in page.pop("messages")], **page}

    def _conversations(self, arguments):
        assert arguments["types"] == "im"
        self._need("im:read")
        page = self._page([{"id": id} for id, kind in self.channels.items() if kind == "im"], arguments)
        return {"channels": page.pop("messages"), **page}

    def _open(self, arguments):
        self._need("im:write")
        return {"channel": {"id": self._direct_with(arguments["users"])}}

    def _direct_with(self, user):
        if self._people.get(user, {"deleted": True}).get("deleted"):
            raise Refusal("channel_not_found")
        self.channels[f"D{user}"], self.members[f"D{user}"] = "im", {user}
        return f"D{user}"

    def _post_ephemeral(self, arguments):
        channel, thread = self._channel(arguments), arguments.get("thread_ts", "")
        if (arguments["user"], channel) in self.outsiders:
            raise Refusal("user_not_in_channel")
        # In a thread with no reply yet it is taken, and never shown.
        if not thread or self._messages[channel].get(thread, {}).get("reply_count"):
            self._show_privately(arguments["user"], channel, arguments, thread)
        return {"message_ts": self._next_ts()}

    def _show_privately(self, user, channel, message, thread=""):
        """A response address takes no thread for a private message."""
        text, blocks = self._content(message)
        self.private.append(
            Private(
                user,
                channel,
                text,
                blocks,
                bool(message.get("replace_original")),
                thread,
                message.get("username"),
            )
        )

    def _content(self, message):
        """Checks the text and blocks against Slack's limits, and notes whom they would ping."""
        text, blocks = message.get("text", ""), message.get("blocks") or ()
        blocks = tuple(json.loads(blocks) if isinstance(blocks, str) else blocks)
        if not text.strip():
            raise Refusal("no_text")
        if len(text) > TEXT_LIMIT:  # Slack would cut it wherever it liked
            raise Refusal("msg_too_long")
        sections = [block["text"] for block in blocks if block["type"] == "section"]
        elements = [each for block in blocks if block["type"] == "actions" for each in block["elements"]]
        sections += [each for block in blocks if block["type"] == "context" for each in block["elements"]]
        labels = [each["text"] for element in elements for each in element.get("options", [element])]
        if (
            any(len(block.get("elements", ())) > 25 for block in blocks)
            or len({each["action_id"] for each in elements}) < len(elements)
            or not all(0 < len(each["text"]) <= 3000 for each in sections)
            or not all(0 < len(each["text"]) <= 75 and each["type"] == "plain_text" for each in labels)
        ):
            raise Refusal("invalid_blocks")
        pings = pings_in(text, bool(message.get("link_names")) or message.get("parse") == "full")
        for section in (each for each in sections if each["type"] == "mrkdwn"):
            pings += [
                ping for ping in pings_in(section["text"], not section.get("verbatim")) if ping not in pings
            ]
        self.pings += pings
        return text, blocks

    def _add_reaction(self, arguments):
        if self._reaction(arguments) in self.reactions:
            raise Refusal("already_reacted")
        self.reactions.add(self._reaction(arguments))
        message = self._messages[arguments["channel"]][arguments["timestamp"]]
        message["reactions"] = [{"name": arguments["name"], "users": [HUB_USER], "count": 1}]
        return {}

    def _remove_reaction(self, arguments):
        if self._reaction(arguments) not in self.reactions:
            raise Refusal("no_reaction")
        self.reactions.remove(self._reaction(arguments))
        del self._messages[arguments["channel"]][arguments["timestamp"]]["reactions"]
        return {}

    def _reaction(self, arguments):
        self._need("reactions:write")
        if arguments.get("timestamp") not in self._messages[self._channel(arguments)]:
            raise Refusal("message_not_found")
        return arguments["timestamp"], arguments["name"]

    def _post_message(self, arguments):
        self._need("chat:write")
        if arguments.get("channel", "").startswith(("U", "W")):
            arguments = arguments | {"channel": self._direct_with(arguments["channel"])}
        self._channel(arguments)
        return self._publish(arguments, *self._content(arguments))

    def _publish(self, arguments, text, blocks, **fields):
        channel, thread = arguments["channel"], arguments.get("thread_ts")
        if thread and not re.fullmatch(r"\d+\.\d+", thread):
            raise Refusal("invalid_thread_ts")
        if thread and self._messages[channel].get(thread, {}).get("thread_ts", thread) != thread:
            raise Refusal("cannot_reply_to_message")
        persona = arguments if self._has("chat:write.customize") else {}
        username, icon_url = persona.get("username"), persona.get("icon_url")
        event = self.write(
            None if username else HUB_USER,
            text,
            channel=channel,
            thread=thread,
            bot_id=HUB_BOT,
            subtype="bot_message" if username else None,
            username=username,
            blocks=blocks or None,
            metadata=arguments.get("metadata") if self.keeps_metadata else None,
            **fields,
        )
        self.posts.append(Posted(event["ts"], channel, thread or "", text, username, icon_url, blocks))
        self.deliver(event)
        return {"channel": channel, "ts": event["ts"], "message": self._messages[channel][event["ts"]]}

    def _history(self, arguments):
        messages = [m for m in self._since(arguments) if m.get("thread_ts", m["ts"]) == m["ts"]]
        if "oldest" in arguments and "latest" not in arguments:  # the pages then start from that end
            page = self._page(messages, arguments)
            return page | {"messages": page["messages"][::-1]}
        return self._page(messages[::-1], arguments)

    def _replies(self, arguments):
        messages = self._since(arguments)
        root = self._messages[arguments["channel"]].get(arguments.get("ts"))
        if root is None or float(root["ts"]) < self._horizon():
            raise Refusal("thread_not_found")
        replies = [m for m in messages if m.get("thread_ts") == root["ts"] and m is not root]
        return self._page([root, *replies], arguments)

    def _since(self, arguments):
        channel = self._channel(arguments)
        self._need(_HISTORY_SCOPES[self.channels[channel]])
        oldest, latest = float(arguments.get("oldest", 0)), float(arguments.get("latest", math.inf))
        oldest = max(oldest, self._horizon())
        return [each for ts, each in sorted(self._messages[channel].items()) if oldest < float(ts) < latest]

    def _horizon(self):
        return self.now() - self.history_days * 86_400

    def _page(self, messages, arguments):
        """A cursor names the next item, so that one added meanwhile shifts no page."""
        keys = [each.get("ts") or each["id"] for each in messages]
        if (cursor := arguments.get("cursor")) and cursor not in keys:
            raise Refusal("invalid_cursor")
        start = keys.index(cursor) if cursor else 0
        end = start + min(int(arguments.get("limit", 100)), self.page_size)
        hidden = () if str(arguments.get("include_all_metadata")).lower() in ("1", "true") else ("metadata",)
        return {
            "messages": [{key: m[key] for key in m if key not in hidden} for m in messages[start:end]],
            "has_more": end < len(messages),
            "response_metadata": {"next_cursor": keys[end] if end < len(messages) else ""},
        }


def _rate_limited(seconds):
    body = {"ok": False, "error": "ratelimited"}
    return web.json_response(body, status=429, headers={"Retry-After": str(seconds)})
