"""One real browser for all tests. A module that uses `page` sets `pytestmark = IN_A_BROWSER`."""

import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.web.serving import TOKEN

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
IN_A_BROWSER = [
    pytest.mark.skipif(not CHROMIUM, reason="these tests need chromium on PATH"),
    pytest.mark.asyncio(loop_scope="session"),
]

expect.set_options(timeout=30_000)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        yield launched
        await launched.close()


@pytest_asyncio.fixture(loop_scope="session")
async def page(browser):
    """A script error, a breach of the content policy or a request to another host fails the test."""
    faults, page = [], await browser.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda sent: "http://127.0.0.1:" in sent.url[:22] or faults.append(sent.url))
    yield page
    await page.close()
    assert not faults


async def sign_in(page, token=TOKEN):
    await page.get_by_label("Login token").fill(token)
    await page.keyboard.press("Enter")


async def visit(page, name):
    await page.get_by_role("link", name=name, exact=True).click()
    await expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
