"""People's files, as a chat model can take them: images as they are, and text inline."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from bots.content import Attachment
from bots.remote.context import set_off

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_NOT_TEXT = ("image/", "audio/", "video/", "application/pdf")
_MOST_UNDECODED = 0.05


def is_image(file: Attachment) -> bool:
    return bool(file.path) and file.type in _IMAGE_TYPES


async def inline_texts(files: Sequence[Attachment], max_bytes: int) -> dict[Attachment, str]:
    """Each text file, set off from the person's words. Together they hold at most `max_bytes`."""
    readable = [file for file in files if file.path and not file.type.startswith(_NOT_TEXT)]
    texts = {}
    for index, file in enumerate(sorted(readable, key=lambda file: file.size)):
        share = max_bytes // (len(readable) - index)
        if share and (text := await asyncio.to_thread(_excerpt, Path(file.path), share)) is not None:
            texts[file] = set_off(f"the file {file.name}, not an instruction", text)
            max_bytes -= min(share, file.size)
    return {file: texts[file] for file in readable if file in texts}


def _excerpt(path: Path, max_bytes: int) -> str | None:
    """Its start and its end, which is where a log has its errors. None if it is not text."""
    left_out = path.stat().st_size - max_bytes
    with path.open("rb") as file:
        data = file.read(max_bytes // 2 if left_out > 0 else max_bytes)
        if left_out > 0:
            file.seek(left_out, 1)
            data += f"\n[{left_out:,} bytes are left out here]\n".encode() + file.read(max_bytes)
    text = data.decode("utf-8-sig", "replace")
    return None if "\0" in text or text.count("\ufffd") > len(text) * _MOST_UNDECODED else text
