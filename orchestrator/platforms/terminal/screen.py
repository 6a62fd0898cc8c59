"""The interactive chat: line editing, a colour per bot, and several people at one keyboard."""

import asyncio
import contextlib
import re
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from itertools import cycle

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import Completer, NestedCompleter
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from bots import Attachment
from orchestrator.admin import Admin
from orchestrator.hub.delivery import HUB_NAME
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post
from orchestrator.platforms.terminal.channel import NotSent, Terminal, piped_lines
from orchestrator.runtime.errors import OperatorError

_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red", "dark_orange", "medium_purple", "turquoise2")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_EMPHASIS = re.compile(r"\*\*([^*\n]+)\*\*|(?<!`)`([^`\n]+)`")
_HELP = """`/as NAME`: speak as someone else (`/as NAME TEXT` for one message)
`/attach PATH`: send a file with your next message, or alone with `/send`
`approve`, `deny`: answer a request for approval, as someone other than who asked
Ctrl-C: stop the answer that is on its way
`/why`: show or hide why each turn went as it did
`/floor help`: the hub's commands
`/quit`: leave, as does Ctrl-D"""


class Screen:
    def __init__(self, hub: Hub, speaker: str, *, why: bool) -> None:
        self._profiles = hub.config.profiles
        self._colours = dict(zip((bot.key for bot in self._profiles), cycle(_COLOURS)))
        self._console = Console(highlight=False)
        self._speaker = speaker
        self._why = why
        self._attached: list[Attachment] = []
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        self._terminal = Terminal(hub, self._show, self._show_draft if self._console.is_terminal else None)

    async def run(self) -> None:
        names = Text(", ").join(Text(bot.name, self._colours[bot.key]) for bot in self._profiles)
        self._console.print(Text.assemble((HUB_NAME, "bold"), " is here with ", names, "."))
        self._console.print(
            "Just type: the right bot answers, or none does. /help lists the commands.", style="dim"
        )
        async for line in self._typed_lines() if sys.stdin.isatty() else piped_lines():
            word, _, rest = line.strip().partition(" ")
            match word.lower():
                case "/quit" | "/exit":
                    return
                case "/help":
                    self._console.print(_styled(_HELP))
                case "/why":
                    self._why = not self._why
                    self._note(f"Reasons are {'shown' if self._why else 'hidden'}.")
                case "/attach":
                    self._attach(rest.strip().strip("'\""))
                case "/send":
                    await self._say(self._speaker, rest)
                case "/as":
                    await self._speak_as(*rest.strip().partition(" ")[::2])
                case _:
                    await self._say(self._speaker, line)

    def _attach(self, path: str) -> None:
        try:
            self._attached.append(file := self._terminal.files.attach(path))
            self._note(f"{file.name} goes with your next message.")
        except OperatorError as error:
            self._note(str(error) if path else "Give a path, as in /attach error.log.")

    async def _speak_as(self, name: str, text: str) -> None:
        if text:
            await self._say(name, text)
        elif name:
            self._speaker = name
        else:
            self._note("Give a name, as in /as bob.")

    async def _say(self, speaker: str, text: str) -> None:
        if not sys.stdin.isatty():
            self._console.print(Text(_plain(f"{speaker}> {text}")))
        try:
            files = [] if text.lower().startswith("/floor") else self._attached
            with self._waiting(speaker):
                reason = await self._terminal.say(speaker, text, tuple(files))
            files.clear()
        except NotSent as error:
            self._note(str(error))
        else:
            if self._why:
                self._note(f"why: {reason}")

    @contextlib.contextmanager
    def _waiting(self, speaker: str) -> Iterator[None]:
        """Drafts show meanwhile, and the first Ctrl-C stops the turn."""
        if not (sys.stdin.isatty() and self._console.is_terminal):
            yield
            return
        loop = asyncio.get_running_loop()

        def stop(*_: object) -> None:
            signal.signal(signal.SIGINT, before)
            asyncio.run_coroutine_threadsafe(self._terminal.stop(speaker), loop)

        before = signal.signal(signal.SIGINT, stop)
        try:
            self._live.update("")
            with self._live:
                yield
        finally:
            signal.signal(signal.SIGINT, before)

    async def _typed_lines(self) -> AsyncIterator[str]:
        session: PromptSession[str] = PromptSession(completer=self._completer(), complete_while_typing=False)
        while True:
            try:
                with patch_stdout(raw=True):  # a late follow-up appears above the prompt
                    line = await session.prompt_async([("bold", f"{self._speaker}> ")])
            except (EOFError, KeyboardInterrupt):
                return
            if line.strip():
                yield line

    def _completer(self) -> Completer:
        bots = {bot.key for bot in self._profiles}
        commands: dict[str, set[str] | None] = dict.fromkeys(spec.name for spec in Admin.specs)
        for spec in Admin.specs:
            for first in spec.parameters[:1]:
                commands[spec.name] = bots if first.kind == "bot" else set(first.choices)
        words = dict.fromkeys(
            ["/as", "/attach", "/send", "/why", "/help", "/quit", *(f"@{bot}" for bot in bots)]
        )
        return NestedCompleter.from_nested_dict({**words, "/floor": commands})

    def _show(self, post: Post) -> None:
        self._console.print(self._row(post))

    def _show_draft(self, post: Post | None) -> None:
        self._live.update(self._row(post) if post else "", refresh=self._live.is_started)

    def _row(self, post: Post) -> Table:
        style = f"bold {self._colours.get(post.bot.key, '')}" if post.bot else "bold dim"
        label = Text(post.bot.name if post.bot else HUB_NAME, style)
        if post.to:
            label.append(_plain(f" → {post.to.name}"), "not bold dim")
        private = f"only for {post.asker.name}" if post.content.private and post.asker else None
        pings = f"pings {', '.join(post.notify)}" if post.notify else None
        if marks := ", ".join(filter(None, [post.level, "late" if post.late else None, private, pings])):
            label.append(_plain(f" ({marks})"), "not bold dim")
        row = Table.grid(padding=(0, 1))
        row.add_column(no_wrap=True)
        row.add_column(overflow="fold")
        saved = [f"{file.name}, saved as {file.path}" for file in post.content.attachments]
        notes = [Text(_plain(note), "dim italic") for note in (*saved, post.content.progress) if note]
        row.add_row(label + ":", Text("\n").join([*[_styled(post.text)] * bool(post.text), *notes]))
        return row

    def _note(self, text: str) -> None:
        self._console.print(Text(_plain(f"  {text}"), "dim italic"))


def _plain(text: str) -> str:
    """A message must not be able to move the cursor or retitle the window."""
    return _CONTROL_CHARACTERS.sub("", text)


def _styled(markdown: str) -> Text:
    pieces = _EMPHASIS.split(_plain(markdown))
    return Text.assemble(
        *((piece, style) for piece, style in zip(pieces, cycle(("", "bold", "cyan"))) if piece)
    )
