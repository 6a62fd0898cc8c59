"""Any reply, split and rendered as Discord and Slack would get it."""

import random
import re

import discord
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bots import Choice
from bots.content import Content
from orchestrator.hub.ports import Post
from orchestrator.platforms.discord import rendering
from orchestrator.platforms.slack import mrkdwn
from orchestrator.platforms.slack.rendering import Renderer
from orchestrator.platforms.splitting import split_markdown
from orchestrator.turns.messages import Author, Place
from orchestrator.turns.roster import Profile

SNOWFLAKE = "9" * 20
PINGS = ["<!channel>", "<@U0123>", "@everyone", "<@&1>", "<", "!here>", "&lt;!here&gt;", "[a](!here)", "\\<"]
NOISE = [*PINGS, "&", "😀", "*", "_", "é", "a.", "https://x.example/?a&b", "[😀](https://x.example/😀)"]
SHAPES = [
    "{}",
    "# {}",
    "> {}",
    "- {}",
    "1. {}",
    "```\n{}\n```",
    "```py\n{}\n```",
    "Run ```{}``` now.",
]
LOOSE_FENCES = ["```\n{}```", "Look: ```\n{}\n```", "```x = {}\n```"]
SLACK = Renderer("https://a.slack.com/")

few = settings(max_examples=40)


def marks(text):
    """Numbered so that order shows, and one character each so that no cut falls inside one."""
    return re.findall("[\u4e00-\u9fff]", text)


@st.composite
def replies(draw, shapes=SHAPES, lengths=(1, 10, 200, 1200)):
    """Hypothesis chooses the layout, and a seed fills in the thousands of words."""
    chance, blocks, written = random.Random(draw(st.integers(0, 999))), [], 0
    layout = st.tuples(st.sampled_from(shapes), st.sampled_from(lengths), st.sampled_from(["", " ", "\n"]))
    for shape, length, gap in draw(st.lists(layout, min_size=1, max_size=5)):
        gap = " " if gap == "\n" and not shape.startswith("```") else gap
        words = [f"{chr(0x4E00 + written + n)} {chance.choice(NOISE)} " for n in range(length)]
        blocks.append(shape.format(gap.join(word if gap else word.replace(" ", "") for word in words)))
        written += length
    return "\n\n".join(blocks)


names = st.builds(str.__mul__, st.sampled_from([*PINGS, "😀", "`", "_", "Ada "]), st.sampled_from([1, 80]))
posts = st.builds(
    Post,
    id=st.just("1"),
    place=st.just(Place("any", SNOWFLAKE, SNOWFLAKE, SNOWFLAKE)),
    bot=st.none() | names.map(lambda name: Profile("bot", "Helps.", display_name=name[:80])),
    content=st.builds(
        Content, replies(SHAPES + LOOSE_FENCES), choices=st.sampled_from([(), (Choice("Yes", "y"),)])
    ),
    at=st.just(0),
    to=st.none() | names.map(lambda name: Author("1", name)),
    answers=st.just("8" * 20),
    late=st.booleans(),
    notify=st.sampled_from([(), (SNOWFLAKE, "U" + "A" * 30) * 30]),
)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def check_whole(sent, post, limit):
    assert max(map(units, sent)) <= limit
    assert marks("".join(sent)) == marks(post.text)
    assert all(part.count("```") % 2 == 0 for part in sent)


@few
@given(posts, st.booleans())
def test_on_discord(post, signed):
    parts, client = rendering.split(post), discord.Client(intents=discord.Intents.none())  # never started
    sent = [rendering.body(client, post.with_text(part), signed=signed)["content"] for part in parts]
    check_whole(sent, post, 2000)
    # `allowed_mentions` silences the text. Names must not even look like a mention.
    for whole, part in zip(sent, parts, strict=True):
        prefix = re.sub(r"\\.", "", whole.removesuffix(part)).replace(f"<@{SNOWFLAKE}>", "")
        assert "@" not in prefix


@few
@given(posts)
def test_on_slack(post):
    sent = [SLACK.text(post.with_text(part)) for part in SLACK.split(post)]
    check_whole(sent, post, 3000 if post.content.choices else 4000)
    for text in (*sent, "".join(sent)):
        rest = re.sub(r"<https://[^<>]*>", "", text).replace(f"<@U{'A' * 30}>", "")
        assert "<" not in rest and ">" not in rest


@given(replies(SHAPES + LOOSE_FENCES, (1, 5, 40)), st.integers(60, 300))
def test_code_stays_code_however_it_was_fenced(text, limit):
    def in_code(text):
        return [(mark, index % 2) for index, run in enumerate(text.split("```")) for mark in marks(run)]

    parts = split_markdown(text, limit)
    assert all(len(part) <= limit and part.count("```") % 2 == 0 for part in parts)
    assert [found for part in parts for found in in_code(part)] == in_code(text)


@pytest.mark.parametrize("unit", ["&", "- a\n", "a ```b``` ", "[😀](https://x.example/😀😀😀) "])
def test_slack_renders_each_character_only_a_few_times(unit):
    text, rendered = unit * (8000 // len(unit)), []
    mrkdwn.split(text, 1000, lambda part: rendered.append(part) or mrkdwn.to_mrkdwn(part))
    assert sum(map(len, rendered)) < 8 * len(text)
