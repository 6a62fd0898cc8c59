"""Who is addressed, and which later lines belong to a request."""

import time
import unicodedata

import pytest

from orchestrator.turns.messages import Place
from tests.harness import channel_with, make_bot, rows, speakers, until
from tests.office import helpdesk, host, leave

MORE = "Done. Would you like more detail?"
DIRECT = Place("test", "acme", "dm", direct=True)


def deploy():
    return make_bot("deploy", "Deploys services.", ["ship the api to staging", "roll back the last release"])


async def test_a_name_as_an_ordinary_word_is_not_answered_even_by_prediction(tmp_path):
    dice = make_bot("dice", "Rolls dice.", ["roll a d20", "throw two dice"])
    music = make_bot("music", "Plays music.", ["play some jazz", "put on some music"])
    async with channel_with(tmp_path, dice, music) as channel:
        assert await channel.who("ada", "dice, cards, whatever") == []
        assert await channel.who("ada", "music, anyone?") == []
        assert await channel.who("ada", "music, something by Miles Davis please") == ["music"]


async def test_accents_score_alike_however_they_are_encoded(tmp_path):
    scores = []
    for form in ("NFC", "NFD"):
        (folder := tmp_path / form).mkdir()
        example, text = (
            unicodedata.normalize(form, each) for each in ("un café crème", "crème brûlée, café")
        )
        async with channel_with(folder, make_bot("bar", "Serves coffee.", [example]), leave()) as channel:
            await channel.say("ada", text)
        scores += rows(folder, "select scores, silence, context from decisions")
    assert scores[0] == scores[1]


@pytest.mark.parametrize("answer", ["Which laptop is it?", "I have opened a ticket."])
@pytest.mark.parametrize("company", [False, True])
async def test_lines_typed_while_a_bot_works_continue_the_request(tmp_path, latch, answer, company):
    async def work(turn):
        await latch.hold()
        return answer

    desk, hr = helpdesk(work), leave()
    more = ["it is the grey one from last spring", "big demo at three"]
    async with channel_with(tmp_path, desk, hr, deploy()) as channel:
        if company:
            await channel.say("bob", "who watched the match last night?")
        await channel.send("ada", "my laptop will not boot")
        await until(latch.reached.is_set)
        for text in (*more, "@bob lunch?", "how many vacation days do I have left?"):
            await channel.send("ada", text)
        latch.open()
        await channel.hub.settle()
    assert [turn.text for turn in desk.turns] == ["my laptop will not boot", "\n".join(more)]
    assert [turn.text for turn in hr.turns] == ["how many vacation days do I have left?"]


async def test_a_thread_under_ones_own_question_carries_on_for_that_person_only(tmp_path):
    desk = helpdesk(lambda turn: "Which laptop is it?")
    async with channel_with(tmp_path, desk, leave()) as channel:
        await channel.say("ada", "my laptop will not boot", id="root")
        assert await channel.who("bob", "the grey one", thread="root") == []
        [answer] = await channel.say("ada", "the grey one", thread="root")
    assert (answer.bot.key, answer.place.thread) == ("helpdesk", "root")
    assert desk.turns[0].conversation == desk.turns[1].conversation


async def test_a_thread_under_an_old_request_does_not_confirm_a_newer_one(tmp_path):
    hr = leave(lambda turn: f"Shall I book {turn.text}?")
    async with channel_with(tmp_path, hr) as channel:
        await channel.say("ada", "leave: Monday", id="old")
        await channel.say("ada", "leave: all of August")
        await channel.say("ada", "yes", thread="old")
    assert hr.turns[2].conversation != hr.turns[1].conversation


@pytest.mark.parametrize("fields", [{"to_hub": True}, {"place": DIRECT}])
async def test_the_hub_says_who_can_help_when_no_bot_fits(tmp_path, fields):
    config = "[hub]\ndirect_messages = true"
    async with channel_with(tmp_path, deploy(), helpdesk(), config=config) as channel:
        for text in ("hello", "lovely weather today"):
            [notice] = await channel.say("ada", text, **fields)
            assert notice.bot is None
            assert "Deploys services" in notice.text
            assert "Resets passwords" in notice.text
        assert await channel.who("ada", "my wifi is acting up", **fields) == ["helpdesk"]


async def test_the_fallback_gets_what_fits_no_bot(tmp_path):
    async with channel_with(tmp_path, deploy(), host(), config="[hub]\nfallback = 'host'") as channel:
        assert await channel.who("ada", "lovely weather today", to_hub=True) == ["host"]


@pytest.mark.parametrize(
    ("text", "bot"),
    [
        ("yes", "helpdesk"),
        ("yes please, tell me more", "helpdesk"),
        ("book Friday off", "leave"),
        ("how much holiday have I got?", "leave"),
        ("roll back the api", "deploy"),
    ],
)
async def test_a_closing_offer_gets_its_yes_and_nothing_else(tmp_path, text, bot):
    async with channel_with(tmp_path, helpdesk(lambda turn: MORE), leave(), deploy()) as channel:
        await channel.say("ada", "my vpn keeps dropping")
        assert await channel.who("ada", text) == [bot]


@pytest.mark.parametrize(("answer", "offered"), [(MORE, True), ("Which account?", False)])
async def test_only_a_real_question_holds_a_second_request_back(tmp_path, answer, offered):
    async with channel_with(tmp_path, helpdesk(lambda turn: answer), leave()) as channel:
        posts = await channel.say("ada", "reset my password and book a day off next week")
        assert speakers(posts) == ["helpdesk"] + ["hub"] * offered
        assert await channel.who("ada", "yes") == ["leave" if offered else "helpdesk"]


async def test_mentioning_a_manager_is_not_asking_for_one(tmp_path):
    people = make_bot(
        "people", "Handles HR complaints.", ["I want to report bullying", "a colleague is rude"]
    )
    async with channel_with(tmp_path, people, helpdesk()) as channel:
        assert await channel.who("ada", "I think I'm being harassed by my manager", to_hub=True) == ["people"]


async def test_the_person_hears_that_there_is_nobody_to_call(tmp_path):
    async with channel_with(tmp_path, leave(lambda turn: "Which day?")) as channel:
        await channel.say("ada", "book a day off")
        [notice] = await channel.say("ada", "get me a person")
        assert "nobody has been told" in notice.text
        assert await channel.who("ada", "Friday", at=time.time()) == []


async def test_the_name_in_a_refused_hand_off_is_not_stored_as_a_reason(tmp_path):
    async with channel_with(tmp_path, helpdesk(lambda turn: turn.hand_off(turn.text))) as channel:
        assert await channel.who("ada", "helpdesk: marzipan") == ["hub"]
    assert rows(tmp_path, "select reason from turns") == [
        {"reason": "its hand-off was refused: there is no such bot"}
    ]


async def test_a_failing_probe_hook_leaves_no_words_in_the_process_log(tmp_path, caplog):
    def green(self, probe):
        raise ValueError(probe.text)

    async with channel_with(tmp_path, helpdesk(green=green)) as channel:
        assert await channel.who("ada", "helpdesk: are you a bot?") == ["helpdesk"]
    assert "ValueError" in caplog.text
    assert "are you a bot" not in caplog.text
