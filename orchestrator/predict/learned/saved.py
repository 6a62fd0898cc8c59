"""A saved model is a folder: `model.json`, and a file of arrays for each policy that was trained."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, ValidationError

from orchestrator.predict.learned.model import NAME, Model
from orchestrator.predict.learned.trained import TrainedPolicy
from orchestrator.predict.learned.versions import MANIFEST
from orchestrator.predict.paper import MODELS
from orchestrator.predict.policy import Policy
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.permissions import restrict
from orchestrator.runtime.temporary_files import temporary_folder
from orchestrator.turns.roster import Profile

FORMAT = 1
"""Raise it whenever cues or arrays change their meaning."""

_UNTRAINED = ("cold", "repeat-last")
_REMEDY = "Train again, or go back to the model before with `floorkeeper train --rollback`."


class Saveable(Protocol):
    def save(self, folder: Path) -> None: ...


class _Version(BaseModel):
    format: int


class _Manifest(_Version):
    bots: list[str]
    policies: list[str]


def save_model(folder: Path, parts: Mapping[str, Saveable], bots: list[str]) -> None:
    """Each file is whole in itself and appears at once, the manifest last. Other files are left alone."""
    manifest = _Manifest(format=FORMAT, bots=bots, policies=list(parts))
    with temporary_folder(folder) as draft:
        for part in parts.values():
            part.save(draft)
        files = list(draft.iterdir())
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        restrict(draft.iterdir())
        for file in (*files, draft / MANIFEST):
            file.replace(folder / file.name)


def load_policies(
    names: Sequence[str], profiles: Sequence[Profile], cold: Policy, folder: Path | None
) -> list[Policy]:
    if folder is not None:
        _check(folder, names, profiles)
    elif not set(names) <= set(_UNTRAINED):
        return [cold]
    policies: list[Policy] = []
    for name in names:
        if name == NAME:
            policies.append(TrainedPolicy(Model.load(folder or Path()), profiles, cold))
        else:
            policies.append(MODELS[name].load(folder or Path()) if name in MODELS else cold)
    return policies


def _check(folder: Path, names: Sequence[str], profiles: Sequence[Profile]) -> None:
    path = folder / MANIFEST
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (found := _Version.model_validate_json(text).format) != FORMAT:
            raise OperatorError(
                f"The model {folder} is in format {found}, and this Floorkeeper reads format {FORMAT}. "
                "Train again."
            )
        manifest = _Manifest.model_validate_json(text)
    except OSError as error:
        raise OperatorError(
            f"{folder} is not a model: {MANIFEST} could not be read ({error.strerror}). "
            "Name a folder that `floorkeeper train` wrote."
        ) from error
    except (ValidationError, UnicodeDecodeError) as error:
        raise OperatorError(f"{path} is damaged. {_REMEDY}") from error
    if not any(profile.key in manifest.bots for profile in profiles):
        raise OperatorError(
            f"The model {folder} was trained for other bots ({', '.join(manifest.bots[:5])}). "
            f"Use the config that it was trained with. Otherwise: {_REMEDY}"
        )
    for name in names:
        if name not in (*_UNTRAINED, *manifest.policies):
            raise OperatorError(f"The model {folder} has no {name} policy. Train again with this config.")
