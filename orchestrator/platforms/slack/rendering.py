"""A post as the arguments of Slack's methods, and how to know it again in the history."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.hub.ports import Post
from orchestrator.platforms.slack import blocks
from orchestrator.platforms.slack.api import Payload
from orchestrator.platforms.slack.markup import read
from orchestrator.platforms.slack.mrkdwn import TEXT_LIMIT, escape, link, split, to_mrkdwn
from orchestrator.platforms.slack.translation import USER_ID
from orchestrator.turns.messages import LOCAL, Place

NAME_LIMIT = 80
METADATA_TYPE = "floorkeeper_post"
MAX_PINGS = 20

_GROUP_ID = re.compile(r"S[A-Z0-9]{2,30}")
_OPENS_BLOCK = re.compile(r"```|&gt; |•|\d+\.\s")
# Each place is known from what has come so far, so a longer text only ever adds to a shorter one's result.
_BEFORE_MARKUP = re.compile(r"(?<=[<@&])(?=\S)|(?<=\])(?=[(\[:])|(?<=:)(?=/)|(?<=\w\.)(?=[^\W\d])")


@dataclass(frozen=True, slots=True)
class Renderer:
    site: str
    """The workspace's address."""

    def split(self, post: Post) -> Sequence[str]:
        return self._split(post, blocks.SECTION_LIMIT if post.content.choices else TEXT_LIMIT)

    def message(self, post: Post) -> dict[str, Any]:
        """The `text` and any `blocks`."""
        text, content = self.text(post), post.content
        if content.partial:
            # It is cut into posts where the whole answer will be, and those can be longer than a section.
            first, *rest = self._split(post, blocks.SECTION_LIMIT) or [""]
            sections = [self.text(post.with_text(first)), *map(to_mrkdwn, rest)]
            shown = text if post.text.strip() else escape(blocks.one_line(content.progress))
            return {"text": shown, "blocks": blocks.growing(sections, content.progress, post.id)}
        return {
            "text": text,
            "blocks": blocks.with_buttons(text, content.choices) if content.choices else None,
        }

    def text(self, post: Post) -> str:
        pings = list(filter(None, map(_ping, post.notify)))[:MAX_PINGS]
        text = to_mrkdwn(post.text) + ("\n" + " ".join(pings) if pings else "")
        labels = [escape(_addressee(post))] if post.to else []
        if post.late:
            labels.append(f"{'about' if labels else 'About'} {self._question(post)}")
        if not labels:
            return text
        return ", ".join(labels) + (":\n" if _OPENS_BLOCK.match(text) else ": ") + text

    def shows(self, post: Post, payload: Payload) -> bool:
        """Whether one of the hub's messages could be this post."""
        metadata = payload.get("metadata") or {}
        if marked := (metadata.get("event_payload") or {}).get("id") or blocks.post_id(payload):
            return bool(marked == post.id)
        # An upload takes no metadata, and Slack and proxies may drop it. Then the contents must do, give or
        # take a second on the clocks.
        if float(payload["ts"]) < post.at - 1:
            return False
        if files := {file.name for file in post.content.attachments if file.size}:
            return files == {file.get("title") for file in payload.get("files") or ()}
        texts = [self.message(post)["text"], *[streamed(post)] * post.content.partial]
        return not payload.get("files") and _words(payload.get("text") or "") in map(_words, texts)

    def _split(self, post: Post, limit: int) -> list[str]:
        return split(post.text, limit, lambda text: self.text(post.with_text(text)))

    def _question(self, post: Post) -> str:
        label, site = "your earlier message", self.site.rstrip("/")
        if not (site and post.answers) or post.answers.startswith(LOCAL):
            return label
        address = f"{site}/archives/{post.place.channel}/p{post.answers.replace('.', '')}"
        if thread_of(post.place) not in ("", post.answers):
            address += f"?thread_ts={post.place.thread}&cid={post.place.channel}"
        return link(address, label)


def streamed(post: Post) -> str:
    """The Markdown for Slack's own streams, which have no switch for mentions or for previews of links.

    An invisible space breaks up whatever could become either, in code too, where an escape would show.
    """
    gap = " " if post.text[:1].isalpha() else "\n"
    label = f"{_addressee(post)}:{gap}" if post.to and post.text else ""
    return _BEFORE_MARKUP.sub("\u200b", label + post.text)


def persona(post: Post) -> dict[str, str | None]:
    if post.bot is None:
        return {}
    return {"username": post.bot.name[:NAME_LIMIT], "icon_url": post.bot.avatar_url or None}


def metadata(post: Post) -> Payload:
    return {"event_type": METADATA_TYPE, "event_payload": {"id": post.id}}


def thread_of(place: Place) -> str:
    return "" if place.thread.startswith(LOCAL) else place.thread


def _addressee(post: Post) -> str:
    return " ".join(post.to.name.replace("`", "'").split())[:NAME_LIMIT] if post.to else ""


def _ping(id: str) -> str | None:
    """The config's lists may also hold ids from another platform."""
    if USER_ID.fullmatch(id):
        return f"<@{id}>"
    return f"<!subteam^{id}>" if _GROUP_ID.fullmatch(id) else None


def _words(text: str) -> list[str]:
    """What survives posting: Slack wraps addresses in brackets and respells emoji as `:names:`."""
    return re.findall(r"\w+", re.sub(r":[\w+-]+:", "", read(text, "", lambda _: None).text))
