"""Request bodies that are huge, packed or deeply nested."""

import gzip
import io

import aiohttp
import pytest

from orchestrator.platforms.slack.transport import EVENTS_PATH
from tests.loopback.slack_server import SlackServer
from tests.slack_platform.serving import RecordingInbox, serving
from tests.web.serving import BEARER, office

PACKED = BEARER | {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    ("headers", "body"),
    [(PACKED, gzip.compress(b" " * 20_000_000)), (PACKED, b"not gzip"), (BEARER, b"[" * 100_000)],
    ids=["expands hugely", "badly packed", "deep"],
)
async def test_a_body_is_never_unpacked_and_leaves_no_traceback(tmp_path, caplog, headers, body):
    async with office(tmp_path) as site:
        response = await site.http.post("/api/playground", headers=headers, data=body)
        assert response.status == 400 and "Invalid JSON" in await response.text()
    assert "Traceback" not in caplog.text


@pytest.mark.parametrize(
    ("body", "status"), [(b" " * (4 * 2**20 + 1), 413), (b"[" * 2**21, 400)], ids=["huge", "deep"]
)
async def test_slacks_endpoint_refuses_a_huge_or_deep_body(caplog, body, status):
    async with (
        SlackServer() as slack,
        serving(RecordingInbox(), slack, "http"),
        aiohttp.ClientSession() as http,
    ):
        url = f"http://127.0.0.1:{slack.environ('http')['FLOORKEEPER_HTTP_PORT']}{EVENTS_PATH}"
        response = await http.post(url, data=io.BytesIO(body), headers={"Content-Type": "application/json"})
        assert response.status == status
    assert "Traceback" not in caplog.text
