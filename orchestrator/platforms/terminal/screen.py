"""The interactive chat: line editing, a colour per bot, and several people at one keyboard."""

import re
import sys
from collections.abc import AsyncIterator
from itertools import cycle

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import Completer, NestedCompleter
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console
from rich.table import Table
from rich.text import Text

from orchestrator.admin import Admin
from orchestrator.hub.delivery import HUB_NAME
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post
from orchestrator.platforms.terminal.channel import NotSent, Terminal, piped_lines

_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red", "dark_orange", "medium_purple", "turquoise2")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_EMPHASIS = re.compile(r"\*\*([^*\n]+)\*\*|(?<!`)`([^`\n]+)`")
_HELP = """`/as NAME`: speak as someone else (`/as NAME TEXT` for one message)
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
        self._terminal = Terminal(hub, self._show)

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
                case "/as":
                    await self._speak_as(*rest.strip().partition(" ")[::2])
                case _:
                    await self._say(self._speaker, line)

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
            reason = await self._terminal.say(speaker, text)
        except NotSent as error:
            self._note(str(error))
        else:
            if self._why:
                self._note(f"why: {reason}")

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
        words = dict.fromkeys(["/as", "/why", "/help", "/quit", *(f"@{bot}" for bot in bots)])
        return NestedCompleter.from_nested_dict({**words, "/floor": commands})

    def _show(self, post: Post) -> None:
        style = f"bold {self._colours.get(post.bot.key, '')}" if post.bot else "bold dim"
        label = Text(post.bot.name if post.bot else HUB_NAME, style)
        if post.to:
            label.append(_plain(f" → {post.to.name}"), "not bold dim")
        if marks := ", ".join(filter(None, [post.level, "late" if post.late else None])):
            label.append(_plain(f" ({marks})"), "not bold dim")
        row = Table.grid(padding=(0, 1))
        row.add_column(no_wrap=True)
        row.add_column(overflow="fold")
        row.add_row(label + ":", _styled(post.text))
        self._console.print(row)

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
