"""Discord's markup on its way to bots, and bots' tables on their way to Discord."""

import pytest

from tests.discord_platform.test_outbound import post


async def test_markup_reaches_bots_as_words(general, inbox, alice):
    for typed, read in {
        **{f"<t:1618953630{style}>": "20 April 2021 21:20 UTC" for style in ("", ":R", ":d", ":t", ":s")},
        "<t:1618953630:F>": "Tuesday 20 April 2021 21:20 UTC",
        "> at <t:-1:T>": "> at 31 December 1969 23:59:59 UTC",
        "<t:99999999999999999>": "(a time out of range)",
        "try </floor why:12> or <id:browse>": "try /floor why or Browse Channels",
        "<id:linked-roles:5> <@$7>": "Linked Roles (a game)",
        "what is `<t:1:R>`?": "what is `<t:1:R>`?",
    }.items():
        assert (await inbox.heard(alice.say(general, typed))).text == read


TABLE = "| a | b |\n|---|---|\n| 1 | 2 |"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (
            "Fares:\n| City | Fare |\n|:--|--:|\n| **東京** | 5 |\n| `a|b` | 1\\|2 |\nAny more?",
            "Fares:\n```\nCity  Fare\n----  ----\n東京     5\na|b    1|2\n```\nAny more?",
        ),
        ("a | b\r\n- | -\r\n1 | 2", "```\na  b\n-  -\n1  2\n```"),
        (f"| Plan | Terms |\n|-|-|\n| Pro | {'long ' * 12}|", f"**Plan: Pro**\n- Terms:{' long' * 12}"),
        ("| a | b |\n|-|-|\n| 1 | [x](https://example.com) |", "**a: 1**\n- b: [x](https://example.com)"),
        ("> | a | b |\n> |-|-|\n> | 1 | 2 | 3 |", "> **a: 1**\n> - b: 2\n> - 3"),
        (f"```md\n{TABLE}\n```\n{TABLE}", f"```md\n{TABLE}\n```\n```\na  b\n-  -\n1  2\n```"),
        *(
            (f"| a |\n|-|\n| {cell} |", f"```\na\n{'-' * len(cell)}\n{cell}\n```")
            for cell in ("2*3*4", "2**3**4", "__init__.py", r"C:\tmp\_x", "**/a/**", "*a*", "&amp;")
        ),
        (
            "> a | b\n> -|-\n> __init__.py | 2*3 C:\\_x a_b `*` **c** https://x.example/_a_",
            "> **a: \\_\\_init\\_\\_.py**\n> - b: 2\\*3 C:\\\\\\_x a_b `*` **c** https://x.example/_a_",
        ),
        ("ls | wc\n---\n||spoiler||", "ls | wc\n---\n||spoiler||"),
    ],
)
async def test_tables_are_readable(general, inbox, written, shown):
    assert inbox.platform.split(post(general, written)) == [shown]


async def test_a_long_table_is_split_between_rows_and_each_part_is_found(discord, general, inbox):
    whole = post(general, "| n | name |\n|-|-|\n" + "".join(f"| {n} | row {n} |\n" for n in range(300)))
    for text in inbox.platform.split(whole):
        posted = await inbox.platform.post(part := whole.with_text(text))
        assert await inbox.platform.find(part) == [posted]
    assert len(discord.posts) > 1
    assert all(each.text.startswith("```\n") and each.text.endswith("\n```") for each in discord.posts)
    lines = [line.split() for each in discord.posts for line in each.text.splitlines() if "row" in line]
    assert lines == [[str(n), "row", str(n)] for n in range(300)]


async def test_long_headings_do_not_multiply_a_reply(general, inbox):
    table = f"{'a' * 80}|{'b' * 80}\n-|-\n" + "1|2\n" * 1000
    assert sum(map(len, inbox.platform.split(post(general, table)))) < 3 * len(table)
