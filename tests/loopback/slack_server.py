"""A Slack workspace on loopback: the Web API, Socket Mode and signed HTTP delivery.

    async with SlackServer() as slack:
        ...  # start the hub with slack.environ("socket") or slack.environ("http")
        await slack.connected()
        ana = slack.person("Ana")
        await slack.say(ana, "I need a hotel")
        [post] = await slack.wait_for_posts(1)

Text is given and kept in Slack's own spelling, such as `<@U123>` and `&amp;`.
"""

import asyncio
import hashlib
import hmac
import itertools
import json
import math
import re
import socket
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import web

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
    "users:read",
)

ACK_SECONDS = 3
TEXT_LIMIT = 4000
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


@dataclass
class Delivery:
    event: dict
    attempts: int = 0
    acked: bool = False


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


class _Refusal(Exception):
    """An `ok: false` answer."""


def pings_in(text, link_names=False):
    """Whom Slack would notify of this text."""
    pings = re.findall(r"<(@[^>|]+|!(?:here|channel|everyone|group|subteam\^[^>|]+))(?:\|[^>]*)?>", text)
    return pings + (re.findall(r"(?<!\w)@\w+", text) if link_names else [])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


async def until(condition, seconds=30):
    """Wait for the condition to hold, and return its value."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):  # noqa: ASYNC110 - the condition may be anything
            await asyncio.sleep(0.005)
    return value


class SlackServer:
    def __init__(self, *, scopes=SCOPES, burst=50):
        """Each channel takes `burst` posts at once, then one a second. `scopes=None` checks none."""
        self.scopes = scopes
        self.burst = burst
        self.channels = {CHANNEL: "channel", OTHER_CHANNEL: "channel", PRIVATE_CHANNEL: "group", DIRECT: "im"}
        """The kinds of the channels that the app is in, by id."""
        self.keeps_metadata = True
        self.page_size = 999
        self.retry_delays = (0, 0.1, 0.5)
        """Slack's are 0, 60 and 300 seconds."""
        self.events_port = free_port()

        self.posts: list[Posted] = []
        self.pings: list[str] = []
        self.deliveries: list[Delivery] = []
        self.calls: defaultdict[str, list[dict]] = defaultdict(list)
        """The arguments of every request, by method."""
        self.sockets: list[web.WebSocketResponse] = []
        self.connections = 0

        self._mode = "socket"
        self._people = {}
        self._messages = defaultdict(dict)
        self._faults = {}
        self._allowance = {}
        self._tickets = set()
        self._acks = {}
        self._tasks = set()
        self._ids = itertools.count(1)
        self._microseconds = 0

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_get("/link", self._link)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._session = aiohttp.ClientSession()
        return self

    async def __aexit__(self, *_):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._session.close()
        await self._runner.cleanup()

    def environ(self, mode="socket"):
        """The variables that point a hub here. Events are delivered in this mode from now on."""
        self._mode = mode
        common = {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_API_URL": f"{self.url}/api/"}
        if mode == "socket":
            return common | {"SLACK_APP_TOKEN": APP_TOKEN}
        return common | {
            "SLACK_SIGNING_SECRET": SIGNING_SECRET,
            "FLOORKEEPER_HTTP_PORT": str(self.events_port),
        }

    async def connected(self, seconds=60):
        """Wait until the app has a socket open, or answers the challenge at its request URL."""
        if self._mode == "socket":
            await until(lambda: self.sockets, seconds)
            return
        async with asyncio.timeout(seconds):
            while True:
                with suppress(aiohttp.ClientError):
                    status, text = await self.request({"type": "url_verification", "challenge": "c-42"})
                    if status == 200 and "c-42" in text:
                        return
                await asyncio.sleep(0.02)

    # What people do

    def person(self, name):
        user = f"U{next(self._ids):04}"
        self._people[user] = name
        return user

    def write(self, user, text, *, channel=CHANNEL, thread=None, age=0, **fields):
        """Put a message in the history without delivering it. Returns its event."""
        message = {"type": "message", "user": user, "text": text, "team": TEAM, "thread_ts": thread, **fields}
        message = {key: value for key, value in message.items() if value is not None}
        message["ts"] = f"{time.time() - age:.6f}" if age else self._next_ts()
        self._messages[channel][message["ts"]] = message
        if root := self._messages[channel].get(thread):
            root.update(
                thread_ts=thread, reply_count=root.get("reply_count", 0) + 1, latest_reply=message["ts"]
            )
        return self._event(channel, message)

    async def say(self, user, text, **details):
        """Write a message and wait for its delivery to end. Returns its ts."""
        event = self.write(user, text, **details)
        await self.deliver(event)
        return event["ts"]

    async def edit(self, ts, text=None, *, channel=CHANNEL, **fields):
        """With no text, something else changes, as when a link preview is added."""
        message = self._messages[channel][ts]
        previous = dict(message)
        if text is not None:
            fields |= {"text": text, "edited": {"user": message.get("user"), "ts": self._next_ts()}}
        message.update(fields)
        await self._change(channel, "message_changed", message=dict(message), previous_message=previous)

    async def delete(self, ts, *, channel=CHANNEL):
        if self._messages[channel][ts].get("reply_count"):
            tombstone = {"subtype": "tombstone", "user": "USLACKBOT"}
            await self.edit(ts, "This message was deleted.", channel=channel, **tombstone)
        else:
            previous = self._messages[channel].pop(ts)
            await self._change(channel, "message_deleted", deleted_ts=ts, previous_message=previous)

    async def wait_for_posts(self, count, seconds=30):
        """Wait until the app has made at least this many posts, and return them all."""
        await until(lambda: len(self.posts) >= count, seconds)
        return list(self.posts)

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

    async def refresh_socket(self):
        """Ask the app to reconnect, as Slack does every few hours, and wait until it has."""
        before = self.connections
        await self.sockets[-1].send_json({"type": "disconnect", "reason": "refresh_requested"})
        await until(lambda: self.connections > before)

    # Delivery

    def deliver(self, event, *, retry=0, **outer):
        """Send an event, again and again until it is acknowledged in time. Await it for the `Delivery`."""
        delivery = Delivery(event)
        self.deliveries.append(delivery)
        task = asyncio.create_task(self._deliver(delivery, self.callback(event) | outer, retry))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def callback(self, event):
        return {
            "type": "event_callback",
            "team_id": event.get("team", TEAM),
            "event_id": f"Ev{next(self._ids)}",
            "event": event,
            "authorizations": [{"team_id": TEAM, "user_id": HUB_USER, "is_bot": True}],
        }

    async def request(self, body, *, secret=SIGNING_SECRET, age=0, retry=0):
        """One signed request to the app. Returns the status and the text of the answer."""
        raw, stamp = body if isinstance(body, bytes) else json.dumps(body).encode(), int(time.time() - age)
        digest = hmac.new(secret.encode(), b"v0:%d:%s" % (stamp, raw), hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-Slack-Request-Timestamp": str(stamp),
            "X-Slack-Signature": f"v0={digest}",
        }
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"}
        url = f"http://127.0.0.1:{self.events_port}/slack/events"
        async with self._session.post(url, data=raw, headers=headers) as response:
            return response.status, await response.text()

    async def _deliver(self, delivery, body, first):
        for retry, delay in list(enumerate((0, *self.retry_delays)))[first:]:
            await asyncio.sleep(delay)
            delivery.attempts += 1
            with suppress(TimeoutError, aiohttp.ClientError, ConnectionError):
                async with asyncio.timeout(ACK_SECONDS):
                    delivery.acked = await self._attempt(body, retry)
            if delivery.acked:
                break
        return delivery

    async def _attempt(self, body, retry):
        if self._mode == "http":
            status, _ = await self.request(body, retry=retry)
            return 200 <= status < 300
        if not self.sockets:
            return False
        envelope = f"envelope-{next(self._ids)}"
        self._acks[envelope] = asyncio.Event()
        await self.sockets[-1].send_json(
            {"type": "events_api", "envelope_id": envelope, "payload": body, "retry_attempt": retry}
        )
        return await self._acks[envelope].wait()

    async def _link(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.query["ticket"])
        link = web.WebSocketResponse()
        await link.prepare(request)
        await link.send_json({"type": "hello", "num_connections": len(self.sockets) + 1})
        self.sockets.append(link)
        self.connections += 1
        try:
            async for frame in link:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    self._acks[frame.json()["envelope_id"]].set()
        finally:
            self.sockets.remove(link)
        return link

    def _event(self, channel, message):
        return {
            **message,
            "channel": channel,
            "channel_type": self.channels[channel],
            "event_ts": message["ts"],
        }

    async def _change(self, channel, subtype, **fields):
        change = {"type": "message", "subtype": subtype, "hidden": True, "ts": self._next_ts(), **fields}
        await self.deliver(self._event(channel, change))

    def _next_ts(self):
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._microseconds, 10**6))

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
            "chat.postMessage": self._post_message,
            "conversations.history": self._history,
            "conversations.replies": self._replies,
        }
        try:
            if method not in handlers:
                raise _Refusal("unknown_method")
            if token not in (BOT_TOKEN, APP_TOKEN):
                raise _Refusal("invalid_auth" if token else "not_authed")
            if (token == APP_TOKEN) != (method == "apps.connections.open"):
                raise _Refusal("not_allowed_token_type")
            if method == "chat.postMessage" and (wait := self._take_allowance(arguments.get("channel"))):
                return _rate_limited(wait)
            answer = {"ok": True, **handlers[method](arguments)}
        except _Refusal as refusal:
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

    def _has(self, scope):
        return self.scopes is None or scope in self.scopes

    def _need(self, scope):
        if not self._has(scope):
            raise _Refusal("missing_scope")

    def _channel(self, arguments):
        if arguments.get("channel") not in self.channels:
            raise _Refusal("not_in_channel")
        return arguments["channel"]

    def _auth_test(self, _):
        names = {"url": "https://home.slack.example/", "team": "Home", "user": "floorkeeper"}
        return names | {"team_id": TEAM, "user_id": HUB_USER, "bot_id": HUB_BOT}

    def _connections_open(self, _):
        ticket = f"loopback-ticket-{next(self._ids)}"
        self._tickets.add(ticket)
        return {"url": f"{self.url.replace('http', 'ws')}/link?ticket={ticket}"}

    def _users_info(self, arguments):
        self._need("users:read")
        if (name := self._people.get(arguments.get("user"))) is None:
            raise _Refusal("user_not_found")
        return {"user": {"id": arguments["user"], "name": name.lower(), "profile": {"display_name": name}}}

    def _post_message(self, arguments):
        self._need("chat:write")
        channel, text, thread = (
            self._channel(arguments),
            arguments.get("text", ""),
            arguments.get("thread_ts"),
        )
        if not text.strip():
            raise _Refusal("no_text")
        if len(text) > TEXT_LIMIT:  # Slack would cut it wherever it liked
            raise _Refusal("msg_too_long")
        if thread and self._messages[channel].get(thread, {}).get("thread_ts", thread) != thread:
            raise _Refusal("cannot_reply_to_message")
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
            metadata=arguments.get("metadata") if self.keeps_metadata else None,
        )
        self.posts.append(Posted(event["ts"], channel, thread or "", text, username, icon_url))
        self.pings += pings_in(text, bool(arguments.get("link_names")) or arguments.get("parse") == "full")
        self.deliver(event)
        return {"channel": channel, "ts": event["ts"], "message": self._messages[channel][event["ts"]]}

    def _history(self, arguments):
        messages = self._since(arguments)
        return self._page(
            [m for m in reversed(messages) if m.get("thread_ts", m["ts"]) == m["ts"]], arguments
        )

    def _replies(self, arguments):
        messages = self._since(arguments)
        if (root := self._messages[arguments["channel"]].get(arguments.get("ts"))) is None:
            raise _Refusal("thread_not_found")
        replies = [m for m in messages if m.get("thread_ts") == root["ts"] and m is not root]
        return self._page([root, *replies], arguments)

    def _since(self, arguments):
        channel = self._channel(arguments)
        self._need(_HISTORY_SCOPES[self.channels[channel]])
        oldest = float(arguments.get("oldest", 0))
        return [message for ts, message in sorted(self._messages[channel].items()) if float(ts) > oldest]

    def _page(self, messages, arguments):
        start = int(arguments.get("cursor") or 0)
        end = start + min(int(arguments.get("limit", 100)), self.page_size)
        hidden = () if str(arguments.get("include_all_metadata")).lower() in ("1", "true") else ("metadata",)
        return {
            "messages": [{key: m[key] for key in m if key not in hidden} for m in messages[start:end]],
            "has_more": end < len(messages),
            "response_metadata": {"next_cursor": str(end) if end < len(messages) else ""},
        }


def _rate_limited(seconds):
    body = {"ok": False, "error": "ratelimited"}
    return web.json_response(body, status=429, headers={"Retry-After": str(seconds)})
