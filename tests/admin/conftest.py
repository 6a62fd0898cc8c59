import pytest

from tests.admin.console import console


@pytest.fixture
async def chat(tmp_path):
    async with console(tmp_path, channels=("general", "board")) as opened:
        yield opened
