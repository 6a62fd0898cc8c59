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
import json
import random
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import formatdate
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from tests.loopback.ports import free_port
from tests.loopback.slack_api import (
    APP_TOKEN,
    BOT_TOKEN,
    CHANNEL,
    DIRECT,
    HUB_BOT,
    HUB_USER,
    OTHER_CHANNEL,
    PRIVATE_CHANNEL,
    SCOPES,
    SIGNING_SECRET,
    TEAM,
    WebApi,
)
from tests.loopback.slack_edits import pings_in

__all__ = ["DIRECT", "HUB_BOT", "OTHER_CHANNEL", "PRIVATE_CHANNEL", "SlackServer", "pings_in", "until"]

ACK_SECONDS = 3
RESPONSE_USES = 5


@dataclass
class Delivery:
    event: dict
    attempts: int = 0
    acked: bool = False
    sockets: list = field(default_factory=list, repr=False)
    """The socket that each attempt went to."""


async def until(condition, seconds=30):
    """Wait for the condition to hold, and return its value."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):  # noqa: ASYNC110 - the condition may be anything
            await asyncio.sleep(0.005)
    return value


class SlackServer(WebApi):
    def __init__(self, *, scopes=SCOPES, burst=50, seed=0, shift=0):
        """`seed` decides which of several sockets gets each envelope."""
        super().__init__(scopes, burst)
        self.shift = shift
        """Seconds by which Slack's time is ahead of this machine's, in ids, signatures and `Date` headers."""
        self.retry_delays = (0, 0.1, 0.5)
        """Slack's are 0, 60 and 300 seconds."""
        self.events_port = free_port()

        self.deliveries: list[Delivery] = []
        self.sockets: list[web.WebSocketResponse] = []
        self.connections = 0
        self.drops_sockets = False
        """Whether each new socket is closed straight after its greeting."""

        self.on_ack = lambda body: None
        """Called for each envelope that is acknowledged, whether in time or not."""

        self._mode = "socket"
        self._random = random.Random(seed)
        self._retiring = set()
        self._transports = {}
        self._acks = {}
        self._responses = {}
        self._tasks = set()
        self._microseconds = 0

    async def __aenter__(self):
        app = web.Application(client_max_size=2**25)
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_get("/link", self._link)
        app.router.add_post("/upload/{file}", self._upload)
        app.router.add_get("/files-pri/{file}", self._download)
        app.router.add_post("/respond/{trigger}", self._respond)
        app.on_response_prepare.append(self._date)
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

    def now(self):
        return time.time() + self.shift

    async def _date(self, _, response):
        response.headers["Date"] = formatdate(self.now(), usegmt=True)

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

    async def connected(self, seconds=60, *, sockets=1):
        """Wait until the app has its sockets open, or answers the challenge at its request URL."""
        if self._mode == "socket":
            await until(lambda: len(self.sockets) >= sockets, seconds)
            return
        async with asyncio.timeout(seconds):
            while True:
                with suppress(aiohttp.ClientError):
                    status, text = await self.request({"type": "url_verification", "challenge": "c-42"})
                    if status == 200 and "c-42" in text:
                        return
                await asyncio.sleep(0.02)

    # What people do

    def person(self, name, **fields):
        """`fields` go into the answer of users.info: `is_admin=True`, say, or another `team_id`."""
        user = f"U{next(self._ids):04}"
        profile, fields = {"display_name": name}, {"is_bot": False} | fields
        self._people[user] = {"id": user, "team_id": TEAM, "name": name.lower(), "profile": profile, **fields}
        return user

    def write(self, user, text, *, channel=CHANNEL, thread=None, age=0, **fields):
        """Put a message in the history without delivering it. Returns its event."""
        message = {"type": "message", "user": user, "text": text, "team": TEAM, "thread_ts": thread, **fields}
        message = {key: value for key, value in message.items() if value is not None}
        message["ts"] = f"{self.now() - age:.6f}" if age else self._next_ts()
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
        await self.deliver(
            self._change(channel, "message_changed", message=dict(message), previous_message=previous)
        )

    def remove(self, ts, *, channel=CHANNEL):
        """Delete a message without delivering the news. Returns its event."""
        messages = self._messages[channel]
        previous = messages.pop(ts)
        if previous.get("reply_count"):
            tombstone = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
            messages[ts] = previous | tombstone
            return self._change(
                channel, "message_changed", message=dict(messages[ts]), previous_message=previous
            )
        return self._change(channel, "message_deleted", deleted_ts=ts, previous_message=previous)

    async def delete(self, ts, *, channel=CHANNEL):
        await self.deliver(self.remove(ts, channel=channel))

    async def delete_channel(self, channel):
        kind = self.channels.pop(channel)
        self._messages.pop(channel, None)
        self.hidden.add(channel)
        await self.deliver({"type": f"{kind}_deleted", "channel": channel, "event_ts": self._next_ts()})

    def move_channel(self, old, new):
        """As when a private channel is shared with another organisation. Returns the event, undelivered."""
        self.channels[new] = self.channels.pop(old)
        self._messages[new], self.members[new] = self._messages.pop(old, {}), self.members.pop(old, set())
        self.hidden.add(old)
        ids = {"old_channel_id": old, "new_channel_id": new}
        return {"type": "channel_id_changed", **ids, "event_ts": self._next_ts()}

    async def command(self, user, text, *, channel=CHANNEL, **fields):
        """Type `/floor <text>`. Like the three below, this fails unless it is acknowledged in time."""
        body = {"command": "/floor", "text": text, "user_id": user, "channel_id": channel, "team_id": TEAM}
        await self._interact("slash_commands", user, channel, body | fields)

    async def shortcut(self, user, callback_id, ts, *, channel=CHANNEL):
        message = self._messages[channel][ts]
        await self._act(user, channel, type="message_action", callback_id=callback_id, message=message)

    async def press(self, user, post, index):
        action = {"type": "button", "block_id": "b", "action_id": post.buttons[index]["action_id"]}
        message = self._messages[post.channel][post.ts]
        await self._act(user, post.channel, type="block_actions", actions=[action], message=message)

    async def pick(self, user, private, value):
        """Choose from the menu in a private message, which Slack leaves out of the payload."""
        [block] = [block for block in private.blocks if block["type"] == "actions"]
        [menu] = block["elements"]
        [option] = [option for option in menu["options"] if option["value"] == value]
        action = {"block_id": block["block_id"], "selected_option": option}
        action |= {"type": menu["type"], "action_id": menu["action_id"]}
        await self._act(user, private.channel, type="block_actions", actions=[action])

    async def react(self, user, post, name, *, removed=False):
        """The event names neither the thread nor the kind of conversation."""
        item = {"type": "message", "channel": post.channel, "ts": post.ts}
        kind = "reaction_removed" if removed else "reaction_added"
        if "reactions:read" in self.scopes:
            await self.deliver({"type": kind, "user": user, "reaction": name, "item": item})

    async def press_private(self, user, private):
        [block] = [block for block in private.blocks if block["type"] == "actions"]
        await self._act(user, private.channel, type="block_actions", actions=block["elements"])

    async def answer(self, action):
        """Await one of those above, and return the first private message that follows."""
        before = len(self.private)
        await action
        return (await until(lambda: self.private[before:]))[0]

    async def wait_for_posts(self, count, seconds=30):
        """Wait until the app has made at least this many posts, and return them all."""
        await until(lambda: len(self.posts) >= count, seconds)
        return list(self.posts)

    def expire_responses(self):
        """As Slack does half an hour after a command."""
        self._responses.clear()

    def cut_socket(self, link):
        """Without a close frame, as when the network fails."""
        self._transports[link].abort()

    async def refresh_socket(self):
        """Ask the app to reconnect, as Slack does every few hours, and wait until it has."""
        before = self.connections
        self._retiring.add(self.sockets[-1])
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

    async def request(self, body, *, secret=SIGNING_SECRET, age=0, retry=0, form=False):
        """One signed request to the app. Returns the status and the text of the answer."""
        raw, stamp = body if isinstance(body, bytes) else json.dumps(body).encode(), int(self.now() - age)
        digest = hmac.new(secret.encode(), b"v0:%d:%s" % (stamp, raw), hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded" if form else "application/json",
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
                    delivery.acked = await self._attempt(body, retry, tried=delivery.sockets)
            if delivery.acked:
                break
        return delivery

    async def _act(self, user, channel, **fields):
        who = {"id": user, "username": self._people[user]["name"], "team_id": self._people[user]["team_id"]}
        body = {"user": who, "team": {"id": TEAM}, "channel": {"id": channel}, **fields}
        await self._interact("interactive", user, channel, body)

    async def _interact(self, kind, user, channel, body):
        trigger = body.get("trigger_id") or f"{next(self._ids)}.{self._next_ts()}"
        self._responses[trigger] = [(user, channel)] * RESPONSE_USES
        body |= {"trigger_id": trigger, "response_url": f"{self.url}/respond/{trigger}"}
        async with asyncio.timeout(ACK_SECONDS):
            assert await self._attempt(body, 0, kind), "the app did not acknowledge"

    async def _respond(self, request):
        if not (uses := self._responses.get(request.match_info["trigger"])):
            raise web.HTTPNotFound(text="expired_url")
        message = await request.json()
        assert message.get("response_type") == "ephemeral" and "replace_original" in message
        self._show_privately(*uses.pop(), message)
        return web.Response(text="ok")

    async def _attempt(self, body, retry, kind="events_api", tried=None):
        if self._mode == "http":
            sent = body
            if form := kind != "events_api":
                sent = urlencode(body if kind == "slash_commands" else {"payload": json.dumps(body)}).encode()
            status, _ = await self.request(sent, retry=retry, form=form)
            if acked := 200 <= status < 300:
                self.on_ack(body)
            return acked
        if not self.sockets:
            return False
        tried = [] if tried is None else tried
        # Any connection may get an envelope, and a retry goes to another if there is one.
        lasting = [link for link in self.sockets if link not in self._retiring] or self.sockets
        tried.append(self._random.choice([link for link in lasting if link not in tried[-1:]] or lasting))
        envelope, acked = f"envelope-{next(self._ids)}", asyncio.Event()
        self._acks[envelope] = acked, body
        await tried[-1].send_json(
            {"type": kind, "envelope_id": envelope, "payload": body, "retry_attempt": retry}
        )
        return await acked.wait()

    def _acknowledged(self, envelope):
        acked, body = self._acks.pop(envelope)
        acked.set()
        self.on_ack(body)

    async def _link(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.query["ticket"])
        link = web.WebSocketResponse()
        await link.prepare(request)
        await link.send_json({"type": "hello", "num_connections": len(self.sockets) + 1})
        self.connections += 1
        if self.drops_sockets:
            await link.close()
            return link
        self.sockets.append(link)
        self._transports[link] = request.transport
        try:
            async for frame in link:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    self._acknowledged(frame.json()["envelope_id"])
        finally:
            self.sockets.remove(link)
            del self._transports[link]
        return link

    def _event(self, channel, message):
        return {
            **message,
            "channel": channel,
            "channel_type": self.channels[channel],
            "event_ts": message["ts"],
        }

    def _change(self, channel, subtype, **fields):
        change = {"type": "message", "subtype": subtype, "hidden": True, "ts": self._next_ts(), **fields}
        return self._event(channel, change)

    def _next_ts(self):
        self._microseconds = max(self._microseconds + 1, int(self.now() * 10**6))
        return "{}.{:06}".format(*divmod(self._microseconds, 10**6))
