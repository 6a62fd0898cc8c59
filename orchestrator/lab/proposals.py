"""Changes that can be tried on past traffic. Each gives the changed config, and how to edit the file."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, StringConstraints

from bots.travel import BOTS
from orchestrator.config.config import Config
from orchestrator.config.loading import build_config
from orchestrator.config.settings import BotSettings, ConfigFile
from orchestrator.predict.encoder import MAX_CHARACTERS
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.turns.addressing import normal
from orchestrator.turns.scripts import composed

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS)]


class Edit(NamedTuple):
    how: str
    toml: str


class NewThreshold(Section):
    kind: Literal["threshold"]
    bot: str = ""
    """Empty for `min_confidence`."""
    value: float = Field(gt=0, le=1)

    def applied(self, config: Config) -> Config:
        if self.bot:
            return config.with_profile(_known(self.bot, config), threshold=self.value)
        return replace(config, predictor=config.predictor.model_copy(update={"min_confidence": self.value}))

    def edits(self, config: Config) -> list[Edit]:
        if self.bot:
            return [*_unbundled(config), _setting(_table(self.bot), "threshold", str(self.value))]
        return [_setting("[predictor]", "min_confidence", str(self.value))]


class NewExample(Section):
    kind: Literal["example", "counter-example"]
    bot: str
    text: _Words

    def applied(self, config: Config) -> Config:
        return config.with_example(
            _known(self.bot, config), composed(self.text), counter=self.kind != "example"
        )

    def edits(self, config: Config) -> list[Edit]:
        """The list is whole, since one in the file takes the place of the bot's own."""
        key = "examples" if self.kind == "example" else "counter_examples"
        texts = getattr(self.applied(config).members[self.bot].profile, key)
        return [*_unbundled(config), _setting(_table(self.bot), key, _list(texts))]


class NewBot(Section):
    kind: Literal["bot"]
    key: _Words
    description: _Words
    examples: list[_Words] = Field(max_length=100)

    def applied(self, config: Config) -> Config:
        if normal(self.key) in config.keys_by_name:
            raise OperatorError(f"A bot already goes by {self.key}. Choose another key.")
        table = BotSettings(description=self.description, examples=tuple(self.examples))
        alone = build_config(ConfigFile(bots={self.key: table}))
        return replace(config, members=config.members | alone.members)

    def edits(self, config: Config) -> list[Edit]:
        table = f"{_table(self.key)}\ndescription = {_quoted(self.description)}\n"
        how = "Add this table at the end, and give it a kind, with a url or a path."
        return [*_unbundled(config), Edit(how, f"{table}examples = {_list(self.examples)}")]


Proposal = Annotated[NewThreshold | NewExample | NewBot, Field(discriminator="kind")]


def _known(bot: str, config: Config) -> str:
    if bot not in config.members:
        raise OperatorError("There is no such bot.")
    return bot


def _setting(table: str, key: str, value: str) -> Edit:
    how = f"Put this under {table}, in place of any {key} there. Add that heading only if the file lacks it."
    return Edit(how, f"{key} = {value}")


def _unbundled(config: Config) -> list[Edit]:
    """The bundled bots run only while the file has no table for any bot."""
    kinds = {key: type(member.code) for key, member in config.members.items() if not member.settings.kind}
    if tuple(kinds.values()) != BOTS:
        return []
    tables = (
        f'{_table(key)}\nkind = "python"\npath = "{kind.__module__}:{kind.__name__}"'
        for key, kind in kinds.items()
    )
    how = "The bundled bots stop running once the file names a bot. To keep them, add these at the end."
    return [Edit(how, "\n\n".join(tables)), _setting("[hub]", "fallback", _quoted(config.hub.fallback or ""))]


def _table(bot: str) -> str:
    return f"[bots.{bot if re.fullmatch(r'[A-Za-z0-9_-]+', bot) else _quoted(bot)}]"


def _list(texts: Sequence[str]) -> str:
    return "[\n" + "".join(f"  {_quoted(each)},\n" for each in texts) + "]"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
