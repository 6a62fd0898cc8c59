"""A Discord on loopback, for real clients: servers, their people, and faults to order.

    async with DiscordServer() as discord:
        general, alice = discord.channel("general"), discord.person("Alice")
        ...  # start the hub with discord.environ, and general.id enabled
        await discord.connected()
        alice.say(general, "I need a hotel")
        answer = await discord.next_post()
        assert (answer.name, answer.channel, answer.pinged) == ("Hotel", general, set())

People act at once and without `await`. Waiting is always for a condition.
"""

import asyncio
import bisect
import itertools
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import formatdate

from aiohttp import web

from tests.loopback.discord_api import Api, Fault
from tests.loopback.discord_gateway import Gateway
from tests.loopback.discord_interactions import COMMAND, COMPONENT, interact, slash
from tests.loopback.discord_model import (
    DM,
    FORUM,
    GROUP_DM,
    MEDIA,
    PERMISSIONS,
    PRIVATE_THREAD,
    TEXT,
    THREAD,
    VOICE,
    Channel,
    File,
    Message,
    User,
    Webhook,
    snowflake,
)

_IN_A_SNAPSHOT = ("type", "content", "embeds", "attachments", "components", "timestamp", "edited_timestamp")


@dataclass(eq=False)
class Person(User):
    server: "DiscordServer" = field(default=None, repr=False)
    admin: bool = False
    takes_direct_messages: bool = True

    def say(self, channel, text, *, reply_to=None, ago=0, files=None, **fields):
        """`ago` backdates it by so many seconds. `files` are bytes by name. `fields` join its payload."""
        message = Message(channel, self, text, self.server.snowflake(ago), reply_to=reply_to, fields=fields)
        message.files = [File(self.server, name, data) for name, data in (files or {}).items()]
        return self.server.publish(message)

    def command(self, where, name, /, **values):
        return slash(self, where, name, values)

    def typing(self, where, name, /, **values):
        """Asks for autocomplete on the last of the values."""
        return slash(self, where, name, values, focused=list(values)[-1])

    def act_on(self, message, name):
        assert (3, name) in [(each["type"], each["name"]) for each in self.server.commands]
        return interact(
            self, message.channel, COMMAND, {"id": "2", "type": 3, "name": name, "target_id": message.id}
        )

    def press(self, message, index):
        button = [each for row in message.fields["components"] for each in row["components"]][index]
        data = {"component_type": 2, "custom_id": button["custom_id"]}
        return interact(self, message.channel, COMPONENT, data, message=message.payload())

    def react(self, message, emoji, *, removed=False):
        """Only an added reaction in a server comes with its member."""
        where = message.channel.address()
        data = {"user_id": self.id, "message_id": message.id, "burst": False, "type": 0, **where}
        if "guild_id" in where and not removed:
            data["member"] = self.member() | {"user": self.payload()}
        event = f"MESSAGE_REACTION_{'REMOVE' if removed else 'ADD'}"
        self.server.gateway.dispatch(event, data | {"emoji": {"id": None, "name": emoji}})

    def press_private(self, channel, button):
        return interact(self, channel, COMPONENT, {"component_type": 2, "custom_id": button["custom_id"]})

    def select(self, channel, menu, value):
        assert value in [option["value"] for option in menu["options"]]
        return interact(
            self, channel, COMPONENT, {"component_type": 3, "custom_id": menu["custom_id"], "values": [value]}
        )

    def forward(self, channel, message):
        reference = {"type": 1, "message_id": message.id, **message.channel.address()}
        whole = message.payload()
        snapshots = [{"message": {name: whole[name] for name in _IN_A_SNAPSHOT if name in whole}}]
        return self.say(channel, "", message_reference=reference, message_snapshots=snapshots)


class DiscordServer:
    def __init__(self, *, shift=0):
        self.shift = shift
        """By how many seconds its time, in ids and `Date` headers, is ahead of this machine's."""
        self.token = "loopback.bot-token.s3cret"
        self.message_content_intent = True
        self.rate_limit = (50, 1.0)
        """Posts for each webhook or channel, in so many seconds. Discord's own is about (5, 2.0)."""
        self.limited = {"execute_webhook", "create_message"}
        """The routes that `rate_limit` applies to."""
        self.shared_limits = {}
        """By route, another whose limit it counts against."""
        self.file_limit = 20 << 20
        self.files = {}
        self.downloads = []
        """The headers of each request for a file."""
        self.guild_id, self.application_id, self.role_id = snowflake(), snowflake(), snowflake()
        self.guilds = [self.guild_id]
        """Their ids. Channels are in the first unless they name another."""
        self.shards = 1
        self.session_start_limit = {"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1}
        """This and `shards` are what GET /gateway/bot answers."""
        self.me = User("Floorkeeper", bot=True, roles=(self.role_id,))
        self.roles = {}
        self.users = {self.me.id: self.me}
        self.channels = {}
        self.webhooks = {}
        self.posts = []
        """What arrived through the API, in order: the hub's messages."""
        self.requests = []
        """Each API call, with `route` (the name of its handler in `Api`), `ids` and `status`."""
        self.faults = []
        self.on_call = lambda route: None
        """Called when a request has taken effect, and before it is answered."""
        self.commands = []
        self.interactions = {}
        self.gateway = Gateway(self)
        self._taken = 0

    async def __aenter__(self):
        app = Api(self).application()
        app.router.add_get("/gateway", self.gateway.handle)
        app.on_response_prepare.append(self._date)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        port = self._runner.addresses[0][1]
        self.api_url = f"http://127.0.0.1:{port}/api/v10"
        self.gateway_url = f"ws://127.0.0.1:{port}/gateway"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _date(self, request, response):
        response.headers["Date"] = formatdate(self.now(), usegmt=True)

    def now(self):
        return time.time() + self.shift

    def snowflake(self, ago=0):
        return snowflake(ago - self.shift)

    @property
    def environ(self):
        return {
            "DISCORD_TOKEN": self.token,
            "DISCORD_API_URL": self.api_url,
            "DISCORD_GATEWAY_URL": self.gateway_url,
        }

    # Setting the scene

    def person(self, name, *, nick=None, bot=False):
        person = Person(name, nick=nick, bot=bot, server=self)
        self.users[person.id] = person
        return person

    def role(self, name):
        """Returns its id. Make roles before the hub connects."""
        self.roles[role_id := snowflake()] = name
        return role_id

    def guild(self, shard=0, of=1):
        """The id of another server, which falls to that shard. Make servers before the hub connects."""
        ids = itertools.count(int(snowflake()), 1 << 22)
        self.guilds.append(str(next(id for id in ids if (id >> 22) % of == shard)))
        return self.guilds[-1]

    def channel(self, name, *, deny=(), forum=False, media=False, tags=(), voice=False, guild=None):
        """`deny` takes keys of `PERMISSIONS` away from the hub."""
        kind, guild = MEDIA if media else FORUM if forum else VOICE if voice else TEXT, guild or self.guild_id
        return self._add(
            Channel(self, name, kind, denied=set(deny), guild_id=guild, tags=list(tags)), "CHANNEL_CREATE"
        )

    def dm(self, person):
        """The same one each time."""
        known = (each for each in self.channels.values() if (each.type, each.recipients) == (DM, [person]))
        return next(known, None) or self._add(Channel(self, person.name, DM, recipients=[person]), None)

    def conversation(self, *people):
        """Between people alone. The API does not know of it, but a command can come from it."""
        return Channel(self, "", GROUP_DM if len(people) > 2 else DM, recipients=list(people))

    def thread(self, start, name="a thread", *, private=False):
        """From a message, or standing alone in a channel."""
        parent, id = (start.channel, start.id) if isinstance(start, Message) else (start, self.snowflake())
        kind = PRIVATE_THREAD if private else THREAD
        thread = self._add(Channel(self, name, kind, id, parent, guild_id=parent.guild_id), "THREAD_CREATE")
        if isinstance(start, Message):
            reference = {"message_id": start.id, "channel_id": parent.id}
            self.publish(
                Message(thread, start.author, "", fields={"type": 21, "message_reference": reference})
            )
        return thread

    def forum_post(self, forum, author, text, title=None):
        thread = self.thread(forum, title or text[:100])
        return self.publish(Message(thread, author, text, thread.id))

    def webhook(self, channel, name="Alerts", *, application_id=None):
        """Someone else's webhook."""
        webhook = Webhook(channel, name, User("someone"), application_id)
        self.webhooks[webhook.id] = webhook
        return webhook

    def _add(self, channel, event):
        self.channels[channel.id] = channel
        if event:
            self.gateway.dispatch(event, channel.payload())
        return channel

    # Things that happen

    def write(self, message):
        """Puts it in the history without delivering it."""
        bisect.insort(message.channel.messages, message, key=lambda each: int(each.id))
        return message

    def publish(self, message):
        self.deliver(self.write(message))
        return message

    def deliver(self, message, event="MESSAGE_CREATE"):
        """Call it again for a duplicate delivery."""
        if message.channel.allows("view_channel"):
            self.gateway.dispatch(event, message.payload(live=True))

    def edit(self, message, text):
        message.text = text
        message.fields["edited_timestamp"] = datetime.fromtimestamp(self.now(), UTC).isoformat()
        self.deliver(message, "MESSAGE_UPDATE")

    def delete(self, *messages):
        for message in messages:
            message.channel.messages.remove(message)
        where = messages[0].channel.address()
        if len(messages) == 1:
            self.gateway.dispatch("MESSAGE_DELETE", where | {"id": messages[0].id})
        else:
            self.gateway.dispatch(
                "MESSAGE_DELETE_BULK", where | {"ids": [message.id for message in messages]}
            )

    def archive(self, thread):
        thread.archived = True
        self.gateway.dispatch("THREAD_UPDATE", thread.payload())

    def delete_thread(self, thread):
        del self.channels[thread.id]
        told = {"id": thread.id, "guild_id": thread.guild_id, "parent_id": thread.parent.id}
        self.gateway.dispatch("THREAD_DELETE", told | {"type": thread.type})

    def delete_channel(self, channel):
        """Its threads go with it, and no event tells of them or of any message."""
        self.channels = {id: c for id, c in self.channels.items() if channel not in (c, c.parent)}
        self.gateway.dispatch("CHANNEL_DELETE", channel.payload())

    def deny(self, channel, *permissions):
        """Replaces what the hub is denied in the channel."""
        channel.denied = set(permissions)
        self.gateway.dispatch("CHANNEL_UPDATE", channel.payload())

    def move(self, webhook, channel):
        webhook.channel = channel
        self.gateway.dispatch("WEBHOOKS_UPDATE", channel.address())

    def fail(self, route, status=500, *, accepted=False, times=1, code=0, retry_after=0.2):
        """Spoils the next calls to a handler of `Api`, such as "execute_webhook".

        With `accepted` the call takes effect first. A status of None cuts the connection.
        """
        self.faults += [Fault(route, status, accepted, code, retry_after)] * times

    # Waiting

    async def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"waited in vain; the posts are {self.posts}"
            await asyncio.sleep(0.005)
        return result

    async def connected(self):
        await self.until(lambda: self.gateway.online)

    async def next_post(self):
        """The oldest post that this method has not yet returned."""
        await self.until(lambda: len(self.posts) > self._taken)
        self._taken += 1
        return self.posts[self._taken - 1]

    def statuses(self, route):
        return [request.status for request in self.requests if request.route == route]

    def guild_payload(self, guild_id):
        def role(id, name, permissions=0, **more):
            return {"id": id, "name": name, "permissions": str(permissions), "position": 0, **more}

        granted = sum(PERMISSIONS.values())
        channels = [channel for channel in self.channels.values() if channel.guild_id == guild_id]
        return {
            "id": guild_id,
            "name": "Loopback",
            "unavailable": False,
            "owner_id": "1",
            "member_count": len(self.users),
            "roles": [
                role(
                    guild_id,
                    "@everyone",
                    PERMISSIONS["view_channel"] | PERMISSIONS["read_message_history"],
                ),
                role(self.role_id, self.me.name, granted, managed=True, tags={"bot_id": self.me.id}),
                *(role(id, name) for id, name in self.roles.items()),
            ],
            "members": [self.me.member() | {"user": self.me.payload()}],
            "channels": [channel.payload() for channel in channels if not channel.parent],
            "threads": [channel.payload() for channel in channels if channel.parent and not channel.archived],
        }
