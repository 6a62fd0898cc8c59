import pytest

from bots.content import Attachment
from orchestrator.config.loading import load_config
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.messages import Author
from orchestrator.turns.prediction import Request
from tests.admin.console import console
from tests.harness import GENERAL, channel_with, make_bot, rows, speakers
from tests.office import Fixed, helpdesk, host, leave

SHIP = "deploy the api to production"
ASK_FIRST = "[bots.deploy]\nask_first = true"


def deploy(handler=None, **attributes):
    examples = [SHIP, "ship the latest build to staging", "roll back the last release", "deploy the website"]
    description = "Deploys and rolls back services."
    return make_bot("deploy", description, examples, handler, display_name="Deploy", **attributes)


def last_rule(tmp_path):
    return rows(tmp_path, "SELECT rule FROM decisions ORDER BY rowid")[-1]["rule"]


async def why(channel):
    return await channel.floor("ada", f"why {channel.last.id}")


async def press(channel, post, person, index):
    refusal = await channel.hub.inbox.press(GENERAL, post, Author(person, person), index)
    await channel.hub.settle()
    return refusal


async def test_counter_examples_hold_for_other_wordings_whatever_predicts(tmp_path):
    bot = deploy(
        counter_examples=["do not deploy anything today", "how long did the release notes take to write"]
    )
    async with console(tmp_path, bot, leave(), predictor=Fixed("deploy")) as channel:
        for text in ("please do NOT deploy to production today", "who is writing the release notes?"):
            assert await channel.who("ada", text) == []
            assert "like one of Deploy's counter-examples" in await why(channel)
        assert await channel.who("ada", "can you deploy something today") == ["deploy"]
        assert await channel.who("ben", "deploy: do not deploy anything today") == ["deploy"]


async def test_what_is_ruled_out_for_one_bot_goes_to_another_that_fits(tmp_path):
    config = "[bots.deploy]\ncounter_examples = ['my laptop does not start']"
    guess = Fixed("deploy", scores={"deploy": 0.8, "helpdesk": 0.2})
    async with channel_with(tmp_path, deploy(), helpdesk(), config=config, predictor=guess) as channel:
        assert await channel.who("ada", "my laptop won't start") == ["helpdesk"]


@pytest.mark.parametrize(
    ("threshold", "guess", "score", "expected", "rule"),
    [(0.9, "deploy", 0.8, [], "bot-threshold"), (0.3, None, 0.4, ["deploy"], "predicted")],
)
async def test_a_bots_threshold_replaces_the_configs(tmp_path, threshold, guess, score, expected, rule):
    predictor = Fixed(guess, scores={"deploy": score}, silence=1 - score)
    config = f"[bots.deploy]\nthreshold = {threshold}"
    async with channel_with(tmp_path, deploy(), config=config, predictor=predictor) as channel:
        assert await channel.who("ada", SHIP) == expected
        assert last_rule(tmp_path) == rule
        await channel.hub.channels.change(GENERAL, threshold=0.6)
        assert await channel.who("ben", SHIP) == []


async def test_an_addressed_only_bot_gets_its_prefix_and_the_answer_to_its_question(tmp_path):
    bot = deploy(lambda turn: "To which environment?" if len(bot.turns) == 1 else "Done.")
    config = "[bots.deploy]\naddressed_only = true\nprefix = '!deploy'"
    async with channel_with(tmp_path, bot, leave(), config=config, predictor=Fixed("deploy")) as channel:
        for text in (SHIP, "!deployment status", "try !deploy api", "`!deploy api`"):
            assert await channel.who("ada", text) == []
            assert last_rule(tmp_path) == "addressed-only"
        assert await channel.who("ada", "!Deploy api @leave") == ["deploy"]
        assert await channel.who("ada", "staging") == ["deploy"]
        assert await channel.who("ada", SHIP) == []
        assert await channel.who("ada", "!deploy start over") == ["deploy"]
    assert [turn.text for turn in bot.turns] == ["!Deploy api @leave", "staging", "!deploy start over"]


@pytest.mark.parametrize("setting", ["addressed_only = true", "ask_first = true", "threshold = 0.9"])
@pytest.mark.parametrize(
    "guess", [Fixed("host", runner_up="deploy"), Fixed("deploy", unsure=True, scores={"deploy": 0.5})]
)
async def test_a_decline_is_no_way_round_a_bots_settings(tmp_path, setting, guess):
    bot, config = deploy(), f"[hub]\nfallback = 'host'\n[bots.deploy]\n{setting}"
    async with channel_with(
        tmp_path, bot, host(lambda turn: None), config=config, predictor=guess
    ) as channel:
        assert await channel.who("ada", SHIP) == []
    assert not bot.turns


async def test_an_addressed_only_bot_is_not_offered_a_second_request(tmp_path):
    guess, config = Fixed("leave", also=(Request("deploy", SHIP),)), "[bots.deploy]\naddressed_only = true"
    async with channel_with(tmp_path, deploy(), leave(), config=config, predictor=guess) as channel:
        assert await channel.who("ada", f"book a day off and {SHIP}") == ["leave"]


async def test_a_predicted_request_waits_for_that_persons_yes_across_a_restart(tmp_path):
    bot = deploy(lambda turn: "To which region?" if len(bot.turns) == 1 else "Done.")
    plan = Attachment("plan.txt", "text/plain", "https://files.example/plan.txt")
    async with console(tmp_path, bot, leave(), config=ASK_FIRST) as channel:
        (offer,) = await channel.say("ada", SHIP, attachments=(plan,))
        assert offer.text.endswith("Shall I pass this to Deploy?")
        assert "held for Deploy" in await why(channel)
        assert await channel.who("ben", "yes") == []
    async with console(tmp_path, bot, leave(), config=ASK_FIRST) as channel:
        unreadable, answer = await channel.say("ada", "yes please")
        assert "plan.txt" in unreadable.text  # this platform has no files to fetch
        assert answer.bot.key == "deploy"
        assert await channel.who("ada", "the europe region") == ["deploy"]
        assert await channel.who("ada", "deploy the website to staging") == ["hub"]
        assert "leave that" in (await channel.say("ada", "no"))[0].text
        assert await channel.who("ada", "deploy: ship it") == ["deploy"]
    assert [turn.text for turn in bot.turns] == [SHIP, "the europe region", "ship it"]
    assert [file.name for file in bot.turns[0].attachments] == ["plan.txt"]


async def test_the_offers_buttons_work_once_and_for_the_latest_request(tmp_path):
    bot = deploy()
    async with channel_with(tmp_path, bot, leave(), config=ASK_FIRST) as channel:
        await channel.say("ada", "deploy the website")
        old = channel.last_post_id
        await channel.say("ada", SHIP)
        post = channel.last_post_id
        assert await press(channel, old, "ada", 0) == "That choice is no longer open."
        assert await press(channel, post, "ben", 0) == "That question is for someone else."
        await channel.say("ada", "@ben lunch at one?")
        await channel.say("ada", "yes")
        assert not bot.turns
        assert await press(channel, post, "ada", 0) is None
        assert await press(channel, post, "ada", 0) == "That choice is no longer open."
        await channel.say("ben", SHIP)
        assert await press(channel, channel.last_post_id, "ben", 1) is None
        assert "leave that" in channel.texts[-1]
    assert [(turn.text, turn.chosen) for turn in bot.turns] == [(SHIP, None)]


@pytest.mark.parametrize("under", ["request", "offer"])
async def test_an_offer_accepted_in_a_thread_is_closed_in_the_channel(tmp_path, under):
    bot = deploy()
    async with channel_with(tmp_path, bot, leave(), config=ASK_FIRST) as channel:
        await channel.say("ada", SHIP)
        post = channel.last_post_id
        assert await channel.who("ada", "yes", thread=post if under == "offer" else channel.last.id) == [
            "deploy"
        ]
        assert await press(channel, post, "ada", 0) == "That choice is no longer open."


async def test_an_offer_lapses_and_is_not_made_for_a_muted_bot(tmp_path):
    bot = deploy()
    async with channel_with(tmp_path, bot, leave(), config=ASK_FIRST) as channel:
        assert speakers(await channel.say("ada", SHIP)) == ["hub"]
        assert await channel.who("ada", "yes", at=channel.hub.clock.now() + 1000) == []
        await channel.hub.channels.change(GENERAL, muted=frozenset({"deploy"}))
        assert await channel.who("ben", SHIP) == []
    assert not bot.turns


async def test_a_channel_ignores_its_prefixes_and_patterns(tmp_path):
    config = r"""
    [channels.general]
    ignore_prefixes = ["!", "FYI"]
    ignore_patterns = ['^\[build \d+\]', '(a+)+$', 'a{200}c']
    [bots.deploy]
    prefix = "!deploy"
    """
    async with console(tmp_path, deploy(), config=config, predictor=Fixed("deploy")) as channel:
        for text in ("!rank", "fyi we ship today", "[Build 12] passed"):
            assert await channel.who("ada", text) == []
            assert last_rule(tmp_path) == "ignored"
        assert "entry 1 of this channel's ignore_patterns" in await why(channel)
        for text in ("!deploy api", "fyi @deploy ship it", "a" * 1500 + "b"):
            assert await channel.who("ada", text) == ["deploy"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            "[channels.c]\nignore_patterns = ['ok', '(']",
            r"channels.c.ignore_patterns: pattern 2 is not valid",
        ),
        ("[channels.c]\nignore_patterns = ['(?=a)']", "no look-around"),
        ("[channels.c]\nignore_patterns = ['spam|']", "matches any message"),
        ("[channels.c]\nignore_patterns = ['.{900}']", "over the limit"),
        ("[channels.c]\nignore_prefixes = [' ']", "at least 1 character"),
        ("prefix = '!x'\n[bots.b]\ndescription = 'B.'\nprefix = '!X'", "a has the same prefix"),
        ("prefix = '/floor'", "the hub's own command"),
        ("addressed_only = true\n[hub]\nfallback = 'a'", "the fallback bot gets"),
        ("addressed_only = true\nask_first = true", "never predicted"),
        ("ask_first = true\nkind = 'floor'\naccounts = ['U1']", "self-hosted"),
        ("examples = ['hi']\ncounter_examples = ['Hi']", "also an example"),
    ],
)
def test_a_faulty_control_is_refused(tmp_path, config, message):
    (path := tmp_path / "config.toml").write_text(f"[bots.a]\ndescription = 'A.'\n{config}")
    with pytest.raises(OperatorError, match=message):
        load_config(path)
