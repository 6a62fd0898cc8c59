import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from orchestrator.platforms.markup import ParsedText
from orchestrator.platforms.slack.markup import read
from orchestrator.platforms.slack.mrkdwn import to_mrkdwn
from tests.loopback.slack_server import pings_in


@pytest.mark.parametrize(
    ("markdown", "mrkdwn"),
    [
        ("**bold**, *italic* and ~~gone~~", "*bold*, _italic_ and ~gone~"),
        ("# The **best** hotels\ntext", "*The best hotels*\n\ntext"),
        ("one\ntwo\n\nthree", "one\ntwo\n\nthree"),
        ("- a\n  - b\n- c", "• a\n    • b\n• c"),
        ("3. a\n4. b", "3. a\n4. b"),
        ("> said\n> twice", "&gt; said\n&gt; twice"),
        ("B&B for < £80, `a > b`", "B&amp;B for &lt; £80, `a &gt; b`"),
        ("ask hotel_bot or taxi_bot, 2 * 3 * 4", "ask hotel_bot or taxi_bot, 2 * 3 * 4"),
        ("```python\nif a < b:\n    **c**\n```", "```\nif a &lt; b:\n    **c**\n```"),
        ("[the **map**](https://x.example/?a=1&b=2|3)", "<https://x.example/?a=1&amp;b=2%7C3|the map>"),
        (
            "<https://x.example> ![plan](https://x.example/p)",
            "<https://x.example> <https://x.example/p|plan>",
        ),
        ("[1]: https://x.example", "[1]: https://x.example"),
        ("| Inn | £ |\n|-|-|\n| Old Mill | 80 |", "```\nInn       £\nOld Mill  80\n```"),
        *(
            (f"| a |\n|-|\n| {cell} |", f"```\na\n{cell}\n```")
            for cell in ("2*3*4", "2**3**4", "__init__.py", r"C:\tmp\_x", "**/a/**", "~~a~~")
        ),
        ("| a | b |\n|-|-|\n| `x | y` | **1** | 2 |", "```\na      b\nx | y  1  2\n```"),
        (
            "So:\n> | a |\n> |-|\n> | [b](https://c) |",
            "So:\n\n&gt; ```\n&gt; a\n&gt; b (https://c)\n&gt; ```",
        ),
        ("- | a |\n  |-|\n  | 1 |", "•\n```\na\n1\n```"),
        ("```SELECT a\nFROM b\n```", "```\nSELECT a\nFROM b\n```"),
        ("```\na```\n\nafter", "```\na\n```\n\nafter"),
        ("Look: ```\nx\n```\nafter", "Look:\n\n```\nx\n```\n\nafter"),
        ("#", "#"),
        ("<!channel> <@U123>", "&lt;!channel&gt; &lt;@U123&gt;"),
        ("&lt;!here&gt; &#60;!here&#62;", "&lt;!here&gt; &lt;!here&gt;"),
        ("[x](!channel) [y](@U123) ![z](!subteam^S1)", "x (!channel) y (@U123) z (!subteam^S1)"),
        ("[a> <!here](https://x.example)", "<https://x.example|a&gt; &lt;!here>"),
    ],
)
def test_markdown_becomes_mrkdwn(markdown, mrkdwn):
    assert to_mrkdwn(markdown) == mrkdwn


def test_absurd_nesting_keeps_the_words():
    assert "deep" in to_mrkdwn("*" * 3000 + "deep" + "*" * 3000)


FRAGMENTS = [
    *"<>[]()|!@#*_~`\\&\n -",
    *["<!channel>", "<@U123>", "!here", "@U123", "!subteam^S1", "](", "![", "```", "\n\n", "> ", "|-|\n"],
    *["&lt;", "&gt;", "&#60;", "%3E", "https://x.example/", "mailto:", "[x](https://x.example/", "[x]("],
]


@seed(1)
@settings(max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=30).map("".join))
def test_no_markdown_pings_anyone(markdown):
    text = to_mrkdwn(markdown)
    assert not pings_in(text)
    assert not set("<>") & set(re.sub(r"(?i)<(?:https?://|mailto:)[^<>]*>", "", text))
    assert text.strip() or not markdown.strip()


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("B&amp;B &lt; £80 &amp;lt;", ParsedText("B&B < £80 &lt;", (), False)),
        ("*big* _old_ ~inn~, 2*3*4", ParsedText("**big** _old_ ~~inn~~, 2*3*4", (), False)),
        ("<@UHUB>: hotel_bot: hi", ParsedText("hotel_bot: hi", (), True)),
        ("thanks <@UHUB|floorkeeper> a lot", ParsedText("thanks a lot", (), True)),
        ("<@UHUB>", ParsedText("", (), True)),
        ("<@U1> or <@U2>? <@U1>!", ParsedText("@Ana or @U2? @Ana!", ("U1", "U2"), False)),
        ("<!subteam^S1|@ops> <!here>", ParsedText("@ops @here", ("S1", "here"), False)),
        ("&lt;@U1&gt;", ParsedText("<@U1>", (), False)),
        ("&gt; <@U1> <@UHUB>\nmine", ParsedText("> @Ana @hub\n\nmine", (), False)),
        ("&gt;&gt;&gt; a\n<@U1>", ParsedText("> a\n> @Ana", (), False)),
        ("see `<@U1> *x*`", ParsedText("see `@Ana *x*`", (), False)),
        ("see ```<@UHUB> *x*``` <@U1>", ParsedText("see\n```\n@hub *x*\n```\n@Ana", ("U1",), False)),
        ("<#C1|travel> <!date^1^{date}|1 May>", ParsedText("#travel 1 May", (), False)),
        ("<#C2> <#C3|> <!subteam^S2>", ParsedText("#r&d #unknown-channel @unknown-group", ("S2",), False)),
        ("<!date^86400^{date_long} at {time}|2 Jan, 12am>", ParsedText("2 Jan, 12am", (), False)),
        (
            "<!date^86400^due {date} {time}^https://a.example>",
            ParsedText("due 1970-01-02 00:00 UTC", (), False),
        ),
        ("<http://a.example|a.example> <mailto:b@c.de|b@c.de>", ParsedText("a.example b@c.de", (), False)),
        ("<https://a.example/~b~/?c&amp;d|map>", ParsedText("[map](https://a.example/~b~/?c&d)", (), False)),
    ],
)
def test_slack_text_becomes_markdown(text, reading):
    assert read(text, "UHUB", {"U1": "Ana", "UHUB": "hub", "#C2": "r&d"}.get) == reading
