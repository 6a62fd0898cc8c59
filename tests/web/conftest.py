import pytest

from tests.web.serving import office


@pytest.fixture
async def site(tmp_path):
    async with office(tmp_path) as site:
        yield site
