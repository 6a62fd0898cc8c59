"""Files to a bot and from one."""

import time

import pytest

from bots import File
from bots.content import Content
from orchestrator.hub.ports import Post
from orchestrator.turns.messages import Place
from tests.harness import rows
from tests.loopback.slack_api import SCOPES
from tests.loopback.slack_server import CHANNEL, TEAM, SlackServer, until
from tests.office import helpdesk

LOG = bytes(range(256)) * 4000


def reader():
    async def handle(turn):
        bot.read += [(f.name, f.type, f.size, f.path and await f.read()) for f in turn.attachments]
        return "Which log?"

    return (bot := helpdesk(handle, read=[]))


def sender(*files, **options):
    return helpdesk(lambda turn: turn.say("", files=files, **options))


def without(slack, scope):
    slack.scopes = [each for each in SCOPES if each != scope]


@pytest.mark.parametrize("stub", [False, True])
async def test_a_file_with_no_words_reaches_the_bot_that_waits(slack, start, ana, stub):
    async with start(bot := reader()) as workspace:
        await workspace.say(ana, "helpdesk: vpn keeps dropping")
        await workspace.say(ana, "", subtype="file_share", files=[slack.file("vpn.log", LOG, stub=stub)])
    assert bot.read == [("vpn.log", "text/plain", len(LOG), LOG)]


async def test_a_stub_that_could_not_be_described_at_first_is_still_fetched(slack, start, ana):
    slack.fail("files.info", retry_after=1)
    async with start(bot := reader()) as workspace:
        await workspace.say(ana, "helpdesk: see", files=[slack.file("vpn.log", LOG, stub=True)])
    assert bot.read[0][-1] == LOG


async def test_a_remote_file_is_never_asked_for(slack, start, ana):
    async with SlackServer() as elsewhere, start(bot := reader()) as workspace:
        files = [
            host.file("doc", LOG) | {"mode": "external", "is_external": True} for host in (elsewhere, slack)
        ]
        notice, _ = await workspace.say(ana, "helpdesk: see", files=files)
    assert "outside this chat" in notice.text and not any(path for *_, path in bot.read)
    assert not slack.fetches and not elsewhere.fetches


@pytest.mark.parametrize(("known", "cause"), [(True, "files:read"), (False, "sign in")])
async def test_a_page_to_sign_in_on_is_not_the_file(slack, start, ana, known, cause):
    if known:
        without(slack, "files:read")
    async with start(bot := reader()) as workspace:
        await until(lambda: slack.calls["auth.test"])
        without(slack, "files:read")
        notice, answer = await workspace.say(ana, "helpdesk: see", files=[slack.file("vpn.log", LOG)])
    assert cause in notice.text and answer.text == "Which log?"
    assert bot.read == [("vpn.log", "text/plain", len(LOG), "")]


@pytest.mark.parametrize("fault", [None, {"accept": True}, {}], ids=["none", "taken", "lost"])
async def test_files_are_sent_once_in_the_bots_name(slack, start, tmp_path, ana, fault):
    if fault is not None:
        slack.fail("files.completeUploadExternal", status=500, **fault)
    bot = sender(File("Chart.png", LOG), File("a.csv", b"1"), File("none.txt", b""))
    async with start(bot, config=f"[channels.{CHANNEL}]\nthreads = true") as workspace:
        question = await slack.say(ana, "helpdesk: chart")
        await workspace.soon(lambda: slack.posts)
    [post] = slack.posts
    assert [(file.name, file.content) for file in slack.files] == [("Chart.png", LOG), ("a.csv", b"1")]
    assert (post.username, post.thread) == ("Help Desk", question) and "`none.txt` is not" in post.text
    assert rows(tmp_path, "select id from messages where role = 'bot'") == [{"id": post.ts}]


async def test_an_upload_is_found_again(slack, inbox, tmp_path):
    platform = await until(lambda: inbox.platform)
    one, other = (
        Post(name, Place("slack", TEAM, CHANNEL), None, Content(attachments=(file,)), time.time())
        for name in ("A.txt", "b.txt")
        for file in [File(name, b"1").kept_in(tmp_path)]
    )
    ts = await platform.post(one)
    assert (await platform.find(one), await platform.find(other)) == ([ts], [])


async def test_without_the_scope_the_post_says_what_is_missing(slack, start, ana):
    without(slack, "files:write")
    async with start(sender(File("a.csv", b"1"))) as workspace:
        [post] = await workspace.say(ana, "helpdesk: chart")
    assert post.text == "`a.csv` is not attached: the Slack app lacks `files:write`."


async def test_a_private_file_goes_by_direct_message(slack, start, ana):
    async with start(sender(File("payslip.pdf", b"1"), private=True)) as workspace:
        [post] = await workspace.say(ana, "helpdesk: payslip")
    assert (post.channel, post.username, slack.files[0].channel) == (f"D{ana}", "Help Desk", f"D{ana}")
    assert [(each.user, "direct message" in each.text) for each in slack.private] == [(ana, True)]


async def test_a_private_file_that_cannot_go_directly_goes_nowhere(slack, start, ana):
    without(slack, "im:write")
    async with start(sender(File("payslip.pdf", b"1"), private=True)) as workspace:
        [notice] = await workspace.say(ana, "helpdesk: payslip")
    assert "could not be delivered" in notice.text and "payslip" not in notice.text and not slack.files
