"""Reads one line of JSON Lines into a model."""

import json

from pydantic import BeforeValidator, ValidationError

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.text import well_formed
from orchestrator.runtime.toml_files import Model, describe

WELL_FORMED = BeforeValidator(lambda value: well_formed(value) if isinstance(value, str) else value)
"""For a field whose text may be stored."""


def parse_line(model: type[Model], line: str, source: str, shape: str) -> Model:
    """`shape` tells what a line should look like. pydantic's own parser would refuse half an emoji."""
    try:
        return model.model_validate(json.loads(line))
    except ValidationError as error:
        cause = describe(source, error)
    except json.JSONDecodeError as error:
        cause = f"{source}: Invalid JSON: {error.msg} at column {error.pos + 1}"
    except (ValueError, RecursionError):
        cause = f"{source}: Invalid JSON: too deep a nesting or too long a number"
    raise OperatorError(f"{cause}. {shape}")
