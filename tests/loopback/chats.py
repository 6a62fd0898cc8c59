"""The loopback Discord and Slack behind one set of verbs, for what must hold on both.

People, channels and threads are ids. `write` puts a message in the history, and `deliver` sends its event.
"""

from dataclasses import dataclass, field

from tests.loopback.discord_model import DM, Message, time_of
from tests.loopback.slack_api import HUB_USER
from tests.loopback.slack_server import until


@dataclass(frozen=True)
class Said:
    id: str
    channel: str
    thread: str
    source: object = field(repr=False, compare=False)


@dataclass(frozen=True)
class Posted:
    id: str
    channel: str
    thread: str
    speaker: str | None
    """None under the hub's own name."""
    text: str
    at: float
    buttons: tuple = ()
    source: object = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Confided:
    """A direct or an ephemeral message."""

    person: str
    text: str


class Chat:
    has_socket = True

    def __init__(self, server):
        self.server = server

    @property
    def posts(self):
        return [self._posted(post) for post in self.server.posts if self._stands(post)]

    def newest_first(self):
        return map(self._posted, reversed(self.server.posts))

    def say(self, *what, **how):
        self.deliver(said := self.write(*what, **how))
        return said

    def mention(self, person):
        return f"<@{person}>"


class DiscordChat(Chat):
    name = "discord"

    @property
    def environ(self):
        return self.server.environ

    @property
    def online(self):
        sessions = [session for session in self.server.gateway.sessions.values() if session.outgoing]
        return all(any(session.serves(guild) for session in sessions) for guild in self.server.guilds)

    @property
    def hub(self):
        return self.server.me.id

    @property
    def private(self):
        direct = (post for post in self.server.posts if post.channel.type == DM)
        return [Confided(post.channel.recipients[0].id, post.text) for post in direct]

    @property
    def direct_channels(self):
        return {id for id, channel in self.server.channels.items() if channel.type == DM}

    @property
    def pings(self):
        return [target for post in self.server.posts for target in post.pinged]

    @property
    def attempts(self):
        """How often a bot's post was tried."""
        return len(self.server.statuses("execute_webhook"))

    def channel(self, name, **how):
        return self.server.channel(name, **how).id

    def person(self, name):
        return self.server.person(name).id

    def direct(self, person):
        return self.server.dm(self.server.users[person]).id

    def thread_on(self, said):
        return said.id if said.id in self.server.channels else self.server.thread(said.source).id

    def write(self, person, text, channel, thread="", *, ago=0):
        server = self.server
        message = Message(
            server.channels[thread or channel], server.users[person], text, server.snowflake(ago)
        )
        return Said(message.id, channel, thread, server.write(message))

    def deliver(self, said):
        self.server.deliver(said.source)

    repeat = deliver

    async def edit(self, said, text):
        self.server.edit(said.source, text)

    async def delete(self, said):
        self.server.delete(said.source)

    def as_it_stands(self, post):
        """None if it has been deleted."""
        return self._posted(post.source) if self._stands(post.source) else None

    async def press(self, person, post, index):
        self.server.users[person].press(post.source, index)

    async def command(self, person, channel, name, **values):
        await self.server.until(lambda: self.server.commands, 60)
        return await self.server.users[person].command(self.server.channels[channel], name, **values).text()

    def fail_post(self, status, *, accepted=False, retry_after=1, by_hub=False):
        """Spoils the next post. A status of None cuts the connection."""
        route = "create_message" if by_hub else "execute_webhook"
        self._fail(route, status, accepted=accepted, retry_after=retry_after)

    def fail_edit(self, status, *, accepted=False):
        self._fail("edit_webhook_message", status, accepted=accepted, retry_after=1)

    def fail_history(self, status):
        self._fail("list_messages", status)

    async def drop(self, *, hard=False):
        """After a hard drop the session cannot be resumed."""
        self.server.gateway.drop(resumable=not hard)

    def _posted(self, post):
        speaker = post.name if post.by_webhook else None
        shown = (speaker, post.text, time_of(post.id), tuple(post.buttons))
        return Posted(post.id, *_place(post.channel), *shown, post)

    def _stands(self, post):
        return post in reversed(post.channel.messages)

    def _fail(self, route, status, **how):
        self.server.faults = [fault for fault in self.server.faults if fault.route != route]
        self.server.fail(route, status, **how)


class SlackChat(Chat):
    name = "slack"

    @property
    def environ(self):
        return self.server.environ("socket")

    @property
    def online(self):
        return bool(self.server.sockets)

    @property
    def hub(self):
        return HUB_USER

    @property
    def private(self):
        direct = [
            Confided(post.channel[1:], post.text) for post in self.posts if post.channel.startswith("D")
        ]
        return [*direct, *(Confided(each.user, each.text) for each in self.server.private)]

    @property
    def direct_channels(self):
        return {id for id, kind in self.server.channels.items() if kind == "im"}

    @property
    def pings(self):
        return self.server.pings

    @property
    def attempts(self):
        return len(self.server.calls["chat.postMessage"])

    def channel(self, name):
        self.server.channels[channel := f"C0{name.upper()}"] = "channel"
        return channel

    def person(self, name):
        return self.server.person(name)

    def direct(self, person):
        self.server.channels[channel := f"D{person}"] = "im"
        return channel

    def thread_on(self, said):
        return said.id

    def write(self, person, text, channel, thread="", *, ago=0):
        event = self.server.write(person, text, channel=channel, thread=thread or None, age=ago)
        return Said(event["ts"], channel, thread, event)

    def deliver(self, said):
        return self.server.deliver(said.source)

    def repeat(self, said):
        """As a retry, and as the `app_mention` that comes beside a `message`."""
        self.server.deliver(said.source, retry=1)
        mention = {key: value for key, value in said.source.items() if key != "channel_type"}
        self.server.deliver(mention | {"type": "app_mention"})

    async def edit(self, said, text):
        await self.server.edit(said.id, text, channel=said.channel)

    async def delete(self, said):
        await self.server.delete(said.id, channel=said.channel)

    def as_it_stands(self, post):
        """None if it has been deleted."""
        return next((self._posted(each) for each in reversed(self.server.posts) if each.ts == post.id), None)

    async def press(self, person, post, index):
        await self.server.press(person, post.source, index)

    async def command(self, person, channel, name, **values):
        typed, private = " ".join([name, *values.values()]), self.server.private
        before = len(private)
        await self.server.command(person, typed, channel=channel)
        return (await until(lambda: [each for each in private[before:] if each.user == person]))[0].text

    def fail_post(self, status, *, accepted=False, retry_after=1, by_hub=False):
        """Spoils the next post. A status of None cuts the connection."""
        self._fail("chat.postMessage", status, retry_after, accept=accepted)

    def fail_edit(self, status, *, accepted=False):
        self._fail("chat.update", status, 1, accept=accepted)

    def fail_history(self, status):
        self._fail("conversations.history", status, 1)

    async def drop(self, *, hard=False):
        """A hard drop sends no close frame."""
        for link in self.server.sockets[:1]:
            if hard:
                self.server.cut_socket(link)
            else:
                await link.close()

    def _posted(self, post):
        labels = tuple(button["text"]["text"] for button in post.buttons)
        return Posted(
            post.ts, post.channel, post.thread, post.username, post.text, float(post.ts), labels, post
        )

    def _stands(self, post):
        return True  # the server drops those that are deleted

    def _fail(self, method, status, retry_after, **how):
        wait = retry_after if status == 429 else None
        self.server.fail(method, status=status or 500, drop=status is None, retry_after=wait, **how)


def _place(channel):
    return (channel.parent.id, channel.id) if channel.parent else (channel.id, "")
