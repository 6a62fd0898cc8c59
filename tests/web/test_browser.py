import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.harness import rows, until
from tests.office import helpdesk, leave
from tests.web.serving import TOKEN, office

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<img src=x onerror=alert(1)><b id=injected>vpn??</b>"
REMOTE = '[bots.wiki]\nkind = "http"\nurl = "{}"\ndescription = "Wiki."\nexamples = ["find it"]'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="these tests need chromium on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture
async def page():
    """A script error, a breach of the content policy or a request to another host fails the test."""
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        page = await browser.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
        await browser.close()
    assert not faults


async def sign_in(page, token=TOKEN):
    await page.get_by_label("Login token").fill(token)
    await page.keyboard.press("Enter")


async def visit(page, name):
    await page.get_by_role("link", name=name, exact=True).click()
    await expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()


async def test_an_operator_watches_reviews_and_searches(tmp_path, page):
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

        await visit(page, "Review")
        for text, key in (("a day off????", "2"), (MARKUP, "y")):
            await expect(page.locator(".subject .text")).to_have_text(text)
            await page.keyboard.press(key)
        await expect(page.get_by_text("Nothing to review")).to_be_visible()
        corrected = "SELECT bot FROM corrections ORDER BY at"
        assert rows(tmp_path, corrected) == [{"bot": "leave"}, {"bot": "helpdesk"}]

        await visit(page, "Search")
        await page.get_by_label("Words").fill("DAY off")
        await page.keyboard.press("Enter")
        await expect(page.locator(".text")).to_have_text(["a day off????"])
        await page.get_by_role("button", name="Correct…").click()
        await page.get_by_role("button", name="Nobody").click()
        await until(lambda: rows(tmp_path, corrected)[-1] == {"bot": None})
        await expect(page.locator(".decision")).to_contain_text("Confirmed")

        await page.set_viewport_size({"width": 375, "height": 700})
        shown = {"Charts": "Traffic per bot", "Rules": "to-colleague", "Live": "a day off????"}
        for name, text in shown.items():
            await visit(page, name)
            await expect(page.get_by_text(text)).to_be_visible()
            assert await page.locator("main").evaluate("main => main.scrollWidth <= innerWidth")

        await page.get_by_role("button", name="Sign out").click()
        await page.reload()
        await expect(page.get_by_label("Login token")).to_be_visible()


async def test_several_people_chat_in_the_playground(site, page):
    await page.goto(f"{site.url}#playground")
    await sign_in(page)
    for person, text in (("Ana", "I need a cheap hotel in the north"), ("Ben", "taxi_bot: I need a taxi")):
        await page.get_by_role("button", name=person, exact=True).click()
        await page.get_by_label("Message", exact=True).fill(text)
        await page.keyboard.press("Enter")
    await expect(page.locator("[data-role=person] b")).to_have_text(["Ana", "Ben"])
    await expect(page.locator(".verdict code")).to_have_text(["predicted", "addressed"])
    await expect(page.locator(".caution")).to_have_count(0)

    await site.post("playground", speaker="Ana", text="hotel_bot: book it for 2 people, 2 nights from friday")
    await page.get_by_role("button", name="Yes", exact=True).click()
    await expect(page.locator(".private")).to_be_visible()  # the button is not Ben's
    await page.get_by_role("button", name="Ana", exact=True).click()
    await page.get_by_role("button", name="Yes", exact=True).click()
    await expect(page.locator("[data-role=person] .text").last).to_have_text("Yes")

    await page.get_by_role("button", name="Start again").click()
    await expect(page.locator(".message")).to_have_count(0)


async def test_the_playground_says_that_remote_bots_are_called(tmp_path, page, unused_tcp_port):
    async with office(tmp_path, config=REMOTE.format(f"http://127.0.0.1:{unused_tcp_port}")) as site:
        await page.goto(f"{site.url}#playground")
        await sign_in(page)
        await expect(page.locator(".caution")).to_contain_text("really called")
