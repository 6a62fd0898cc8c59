"""Lists the files of an export, loose or zipped, and reads them within limits. Nothing is unpacked."""

import json
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, TypeAdapter, ValidationError

from orchestrator.errors import OperatorError
from orchestrator.tomlfile import describe
from orchestrator.turns.messages import well_formed

MAX_FILE_BYTES = 250_000_000
MAX_EXPORT_BYTES = 10_000_000_000
MAX_FILES = 500_000

T = TypeVar("T")

Words = Annotated[
    str, BeforeValidator(lambda value: well_formed(value) if isinstance(value, str) else _or_blank(value))
]
"""Exports have null for text that is missing, and can hold half an emoji."""


def _or_blank(value: object) -> object:
    return "" if value is None else value


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


@dataclass(frozen=True, slots=True)
class File:
    path: PurePosixPath
    """Within the export."""
    shown: str
    size: int
    content: Callable[[], bytes]

    def read(self, shape: TypeAdapter[T], expected: str) -> T:
        if self.size > MAX_FILE_BYTES:
            raise OperatorError(
                f"{self.shown} is over the limit of {MAX_FILE_BYTES:,} bytes for one file. "
                "Export it in parts, as with DiscordChatExporter's --partition."
            )
        try:
            return shape.validate_python(json.loads(self.content()))
        except ValidationError as error:
            raise OperatorError(f"{describe(self.shown, error)}\nIt should be {expected}.") from error
        except UnicodeDecodeError as error:
            raise OperatorError(f"{self.shown} is not UTF-8 text. Save it as UTF-8.") from error
        except (ValueError, RecursionError) as error:
            raise OperatorError(f"{self.shown} is not valid JSON ({error}). Export it again.") from error
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise OperatorError(
                f"{self.shown} could not be read ({error}). Download it again, or unpack it yourself."
            ) from error


def json_files(path: Path, stack: ExitStack) -> list[File]:
    """Those in a folder or a zip file, which `stack` keeps open, or else the file itself."""
    if path.is_dir():
        found = (_loose(file, path) for file in path.rglob("*") if _is_json(file.name) and file.is_file())
    elif path.suffix.lower() == ".zip":
        archive = stack.enter_context(_open_zip(path))
        found = (_zipped(archive, info) for info in archive.infolist() if _is_json(info.filename))
    else:
        return [_loose(path, path.parent)]
    files = list(islice(found, MAX_FILES + 1))
    if len(files) > MAX_FILES or sum(file.size for file in files) > MAX_EXPORT_BYTES:
        raise OperatorError(
            f"{path} is over the limit of {MAX_FILES:,} JSON files or {MAX_EXPORT_BYTES:,} bytes unpacked. "
            "Export a shorter range of dates."
        )
    return sorted(files, key=lambda file: file.path)


def _is_json(name: str) -> bool:
    """macOS adds a hidden twin of every file."""
    return name.lower().endswith(".json") and not _within(name).name.startswith(".")


def _within(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))


def _loose(file: Path, root: Path) -> File:
    return File(_within(file.relative_to(root).as_posix()), str(file), file.stat().st_size, file.read_bytes)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")  # Slack does not flag its names as UTF-8
    except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError) as error:
        raise OperatorError(
            f"{path} could not be read as a zip file ({error}). Download it again, or unpack it yourself."
        ) from error


def _zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> File:
    shown = f"{info.filename} in {archive.filename}"
    return File(_within(info.filename), shown, info.file_size, partial(_unzip, archive, info))


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    # Other methods inflate without bound before the stated size is applied.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("its compression is not Deflate")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)
