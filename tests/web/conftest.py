import pytest

from tests.web.browsing import browser, page
from tests.web.serving import office

__all__ = ["browser", "page"]


@pytest.fixture
async def site(tmp_path):
    async with office(tmp_path) as site:
        yield site
