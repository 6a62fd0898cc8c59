"""The playground's requests. The browser's tests go through its page."""

from bots.files import MAX_FILE_BYTES
from tests.harness import make_bot
from tests.office import helpdesk
from tests.store.commands import logged
from tests.web.serving import BEARER, office, with_office_bots


async def test_the_playground_is_apart_from_the_live_hub(site):
    asked, answer, *_ = await site.played("Ana", "I need a cheap hotel in the north")
    assert asked["decision"]["bot"] == answer["author_id"] == "hotel_bot"
    assert "predicted" in (await site.post("playground", speaker="Ana", text="/floor why"))["answer"]
    await site.post("playground", speaker="Ana", text="/floor correct last taxi_bot")
    assert (await site.get("playground"))["messages"][0]["correction"] == "taxi_bot"
    for command in ("/floor train", " /FLOOR  Rollback", "/floor\nreload", "/floor export"):
        assert "has these" in (await site.post("playground", 400, speaker="Ana", text=command))["error"]
    assert (
        await logged(site.channel, "SELECT * FROM messages") == [] and site.channel.hub.lessons.book.is_empty
    )
    await site.post("playground/reset")
    assert await site.texts("playground") == []


async def test_the_playground_knows_what_the_live_hub_was_taught(tmp_path):
    async def routed(**more):
        await site.post("playground/reset")
        return (await site.played("Ana", "third floor coffee maker leaks again", **more))[0]["decision"][
            "bot"
        ]

    async with office(tmp_path, make_bot("taxi_bot", "Books taxis."), helpdesk()) as site:
        await site.channel.say("ann", "the coffee machine on the third floor is leaking")
        await site.post("corrections", message=f"test/general/{site.channel.last.id}", bot="taxi_bot")
        assert await routed() == "taxi_bot" != await routed(workspace="other")


async def test_a_browser_can_name_no_file_of_the_server(tmp_path):
    async def upload(name, data):
        async with site.http.post(
            "/api/playground/file", params={"name": name}, data=data, headers=BEARER
        ) as response:
            return await response.json()

    async def too_much():
        for _ in range((MAX_FILE_BYTES >> 20) + 1):
            yield bytes(1 << 20)

    (own := tmp_path / "own.log").write_text("ERROR on the server")
    async with with_office_bots(tmp_path) as site:
        refused = await site.post("playground", 400, speaker="Ana", text="helpdesk: look", files=[str(own)])
        assert "Attach it again" in refused["error"]
        link = (await upload(str(own), b"ERROR from the browser"))["link"]
        answer = (await site.played("Ana", "helpdesk: look", files=[link]))[1]
        assert "from the browser" in answer["text"] and own.read_text() == "ERROR on the server"
        asked = {"speaker": "Ana", "post": str(own), "index": 0}
        assert await site.status("/api/playground/file", params=asked, headers=BEARER) == 400
        assert "at most 25 MB" in (await upload("big", too_much()))["error"]
