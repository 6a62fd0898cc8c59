import pytest_asyncio
from playwright.async_api import expect

from orchestrator.app import open_hub
from orchestrator.web.source import Source
from tests.harness import GENERAL, channel_with, rows
from tests.office import helpdesk, leave
from tests.web.browsing import IN_A_BROWSER, sign_in, visit
from tests.web.serving import office, served
from tests.web.test_browser import MARKUP

BADGE = "<b>my door badge</b> stopped working"

pytestmark = IN_A_BROWSER


@pytest_asyncio.fixture(loop_scope="session")
async def site(tmp_path):
    """On the browser's event loop."""
    async with office(tmp_path) as site:
        yield site


async def test_review_takes_one_answer_for_each_message_shown(site, page, tmp_path):
    for person, text in (("ana", "a day off????"), ("ben", MARKUP)):
        await site.channel.say(person, text)
    await page.goto(f"{site.url}#review?draw=doubt")
    await sign_in(page)
    ready = page.locator(".answers .primary:not([aria-disabled])")

    await page.get_by_role("button", name="2 leave").dblclick()
    await page.keyboard.press("1")
    await expect(page.locator(".subject .text")).to_have_text(MARKUP)
    await expect(ready).to_be_visible()
    assert rows(tmp_path, "SELECT bot FROM corrections") == [{"bot": "leave"}]

    await page.get_by_role("button", name="Later").click()
    await page.get_by_role("button", name="Back to those left for later").click()
    await expect(ready).to_be_visible()
    await page.keyboard.press("0")
    await expect(page.get_by_text("You judged 2 decisions and corrected 2.")).to_be_visible()
    await expect(page.locator(".queue button")).to_have_count(2)
    await page.get_by_role("button", name="Undo").click()
    await expect(page.locator(".subject .text")).to_have_text(MARKUP)
    assert len(rows(tmp_path, "SELECT * FROM reviews")) == 1

    await visit(page, "Roster")
    await page.get_by_role("link", name="Lessons").click()
    await page.get_by_role("button", name="Remove").click()
    await expect(page.get_by_text("Removed.")).to_be_visible()
    assert rows(tmp_path, "SELECT * FROM corrections") == []

    await page.goto(f"{site.url}#progress?view=traffic")
    await page.get_by_role("slider", name="Silences").press("ArrowLeft")
    await expect(page.locator(".readout").nth(1)).to_contain_text("none")
    await page.keyboard.press("End")
    await expect(page.locator(".readout").nth(1)).to_contain_text("Nobody 1")


async def test_calling_a_corrected_message_right_and_undoing_that_change_nothing(site, page, tmp_path):
    await site.channel.say("ana", "vpn")
    await site.post("corrections", message=f"test/general/{site.channel.last.id}", bot="leave")
    before = rows(tmp_path, "SELECT * FROM corrections")
    await page.goto(f"{site.url}#review")
    await sign_in(page)
    for key, kept in (("y", before), ("1", [])):
        await expect(page.locator(".answers .primary:not([aria-disabled])")).to_contain_text("as corrected")
        await page.keyboard.press(key)
        await expect(page.get_by_text("You judged 1 decision")).to_be_visible()
        assert rows(tmp_path, "SELECT * FROM corrections") == kept
        await page.get_by_role("button", name="Undo").click()
        await expect(page.get_by_text("Your answer is taken back.")).to_be_visible()
        assert rows(tmp_path, "SELECT * FROM corrections") == before


async def test_a_pause_is_no_fault_of_the_bots(site, page):
    await site.channel.say("ana", "vpn")
    await site.channel.hub.channels.change(GENERAL, paused=True)
    for text in ("vpn", "hr: a day off"):
        await site.channel.say("ben", text)
    await page.goto(f"{site.url}#roster")
    await sign_in(page)
    await expect(page.locator("tbody tr > :nth-child(2)")).to_have_text(["No failures", "Not called"])


async def test_a_trial_names_the_table_to_edit(site, page):
    await site.channel.say("ana", "vpn")
    await page.goto(f"{site.url}#try?kind=example&bot=helpdesk")
    await sign_in(page)
    await page.get_by_label("Message", exact=True).fill("the wifi is down")
    await page.get_by_role("button", name="Try it").click()
    await expect(page.get_by_text("Put this under [bots.helpdesk]")).to_be_visible()
    await expect(page.locator(".toml")).to_contain_text('"my laptop won\'t boot", "the wifi is down",')


async def test_an_example_is_tried_and_then_added(page, tmp_path):
    async with (
        channel_with(tmp_path, helpdesk(), leave()) as channel,
        served(Source(channel.hub, open_hub, live=True)) as site,
    ):
        await channel.say("ana", BADGE)
        await page.set_viewport_size({"width": 375, "height": 700})
        await page.goto(f"{site.url}#roster?message=test/general/{channel.last.id}")
        await sign_in(page)
        await page.get_by_role("combobox").select_option("leave")
        await page.get_by_role("link", name="Try it first").click()
        await page.get_by_role("button", name="Try it").click()
        await expect(page.get_by_text("1 of 1 decision would change")).to_be_visible()
        await page.get_by_role("button", name="Add as example").click()
        await expect(page.get_by_text("These words now go to leave")).to_be_visible()

        await page.goto(f"{site.url}#roster?bot=leave")
        await page.get_by_label("A message").fill(BADGE)
        await expect(page.locator(".who .chip")).to_have_text("leave")
        assert await page.locator("main").evaluate("main => main.scrollWidth <= innerWidth")
        await page.get_by_role("button", name="Remove").click()
        await expect(page.locator(".who .chip")).not_to_have_text("leave")
