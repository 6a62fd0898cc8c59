"""The loopback Discord's REST API, which refuses what Discord's documentation says that it refuses."""

import json
import re
import time
from dataclasses import dataclass, field

from aiohttp import web

from tests.loopback.discord_interactions import follow_up, valid_commands, valid_components
from tests.loopback.discord_model import DM, TEXT, File, Message, Webhook

ROUTES = {
    "current_user": ("GET", "/users/@me"),
    "current_application": ("GET", "/oauth2/applications/@me"),
    "get_gateway": ("GET", "/gateway/bot"),
    "open_direct": ("POST", "/users/@me/channels"),
    "get_member": ("GET", "/guilds/{guild}/members/{user}"),
    "list_active_threads": ("GET", "/guilds/{guild}/threads/active"),
    "start_forum_post": ("POST", "/channels/{channel}/threads"),
    "get_channel": ("GET", "/channels/{channel}"),
    "list_messages": ("GET", "/channels/{channel}/messages"),
    "get_message": ("GET", "/channels/{channel}/messages/{message}"),
    "create_message": ("POST", "/channels/{channel}/messages"),
    "edit_message": ("PATCH", "/channels/{channel}/messages/{message}"),
    "delete_message": ("DELETE", "/channels/{channel}/messages/{message}"),
    "modify_thread": ("PATCH", "/channels/{channel}"),
    "add_reaction": ("PUT", "/channels/{channel}/messages/{message}/reactions/{emoji}/@me"),
    "start_thread": ("POST", "/channels/{channel}/messages/{message}/threads"),
    "list_webhooks": ("GET", "/channels/{channel}/webhooks"),
    "create_webhook": ("POST", "/channels/{channel}/webhooks"),
    "trigger_typing": ("POST", "/channels/{channel}/typing"),
    "get_thread_member": ("GET", "/channels/{channel}/thread-members/{user}"),
    "set_commands": ("PUT", "/applications/{application}/commands"),
    "respond": ("POST", "/interactions/{interaction}/{token}/callback"),
    "execute_webhook": ("POST", "/webhooks/{webhook}/{token}"),
    "edit_webhook_message": ("PATCH", "/webhooks/{webhook}/{token}/messages/{message}"),
    "delete_webhook_message": ("DELETE", "/webhooks/{webhook}/{token}/messages/{message}"),
}
MAX_REQUEST_BYTES = 25 << 20


@dataclass
class Fault:
    route: str
    status: int | None
    accepted: bool
    code: int
    retry_after: float


@dataclass
class Call:
    route: str
    ids: dict
    query: dict
    body: dict
    status: int | None = None
    files: list = field(default_factory=list)
    """The name and bytes of each upload."""


class Refusal(Exception):
    def __init__(self, status, code, message, **more):
        self.status = status
        self.body = {"code": code, "message": message, **more}


def invalid(name):
    return Refusal(
        400, 50035, "Invalid Form Body", errors={name: {"_errors": [{"code": "X", "message": "Bad"}]}}
    )


def rate_limited(seconds):
    return Refusal(429, 0, "You are being rate limited.", retry_after=seconds, **{"global": False})


def check_name(name, where):
    if not 1 <= len(name.strip()) <= 80 or re.search(r"(?i)clyde|discord|[@#:]|```|^(everyone|here)$", name):
        raise invalid(where)


def pinged(body, default):
    allowed = body.get("allowed_mentions") or {"parse": default}
    found = set()
    for kind, pattern in ("users", r"<@!?(\d+)>"), ("roles", r"<@&(\d+)>"), ("everyone", r"@(everyone|here)"):
        for target in re.findall(pattern, body.get("content") or ""):
            if kind in allowed.get("parse", ()) or target in map(str, allowed.get(kind, ())):
                found.add(target)
    return found


class Api:
    def __init__(self, server):
        self.server = server
        self.nonces = {}
        self.windows = {}

    def application(self):
        app = web.Application(client_max_size=4 * MAX_REQUEST_BYTES)
        app.router.add_get("/attachments/{channel}/{file}/{name}", self.serve_file)
        for name, (method, path) in ROUTES.items():
            app.router.add_route(method, f"/api/v10{path}", self.handle, name=name)
        return app

    async def serve_file(self, request):
        """The CDN, which wants no token and answers 404 once an address has expired."""
        self.server.downloads.append(request.headers)
        file = self.server.files.get(request.match_info["file"])
        if not file or int(request.query.get("ex", "0"), 16) < self.server.now():
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=file.data, content_type=file.type)

    async def handle(self, request):
        files = []
        if request.content_type == "multipart/form-data":
            form = await request.post()
            files = [
                (each.filename, each.file.read()) for key, each in form.items() if key.startswith("files[")
            ]
            body = json.loads(form["payload_json"]) | {"file": files[0][1]}
        else:
            body = await request.json() if request.can_read_body else {}
        call = Call(request.match_info.route.name, dict(request.match_info), dict(request.query), body)
        call.files = files
        self.server.requests.append(call)
        # discord.py needs this exact content type, and takes a 429 with no Via for a ban.
        headers = {"Content-Type": "application/json", "Via": "1.1 google"}
        fault = next((fault for fault in self.server.faults if fault.route == call.route), None)
        try:
            if "token" not in call.ids and request.headers.get("Authorization") != f"Bot {self.server.token}":
                raise Refusal(401, 0, "401: Unauthorized")
            if call.route in self.server.limited:
                self.count(call, headers)
            too_large = any(len(data) > self.server.file_limit for _, data in files)
            if too_large or (request.content_length or 0) > MAX_REQUEST_BYTES:
                raise Refusal(413, 40005, "Request entity too large")
            if fault:
                self.spoil(call, fault, request)
            answer = getattr(self, call.route)(call)
            self.server.on_call(call.route)
            call.status = 204 if answer is None else 200
        except Refusal as refusal:
            call.status, answer = refusal.status, refusal.body
        if answer is None:
            return web.Response(status=call.status)
        return web.Response(status=call.status, body=json.dumps(answer).encode(), headers=headers)

    def spoil(self, call, fault, request):
        self.server.faults.remove(fault)
        if fault.accepted:
            getattr(self, call.route)(call)
        if fault.status is None:
            request.transport.abort()
        if fault.status == 429:
            raise rate_limited(fault.retry_after)
        raise Refusal(fault.status or 500, fault.code, "Injected fault")

    def count(self, call, headers):
        name = headers["X-RateLimit-Bucket"] = self.server.shared_limits.get(call.route, call.route)
        bucket = name, call.ids.get("webhook") or call.ids.get("channel") or call.ids.get("guild")
        limit, seconds = self.server.rate_limit
        now = time.monotonic()
        used, ends = self.windows.get(bucket, (0, 0))
        if ends <= now:
            used, ends = 0, now + seconds
        self.windows[bucket] = used + 1, ends
        headers["X-RateLimit-Limit"] = str(limit)
        headers["X-RateLimit-Remaining"] = str(max(0, limit - used - 1))
        headers["X-RateLimit-Reset-After"] = f"{ends - now + 0.001:.3f}"
        if used >= limit:
            raise rate_limited(ends - now)

    def channel(self, id, permission="view_channel"):
        if not (channel := self.server.channels.get(id)):
            raise Refusal(404, 10003, "Unknown Channel")
        if not channel.allows("view_channel"):
            raise Refusal(403, 50001, "Missing Access")
        if not channel.allows(permission):
            raise Refusal(403, 50013, "Missing Permissions")
        return channel

    def message(self, call, permission):
        for message in self.channel(call.ids["channel"], permission).messages:
            if message.id == call.ids["message"]:
                return message
        raise Refusal(404, 10008, "Unknown Message")

    def webhooks(self, call):
        channel = self.channel(call.ids["channel"], "manage_webhooks")
        if channel.parent or channel.type == DM:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        return channel, [webhook for webhook in self.server.webhooks.values() if webhook.channel is channel]

    def checked(self, text, body, files):
        """The text as it is kept."""
        if len(text) > 2000:
            raise invalid("content")
        if not valid_components(body.get("components") or []):
            raise invalid("components")
        if len(files) > 10:
            raise Refusal(400, 30015, "Maximum number of attachments in a message reached (10)")
        if not text.strip() and not files:
            raise Refusal(400, 50006, "Cannot send an empty message")
        return text.strip().replace("\u202e", "")

    def post(self, message, body, default_pings, files=()):
        message.text = self.checked(message.text, body, files)
        channel = message.channel
        if files and not message.by_webhook:
            self.channel(channel.id, "attach_files")
        if channel.locked:
            raise Refusal(403, 160005, "Thread is locked")
        if channel.archived:
            channel.archived = False
            self.server.gateway.dispatch("THREAD_UPDATE", channel.payload())
        if rows := body.get("components"):
            message.fields["components"] = rows
        message.files = [File(self.server, name, data) for name, data in files]
        message.pinged = pinged(body, default_pings)
        self.server.posts.append(self.server.publish(message))
        return message

    def change(self, message, body, default_pings):
        """What the request leaves out stays, except `allowed_mentions`, which goes back to the default."""
        if message.channel.archived:
            raise Refusal(400, 50083, "Thread is archived")
        text = self.checked(body.get("content", message.text), body, message.files)
        if "components" in body:
            message.fields["components"] = body["components"]
        message.pinged |= pinged(body, default_pings)
        message.earlier.append(message.text)
        self.server.edit(message, text)
        return message.payload()

    def current_user(self, call):
        return self.server.me.payload()

    def current_application(self, call):
        return {
            "id": self.server.application_id,
            "name": self.server.me.name,
            "description": "",
            "icon": None,
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": self.server.me.payload(),
            "verify_key": "",
            "flags": 1 << 19 if self.server.message_content_intent else 0,
        }

    def get_gateway(self, call):
        server = self.server
        return {
            "url": server.gateway_url,
            "shards": server.shards,
            "session_start_limit": server.session_start_limit,
        }

    def open_direct(self, call):
        if not (person := self.server.users.get(call.body["recipient_id"])):
            raise Refusal(400, 50033, "Invalid Recipient(s)")
        return self.server.dm(person).payload()

    def get_member(self, call):
        if not (user := self.server.users.get(call.ids["user"])):
            raise Refusal(404, 10007, "Unknown Member")
        return user.member() | {"user": user.payload()}

    def list_active_threads(self, call):
        return {"threads": self.server.guild_payload(call.ids["guild"])["threads"], "members": []}

    def start_forum_post(self, call):
        forum, body = self.channel(call.ids["channel"], "send_messages"), call.body
        if not forum.thread_only:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        if not 1 <= len(body.get("name", "")) <= 100:
            raise invalid("name")
        if forum.tags and set(forum.tags).isdisjoint(body.get("applied_tags", ())):
            raise Refusal(400, 40067, "A tag is required to create a forum post in this channel")
        thread = self.server.thread(forum, body["name"])
        message = Message(thread, self.server.me, body["message"].get("content", ""), thread.id)
        self.post(message, body["message"], ["users", "roles", "everyone"], call.files)
        return thread.payload() | {"message": message.payload()}

    def get_channel(self, call):
        return self.channel(call.ids["channel"]).payload()

    def list_messages(self, call):
        channel, limit = self.channel(call.ids["channel"]), int(call.query.get("limit", 50))
        if not 1 <= limit <= 100:
            raise invalid("limit")
        if channel.thread_only:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        messages = channel.messages if channel.allows("read_message_history") else []
        if "around" in call.query:
            middle = sum(int(m.id) < int(call.query["around"]) for m in messages)
            page = messages[max(0, middle - limit // 2) : middle + limit // 2]
        elif "after" in call.query:
            page = [m for m in messages if int(m.id) > int(call.query["after"])][:limit]
        else:
            page = [m for m in messages if int(m.id) < int(call.query.get("before", 1 << 64))][-limit:]
        return [message.payload() for message in reversed(page)]

    def get_message(self, call):
        return self.message(call, "read_message_history").payload()

    def create_message(self, call):
        channel = self.channel(call.ids["channel"])
        self.channel(channel.id, "send_messages_in_threads" if channel.parent else "send_messages")
        if channel.thread_only:
            raise Refusal(400, 50008, "Cannot send messages in a non-text channel")
        if not all(person.takes_direct_messages for person in channel.recipients):
            raise Refusal(403, 50007, "Cannot send messages to this user")
        nonce = call.body.get("nonce")
        if len(str(nonce)) > 25:
            raise invalid("nonce")
        if not (nonce and call.body.get("enforce_nonce") and nonce in self.nonces):
            message = Message(channel, self.server.me, call.body.get("content", ""))
            self.nonces[nonce] = self.post(message, call.body, ["users", "roles", "everyone"], call.files)
        return self.nonces[nonce].payload()

    def edit_message(self, call):
        if (message := self.message(call, "view_channel")).author is not self.server.me:
            raise Refusal(403, 50005, "Cannot edit a message authored by another user")
        return self.change(message, call.body, ["users", "roles", "everyone"])

    def delete_message(self, call):
        if (message := self.message(call, "view_channel")).author is not self.server.me:
            raise Refusal(403, 50013, "Missing Permissions")
        self.server.delete(message)

    def modify_thread(self, call):
        thread = self.channel(call.ids["channel"], "send_messages")
        if thread.locked:
            raise Refusal(403, 160005, "Thread is locked")
        thread.archived = call.body["archived"]
        self.server.gateway.dispatch("THREAD_UPDATE", thread.payload())
        return thread.payload()

    def add_reaction(self, call):
        self.channel(call.ids["channel"], "add_reactions")
        self.message(call, "read_message_history").signs.add(call.ids["emoji"])

    def start_thread(self, call):
        message = self.message(call, "create_public_threads")
        if message.channel.type != TEXT:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        if message.id in self.server.channels:
            raise Refusal(400, 160004, "A thread has already been created for this message")
        if not 1 <= len(call.body.get("name", "")) <= 100:
            raise invalid("name")
        return self.server.thread(message, call.body["name"]).payload()

    def list_webhooks(self, call):
        return [webhook.payload() for webhook in self.webhooks(call)[1]]

    def create_webhook(self, call):
        channel, existing = self.webhooks(call)
        check_name(call.body.get("name", ""), "name")
        if len(existing) >= 15:
            raise Refusal(400, 30007, "Maximum number of webhooks reached (15)")
        webhook = Webhook(channel, call.body["name"], self.server.me, self.server.application_id)
        self.server.webhooks[webhook.id] = webhook
        return webhook.payload()

    def trigger_typing(self, call):
        self.channel(call.ids["channel"], "send_messages")

    def get_thread_member(self, call):
        if call.ids["user"] not in self.channel(call.ids["channel"]).members:
            raise Refusal(404, 10007, "Unknown Member")
        return {"id": call.ids["channel"], "user_id": call.ids["user"], "join_timestamp": None, "flags": 0}

    def set_commands(self, call):
        if not valid_commands(call.body):
            raise invalid("options")
        self.server.commands = call.body
        return call.body

    def respond(self, call):
        interaction = self.server.interactions[call.ids["token"]]
        if interaction.callback:
            raise Refusal(400, 40060, "Interaction has already been acknowledged.")
        if time.monotonic() - interaction.sent_at > 3:
            raise Refusal(404, 10062, "Unknown interaction")
        interaction.callback = call.body
        return {"interaction": {"id": interaction.id, "type": 2}}

    def follow_up(self, interaction, body):
        if not interaction.callback:
            raise Refusal(404, 10015, "Unknown Webhook")
        if len(body["content"]) > 2000:
            raise invalid("content")
        interaction.follow_ups.append(body)
        return follow_up(interaction, body)

    def webhook(self, call):
        """With the channel or thread that the call is about."""
        if not (webhook := self.server.webhooks.get(call.ids["webhook"])):
            raise Refusal(404, 10015, "Unknown Webhook")
        if call.ids["token"] != webhook.token:
            raise Refusal(401, 50027, "Invalid Webhook Token")
        if "thread_id" not in call.query:
            return webhook, webhook.channel
        thread = self.server.channels.get(call.query["thread_id"])
        if not thread or thread.parent is not webhook.channel:
            raise Refusal(400, 10003, "Unknown Channel")
        return webhook, thread

    def webhook_message(self, call):
        """Only its own, and one in a thread only with `thread_id`."""
        webhook, channel = self.webhook(call)
        for message in channel.messages:
            if (message.id, message.author.id) == (call.ids["message"], webhook.id):
                return message
        raise Refusal(404, 10008, "Unknown Message")

    def edit_webhook_message(self, call):
        return self.change(self.webhook_message(call), call.body, ["users"])

    def delete_webhook_message(self, call):
        self.server.delete(self.webhook_message(call))

    def execute_webhook(self, call):
        if interaction := self.server.interactions.get(call.ids["token"]):
            return self.follow_up(interaction, call.body)
        webhook, channel = self.webhook(call)
        check_name(name := call.body.get("username", webhook.name), "username")
        avatar_url = call.body.get("avatar_url")
        if avatar_url and (len(avatar_url) > 2048 or not avatar_url.startswith(("http://", "https://"))):
            raise invalid("avatar_url")
        if channel.thread_only:
            raise Refusal(
                400, 220001, "Webhooks posted to forum channels must have a thread_name or thread_id"
            )
        message = webhook.message(call.body.get("content", ""), name.replace("\ufe0f", ""), channel)
        message.avatar_url = avatar_url
        self.post(message, call.body, ["users"], call.files)
        return message.payload() if call.query.get("wait", "").lower() in ("true", "1") else None
