"""Lists the files of an export, loose or zipped, and reads them within limits. Nothing is unpacked."""

import io
import json
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from orchestrator.lab.importing.jsonstream import BadJson, JsonStream
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.toml_files import Model, describe

MAX_EXPORT_BYTES = 10_000_000_000
MAX_FILES = 500_000
MAX_NAME_CHARACTERS = 200
"""Ids and names are indexed, and PostgreSQL indexes no more than 2,700 bytes of a row."""

_ENCRYPTED = 0x1

Found = TypeVar("Found")

Words = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
"""Exports have null for text that is missing."""
Name = Annotated[Words, AfterValidator(lambda name: name[:MAX_NAME_CHARACTERS])]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


@dataclass(frozen=True, slots=True)
class File:
    path: PurePosixPath
    """Within the export."""
    shown: str
    size: int
    open: Callable[[], IO[bytes]]

    @contextmanager
    def stream(self) -> Iterator[JsonStream]:
        try:
            with self.open() as file:
                encoding = json.detect_encoding(file.read(4))
                file.seek(0)
                yield JsonStream(io.TextIOWrapper(file, encoding, newline=""))
        except BadJson as error:
            raise OperatorError(f"{self.shown} {error}. Export it again.") from error
        except UnicodeError as error:
            raise OperatorError(f"{self.shown} is not UTF-8 text. Save it as UTF-8.") from error
        except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise OperatorError(
                f"{self.shown} could not be read ({error}). Download it again, or unpack it yourself."
            ) from error

    def items(self, shape: type[Model], expected: str) -> Iterator[Model]:
        """Those of a file that is one list."""
        with self.stream() as stream:
            if not stream.at_list:
                raise self.not_as(expected)
            for index, item in enumerate(stream.items()):
                yield self.checked(shape, item, expected, index)

    def checked(self, shape: type[Model], value: object, expected: str, *place: str | int) -> Model:
        try:
            return shape.model_validate(value)
        except ValidationError as error:
            raise OperatorError(f"{describe(self.shown, error, place)}\nIt should be {expected}.") from error

    def not_as(self, expected: str) -> OperatorError:
        return OperatorError(f"{self.shown} is another kind of JSON. It should be {expected}.")


def json_files(path: Path, stack: ExitStack) -> list[File]:
    """Those in a folder or a zip file, which `stack` keeps open, or else the file itself."""
    too_large = OperatorError(
        f"{path} is over the limit of {MAX_FILES:,} JSON files or {MAX_EXPORT_BYTES:,} bytes unpacked. "
        "Export a shorter range of dates."
    )

    def counted(found: Iterator[Found]) -> list[Found]:
        if len(listed := list(islice(found, MAX_FILES + 1))) > MAX_FILES:
            raise too_large
        return listed

    if path.is_dir():
        loose = counted(file for file in path.rglob("*") if _is_json(file.name) and file.is_file())
        files = [_loose(file, path) for file in loose]
    elif path.suffix.lower() == ".zip":
        archive = stack.enter_context(_open_zip(path))
        members = counted(info for info in archive.infolist() if _is_json(info.filename))
        files = [_zipped(archive, info) for info in members]
    else:
        files = [_loose(path, path.parent)]
    if sum(file.size for file in files) > MAX_EXPORT_BYTES:
        raise too_large
    return sorted(files, key=lambda file: file.path)


def _is_json(name: str) -> bool:
    """macOS adds a hidden twin of every file."""
    return name.lower().endswith(".json") and not name.replace("\\", "/").rpartition("/")[2].startswith(".")


def _within(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))


def _loose(file: Path, root: Path) -> File:
    within = _within(file.relative_to(root).as_posix())
    return File(within, _shown(str(file)), file.stat().st_size, lambda: file.open("rb"))


def _shown(name: str) -> str:
    """A name that someone else chose must not be able to steer a terminal."""
    return name if name.isprintable() else repr(name)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")  # Slack does not flag its names as UTF-8
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise OperatorError(
            f"{path} could not be read as a zip file ({error}). Download it again, or unpack it yourself."
        ) from error


def _zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> File:
    shown = f"{_shown(info.filename)} in {archive.filename}"
    return File(_within(info.filename), shown, info.file_size, partial(_unzip, archive, info))


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & _ENCRYPTED:
        raise zipfile.BadZipFile("it is encrypted")
    # Other methods inflate without bound before the stated size is applied.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("its compression is not Deflate")
    return archive.open(info)
