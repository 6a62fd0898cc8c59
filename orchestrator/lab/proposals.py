"""Changes that can be tried on past traffic. Each gives the changed config, and its TOML."""

import json
import re
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from orchestrator.config.config import Config
from orchestrator.config.loading import build_config
from orchestrator.config.settings import BotSettings, ConfigFile
from orchestrator.predict.encoder import MAX_CHARACTERS
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.turns.addressing import normal
from orchestrator.turns.scripts import composed

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS)]


class NewThreshold(Section):
    kind: Literal["threshold"]
    bot: str = ""
    """Empty for `min_confidence`."""
    value: float = Field(gt=0, le=1)

    def applied(self, config: Config) -> Config:
        if self.bot:
            return config.with_profile(_known(self.bot, config), threshold=self.value)
        return replace(config, predictor=config.predictor.model_copy(update={"min_confidence": self.value}))

    def toml(self) -> str:
        if self.bot:
            return f"{_table(self.bot)}\nthreshold = {self.value}"
        return f"[predictor]\nmin_confidence = {self.value}"


class NewExample(Section):
    kind: Literal["example", "counter-example"]
    bot: str
    text: _Words

    def applied(self, config: Config) -> Config:
        return config.with_example(
            _known(self.bot, config), composed(self.text), counter=self.kind != "example"
        )

    def toml(self) -> str:
        key = "examples" if self.kind == "example" else "counter_examples"
        return f"{_table(self.bot)}\n{key} = [\n  # those that it has, and:\n  {_quoted(self.text)},\n]"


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

    def toml(self) -> str:
        examples = "".join(f"  {_quoted(each)},\n" for each in self.examples)
        return (
            f"{_table(self.key)}\ndescription = {_quoted(self.description)}\nexamples = [\n{examples}]\n"
            "# and its kind, with a url or a path"
        )


Proposal = Annotated[NewThreshold | NewExample | NewBot, Field(discriminator="kind")]


def _known(bot: str, config: Config) -> str:
    if bot not in config.members:
        raise OperatorError("There is no such bot.")
    return bot


def _table(bot: str) -> str:
    return f"[bots.{bot if re.fullmatch(r'[A-Za-z0-9_-]+', bot) else _quoted(bot)}]"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
