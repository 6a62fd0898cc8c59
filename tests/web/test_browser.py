from playwright.async_api import expect

from orchestrator.app import open_hub
from orchestrator.turns.messages import Place
from orchestrator.web.server import listening
from orchestrator.web.source import Source
from tests.harness import channel_with, rows, until
from tests.office import helpdesk, leave
from tests.web.browsing import IN_A_BROWSER, sign_in, visit
from tests.web.serving import ByKeyword, environment, office, with_office_bots

MARKUP = "<img src=x onerror=alert(1)><b id=injected>vpn??</b>"
REMOTE = '[bots.wiki]\nkind = "http"\nurl = "{}"\ndescription = "Wiki."\nexamples = ["find it"]'

MARKDOWN = "**bold** [guide](https://localhost/a) [bad](javascript:alert(1)) ![pic](https://localhost/p.png)"

pytestmark = IN_A_BROWSER


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def say(page, person, text):
    await button(page, person).click()
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


async def test_an_operator_watches_and_searches(tmp_path, page):
    async with office(tmp_path, helpdesk(lambda turn: MARKUP), leave()) as site:
        await page.goto(str(site.url))
        await sign_in(page, "not the token")
        await expect(page.get_by_role("alert")).to_have_text("That is not the login token.")
        await sign_in(page)
        await expect(page.get_by_text("Nothing is logged yet")).to_be_visible()

        await site.channel.say("<i>ana</i>", MARKUP)
        await site.channel.say("ben", "a day off????")
        await expect(page.locator(".text")).to_have_text([MARKUP, MARKUP, "a day off????"])
        await expect(page.locator(".verdict > .chip")).to_have_text(["Help Desk", "Nobody"])
        await expect(page.locator("#injected, main img, .about i")).to_have_count(0)

        corrected = "SELECT bot FROM corrections ORDER BY at"

        await visit(page, "Search")
        await page.get_by_label("Words").fill("DAY off")
        await page.keyboard.press("Enter")
        await expect(page.locator(".text")).to_have_text(["a day off????"])
        await page.get_by_role("button", name="Correct…").click()
        await page.get_by_role("button", name="Nobody", exact=True).click()
        await until(lambda: rows(tmp_path, corrected) == [{"bot": None}])
        await expect(page.locator(".decision")).to_contain_text("Confirmed")

        await page.set_viewport_size({"width": 375, "height": 700})
        shown = {"Progress": "Week by week", "Rules": "to-colleague", "Live": "a day off????"}
        for name, text in shown.items():
            await visit(page, name)
            await expect(page.get_by_text(text).first).to_be_visible()
            assert await page.locator("main").evaluate("main => main.scrollWidth <= innerWidth")

        await page.get_by_role("button", name="Sign out").click()
        await page.reload()
        await expect(page.get_by_label("Login token")).to_be_visible()


async def test_a_hit_opens_with_its_answer_and_back_returns_to_it(tmp_path, page):
    async with office(tmp_path, helpdesk(lambda turn: MARKDOWN), leave()) as site:
        await site.channel.say("ana", "note: the **vpn**")
        for number in range(55):
            await site.channel.send("ben", f"note {number}")
        await site.channel.hub.settle()
        await page.goto(f"{site.url}#search?q={'+'.join('abcdefghijk')}")
        await sign_in(page)
        await expect(page.locator("main").get_by_role("alert")).to_contain_text("at most 10 words")
        await page.get_by_label("Words").fill("note")
        await page.keyboard.press("Enter")
        await button(page, "Show older").click()
        await expect(page.locator(".open")).to_have_count(56)
        await page.locator(".open").last.click()

        subject, answer = page.locator(".message[aria-current]"), page.locator("[data-role=bot]")
        await expect(subject.locator(".text")).to_have_text("note: the **vpn**")
        await expect(answer.locator("strong")).to_have_text("bold")
        await expect(answer.locator(".markdown a")).to_have_text(["guide", "[image: pic]"])
        await expect(page.locator("main img")).to_have_count(0)

        for key in ("Tab", "Tab", "Enter", "Escape"):
            await page.keyboard.press(key)
        await expect(button(subject, "Correct…")).to_be_focused()
        await expect(subject.locator(".panel")).to_be_empty()
        for key in ("Enter", "Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(subject).to_contain_text(
            "From now on messages like it in this server or workspace go to leave"
        )
        await button(subject, "Take back").click()
        await expect(subject).to_contain_text("Taken back")
        assert rows(tmp_path, "SELECT * FROM corrections") == []

        await page.go_back()
        await expect(page.locator(".open").nth(55)).to_be_focused()
        await expect(page.locator(".open").nth(55)).to_be_in_viewport()
        await page.goto(f"{site.url}#live?message=test/general/never")
        await expect(page.get_by_text("no longer in the log")).to_be_visible()


async def test_live_shows_what_an_answer_is_for_and_who_sent_it_on(tmp_path, page):
    async with office(tmp_path, config="[bots.helpdesk]\nask_first = true") as site:
        channel, hub = site.channel, site.channel.hub
        await channel.say("di", "a new badge")
        sent = channel.last
        await channel.say("ed", "my vpn is down")
        await site.post("corrections", message=f"test/general/{sent.id}", bot="leave")
        hub.inbox.send_to("leave", sent)
        await hub.settle()
        await page.goto(str(site.url))
        await sign_in(page)
        await expect(page.locator(".question")).to_have_text(["↳ ed: my vpn is down", "↳ di: a new badge"])
        await expect(page.locator("[data-apart] .text")).to_have_text("This is leave.")
        await expect(page.locator(".verdict > :is(.chip, .tag)")).to_have_text(
            ["leave", "sent on", "Nobody", "held for Help Desk"]
        )
        await expect(page.get_by_text("Corrected to leave.")).to_be_visible()
        await page.get_by_role("link", name="↳ di").click()
        await expect(page.locator(".message[aria-current] .text")).to_have_text("a new badge")

        await hub.inbox.delete(sent.place, sent.id)
        await expect(page.locator(".about b")).to_have_text(["Erased", "ed", "Floorkeeper", "Erased"])
        await expect(page.get_by_text("a new badge")).to_have_count(0)


async def test_channels_of_one_name_are_told_apart(tmp_path, page):
    places = [Place("test", "9001234567", "1"), Place("test", "9007654321", "2"), Place("test", "acme", "3")]
    async with channel_with(tmp_path, helpdesk(), predictor=ByKeyword(), channels="123") as channel:
        for place, name in zip(places, ("general", "general", "ops"), strict=True):
            channel.hub.inbox.name_channel(place, name)
            await channel.say("ana", "lunch", place=place)
        async with listening(Source(channel.hub, open_hub, live=True), environment()) as url:
            await page.goto(str(url))
            await sign_in(page)
            await expect(page.locator(".channels a").first).not_to_contain_text("workspace")
            await page.get_by_role("link", name="# general workspace …234567").click()
            await expect(page.locator(".bar h2")).to_have_text("# general workspace …234567")
            await visit(page, "Search")
            await page.get_by_label("Channel").select_option("# general (test, workspace …654321)")


async def test_live_says_that_the_server_has_stopped_and_recovers(tmp_path, page, unused_tcp_port):
    async with channel_with(tmp_path, helpdesk(), leave(), predictor=ByKeyword()) as channel:
        source, env = (
            Source(channel.hub, open_hub, live=True),
            environment(floorkeeper_web_port=unused_tcp_port),
        )
        await channel.say("ana", "before")
        async with listening(source, env) as url:
            await page.goto(str(url))
            await sign_in(page)
            await expect(page.get_by_text("Following")).to_be_visible()
        await expect(page.get_by_text("cannot be reached")).to_be_visible()
        await expect(page.get_by_text("Following")).to_be_hidden()
        await channel.say("ana", "after")
        async with listening(source, env):
            await expect(page.locator(".text")).to_have_text(["before", "after"])
            await expect(page.get_by_text("cannot be reached")).to_be_hidden()


async def test_the_playground_carries_agents(tmp_path, page, monkeypatch):
    (folder := tmp_path / "server").mkdir()
    monkeypatch.chdir(folder)
    async with with_office_bots(tmp_path) as site:
        await page.goto(f"{site.url}#playground")
        await sign_in(page)
        await say(page, "Chloe", "slow: the report")
        await expect(page.locator(".growing")).to_have_text("Thinking…")
        await expect(page.locator(".markdown strong")).to_have_text("first")
        await expect(page.get_by_text("Pinged @sre")).to_be_visible()

        await page.locator("[type=file]").set_input_files(tmp_path / "vpn.log")
        await say(page, "Ana", "helpdesk: what is wrong?")
        async with page.expect_download() as download:
            await button(page, "Download errors.txt").click()
        assert "certificate" in (await (await download.value).path()).read_text()
        assert not list(folder.iterdir())

        await say(page, "Ana", "hr: how many days?")
        await expect(page.get_by_text("25 days left")).to_be_visible()
        await say(page, "Ben", "deploy: the api")
        await expect(page.locator("[data-private] .text")).to_have_text("(A private reply.)")
        await button(page, "Approve").click()
        await expect(page.locator(".private")).to_contain_text("Someone else must approve")
        await button(page, "Stop").click()
        await expect(page.get_by_text("I've stopped slow")).to_be_visible()
        await button(page, "Ana").click()
        await button(page, "Deny").click()
        await expect(page.locator(".tag.bad")).to_have_text("denied by Ana")

        for number in range(55):
            await site.post("playground", speaker="Dee", text=f"@Ana {number}")
        await expect(page.locator("[data-role=person]")).to_have_count(59)
        await button(page, "Start again").click()
        await expect(page.locator(".message")).to_have_count(0)


async def test_the_playground_says_that_remote_bots_are_called(tmp_path, page, unused_tcp_port):
    async with office(tmp_path, config=REMOTE.format(f"http://127.0.0.1:{unused_tcp_port}")) as site:
        await page.goto(f"{site.url}#playground")
        await sign_in(page)
        await expect(page.locator(".caution")).to_contain_text("really called")
