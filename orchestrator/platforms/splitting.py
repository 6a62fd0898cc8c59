"""Cuts a long reply into messages that each fit a platform's limit.

The text is read as prose and fenced code. Each block is cut into pieces that fit and stand alone, and
the pieces are then packed, so a code block that fits in one message is never cut.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from semantic_text_splitter import MarkdownSplitter, TextSplitter

Size = Callable[[str], int]

# Unlike CommonMark, chat clients let a fence open after words and close at the end of a line of code.
_OPENING = re.compile(r"[ \t]*(?P<ticks>`{3,})[^`]*|[ \t]*(?P<tildes>~{3,})[^~]*|[^`]*(?P<late>`{3,})\w*\s*")
_WITHIN_A_LINE = re.compile(r"(?<!`)(`{3,}+)(?:(?!```).)++\1(?!`)")
_LANGUAGE = re.compile(r"[ \t]*+[\w+#.-]{0,30}[ \t\r]*\n")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, slots=True)
class _Code:
    source: str
    fence: str
    mid_line: bool


def utf16_length(text: str) -> int:
    """The stricter of the two ways to read a platform's "characters"."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def split_markdown(text: str, limit: int, size: Size = len) -> list[str]:
    """Parts with `size(part) <= limit`, none blank. Only white space at the cuts is dropped.

    A code block that is cut is closed, and reopened with its language in the next part.
    """
    if size(text) <= limit:
        return [text] if text.strip() else []
    parts = [""]
    for block in _blocks(text):
        for piece in _pieces(block, limit, size):
            if size(parts[-1] + piece) <= limit:
                parts[-1] += piece
            else:
                parts.append(piece)
    return [part.lstrip("\r\n").rstrip() for part in parts if part.strip()]


def outside_code(text: str, change: Callable[[str], str]) -> str:
    """Changes each stretch of text between code blocks. Code that stays within a line is no block."""
    done: list[str] = []
    prose: list[str] = []
    for block in _blocks(text):
        source = block if isinstance(block, str) else block.source
        if isinstance(block, _Code) and "\n" in source:
            done += change("".join(prose)), source
            prose = []
        else:
            prose.append(source)
    return "".join(done) + change("".join(prose))


def _blocks(text: str) -> Iterator[str | _Code]:
    lines = (match[0] for match in _LINE.finditer(text))
    prose: list[str] = []
    for line in lines:
        opening = _OPENING.fullmatch(line)
        if opening is None or opening.lastgroup is None:
            prose.append(line)
            continue
        fence, start = opening[opening.lastgroup], opening.start(opening.lastgroup)
        yield from _prose("".join(prose) + line[:start])
        prose = []
        code = [line[start:]]
        for inside in lines:
            code.append(inside)
            if inside.rstrip().endswith(fence):
                break
        yield _Code("".join(code), fence, opening.lastgroup == "late")
    yield from _prose("".join(prose))


def _prose(text: str) -> Iterator[str | _Code]:
    start = 0
    for code in _WITHIN_A_LINE.finditer(text):
        yield text[start : code.start()]
        yield _Code(code[0], code[1], mid_line=True)
        start = code.end()
    yield text[start:]


def _pieces(block: str | _Code, limit: int, size: Size) -> Iterator[str]:
    if isinstance(block, str):
        yield from _chunks(MarkdownSplitter, block, limit, size)
    elif size(block.source) <= limit:
        yield block.source
    else:
        yield from _fenced_pieces(block, limit, size)


def _fenced_pieces(code: _Code, limit: int, size: Size) -> Iterator[str]:
    body = code.source.removeprefix(code.fence)
    language = _LANGUAGE.match(body)  # anything else on the opening line is code, and is not repeated
    opening = "\n" * code.mid_line + code.fence + (language[0] if language else "\n")
    closing = f"\n{code.fence}\n"
    room = limit - size(opening + closing)
    body = body[language.end() if language else 0 :].rstrip()
    if body.endswith(code.fence):
        body = body.rstrip(code.fence[0])
    if room < limit // 2 or not body.strip():  # Repeating the fence would crowd out the code.
        yield from _chunks(TextSplitter, code.source, limit, size)
        return
    for chunk in _chunks(TextSplitter, body, room, size):
        if chunk.strip():
            yield opening + chunk.strip("\r\n") + closing


def _chunks(kind: type[MarkdownSplitter | TextSplitter], text: str, limit: int, size: Size) -> Iterator[str]:
    """The library takes quadratic time over one long run of text, so it sees a window at a time."""
    splitter = kind.from_callback(size, limit, trim=False)
    start = 0
    while start < len(text):
        window = text[start : start + 8 * limit]
        chunks = splitter.chunks(window)
        if start + len(window) < len(text) and len(chunks) > 1:
            chunks.pop()  # It ends where the window does, which may be in the middle of a word.
        yield from chunks
        start += sum(map(len, chunks)) or len(window)
