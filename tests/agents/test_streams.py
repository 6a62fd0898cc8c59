"""An answer grows in one post, can be stopped, and is never posted twice."""

import random

import pytest

from bots import File
from bots.declining import sure_to_show
from orchestrator.hub.ports import PostUncertain
from orchestrator.turns.messages import Author
from tests.agents.script import Puppet, soon
from tests.harness import GENERAL, channel_with, rows, until
from tests.office import helpdesk


async def begun(channel, puppet, text="Restart the"):
    await channel.send("ada", "helpdesk: my vpn drops")
    puppet.do(lambda turn: turn.stream(text))
    await soon(channel, lambda: channel.texts == [text])


async def test_an_answer_grows_in_one_post_that_is_stored_first(tmp_path):
    puppet, stored = Puppet(), []

    async def look(post):
        stored.extend(row["text"] for row in rows(tmp_path, "select text from replies"))

    async with channel_with(tmp_path, puppet.bot) as channel:
        channel.before_post = look
        await begun(channel, puppet)
        puppet.do(lambda turn: turn.stream(" router."))
        await soon(channel, lambda: channel.texts == ["Restart the router."])
        puppet.do(lambda turn: turn.stream(" Did that help?"))
        puppet.finish()
        await channel.hub.settle()
        [line] = [line for line in await channel.hub.lines(GENERAL) if line.author.role == "bot"]
    whole = "Restart the router. Did that help?"
    assert stored == ["Restart the"]
    assert [post.content.partial for post in channel.shown] == [True, True, False]
    assert channel.texts == [whole] == [line.text]
    assert rows(tmp_path, "select text, status, extras from replies") == [
        {"text": whole, "status": "posted", "extras": None}
    ]
    assert rows(tmp_path, "select text, extras from messages where role = 'bot'") == [
        {"text": whole, "extras": None}
    ]


async def test_a_quick_answer_is_one_call(tmp_path):
    def answer(turn):
        turn.progress("Looking")
        for word in ("All ", "done."):
            turn.stream(word)

    async with channel_with(tmp_path, helpdesk(answer)) as channel:
        await channel.say("ada", "helpdesk: hello")
    assert [post.text for post in channel.shown] == ["All done."]


async def test_a_long_answer_carries_on_in_a_new_post(tmp_path):
    puppet = Puppet()
    async with channel_with(tmp_path, puppet.bot) as channel:
        channel.split = lambda post: post.text.split("\n\n")
        await begun(channel, puppet, "One")
        puppet.do(lambda turn: turn.stream(".\n\nTwo"))
        await soon(channel, lambda: channel.texts == ["One.", "Two"])
        assert [post.content.partial for post in channel.posts.values()] == [False, True]
        puppet.do(lambda turn: turn.stream("Shorter.", replace=True))
        puppet.finish()
        await channel.hub.settle()
    assert channel.texts == ["Shorter."]


async def test_progress_is_one_line_that_the_answer_replaces_and_that_renews_the_deadline(tmp_path):
    puppet = Puppet(deadline_seconds=10)
    async with channel_with(tmp_path, puppet.bot) as channel:
        await channel.send("ada", "helpdesk: run the tests")
        for step in map(str, range(12)):
            puppet.do(lambda turn, step=step: turn.progress(step))
            await soon(
                channel, lambda step=step: [p.content.progress for p in channel.posts.values()] == [step]
            )
        puppet.do(lambda turn: turn.say("Green.", files=[File("log.txt", b"ok")]))
        puppet.finish()
        await channel.hub.settle()
    assert channel.texts == ["Green.", ""]
    assert channel.files == {"log.txt": b"ok"}


async def test_progress_that_comes_to_nothing_is_taken_back(tmp_path):
    puppet = Puppet()
    async with channel_with(tmp_path, puppet.bot) as channel:
        await channel.send("ada", "my vpn keeps dropping")
        puppet.do(lambda turn: turn.progress("Thinking"))
        await soon(channel, lambda: channel.posts)
        puppet.finish()
        await channel.hub.settle()
    assert not channel.posts
    assert not rows(tmp_path, "select * from replies")


@pytest.mark.parametrize("how", ["word", "button"])
async def test_the_person_can_stop_it_and_is_told_that_it_may_have_acted(tmp_path, how):
    puppet = Puppet()
    async with channel_with(tmp_path, puppet.bot) as channel:
        await begun(channel, puppet, "```sh\nrm cache")
        stop, post = channel.hub.inbox.stop, channel.last_post_id
        await channel.send("bob", "stop")
        assert "Only the person" in await stop(GENERAL, post, Author("bob", "Bob"))
        assert not puppet.stopped
        await (channel.send("ada", "Stop!") if how == "word" else stop(GENERAL, post, Author("ada", "Ada")))
        await channel.hub.settle()
        await until(lambda: puppet.stopped == [True])
        assert "already ended" in await stop(GENERAL, post, Author("ada", "Ada"))
    assert channel.texts == [
        "```sh\nrm cache\n```\n\n*(Stopped.)*",
        "I've stopped Help Desk. It may already have acted, so check.",
    ]


async def test_a_late_turn_can_be_stopped_too(tmp_path):
    puppet = Puppet(deadline_seconds=1)
    async with channel_with(tmp_path, puppet.bot) as channel:
        await channel.send("ada", "helpdesk: hello")
        await soon(channel, lambda: channel.posts)
        await channel.send("ada", "helpdesk: stop")
        await until(lambda: puppet.stopped == [True] and len(channel.posts) == 2)
    assert channel.texts[1].startswith("I've stopped")
    assert not rows(tmp_path, "select * from messages where progress is not null")


async def test_a_pause_ends_a_stream_and_shows_no_more_of_it(tmp_path):
    puppet = Puppet()
    async with channel_with(tmp_path, puppet.bot) as channel:
        await begun(channel, puppet)
        await channel.hub.channels.change(GENERAL, paused=True)
        puppet.do(lambda turn: turn.stream(" secret"))
        await soon(channel, lambda: puppet.stopped)
        await channel.hub.settle()
    first, notice = channel.posts.values()
    assert first.text == "Restart the\n\n*(This answer was cut off.)*" and not first.content.partial
    assert "stopped by an operator" in notice.text


async def test_a_failure_leaves_what_was_shown_marked_as_cut_off(tmp_path):
    puppet = Puppet()
    async with channel_with(tmp_path, puppet.bot) as channel:
        await begun(channel, puppet)
        puppet.do(lambda turn: 1 / 0)
        await channel.hub.settle()
    assert channel.texts[0].endswith("cut off.)*") and "ran into a problem" in channel.texts[1]


@pytest.mark.parametrize("outcome_known", [True, False])
async def test_after_a_kill_there_is_one_post_and_the_turn_does_not_run_again(tmp_path, outcome_known):
    puppet, posts = Puppet(repeatable=True), {}
    async with channel_with(tmp_path, puppet.bot, posts=posts) as channel:
        if not outcome_known:
            taken = channel.post

            async def lose_the_answer(post):
                await taken(post)
                channel.find = lambda post: channel.hub.clock.sleep(1e6)
                raise PostUncertain

            channel.post = lose_the_answer
        await begun(channel, puppet)
    async with channel_with(tmp_path, puppet.bot, posts=posts) as channel:
        await soon(channel, lambda: len(posts) == 2)
        await channel.hub.settle()
    assert channel.texts[0] == "Restart the\n\n*(This answer was cut off.)*"
    assert "restarted" in channel.texts[1] and len(puppet.bot.turns) == 1


@pytest.mark.parametrize(
    "text", ["NO_REPLY", "**NO_REPLY**", "[silent]", "no_reply.", "Done.\n\nNO_REPLY", "Not for me. NO_REPLY"]
)
def test_no_start_of_a_marker_is_ever_shown(text):
    for end in range(len(text) + 1):
        assert sure_to_show(text[:end]) in ("", "Not", "Not for", "Not for m", "Not f", "Not fo", *(
            "Done."[:size] for size in range(6)
        ))  # fmt: skip


def test_ordinary_words_are_held_back_only_briefly():
    rng, words = (
        random.Random(0),
        ["no", "now", "not", "silent", "reply", "the", "[link](x)", "*so*", "`code`", "12", "note,", "né"],
    )
    for _ in range(200):
        text = "Well " + " ".join(rng.choices(words, k=12))
        assert text.startswith(shown := sure_to_show(text)) and len(text) - len(shown) < 16
