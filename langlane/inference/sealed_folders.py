"""Cache folders that are checked against their checksums before each use, and made again."""

import shutil
import threading
import uuid
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

_CHUNK_BYTES = 1 << 18
_DISK_BLOCK_BYTES = 4096
_CHECKSUMS = TypeAdapter(dict[str, int])


class Condition(StrEnum):
    WHOLE = "whole"
    ABSENT = "absent"
    # There are no checksums to compare with, and no damage shows without them.
    UNVERIFIED = "unverified"
    DAMAGED = "damaged"


@dataclass(frozen=True)
class Inspection:
    condition: Condition
    cause: str = ""
    # A model folder of the user's own is not for langlane to replace.
    is_replaceable: bool = True


def inspect_folder(folder: Path) -> Inspection:
    """Reads every byte: a failing disk changes neither a file's size nor its times."""
    try:
        if not folder.is_dir():
            return Inspection(Condition.ABSENT)
        if not _seal_of(folder).exists():
            return _inspect_unsealed(folder)
        sealed = _CHECKSUMS.validate_json(_seal_of(folder).read_bytes())
        found = _checksums(folder, list(sealed))
    except FileNotFoundError as error:
        return Inspection(Condition.DAMAGED, f"{error.filename} is missing")
    except OSError as error:
        return Inspection(Condition.DAMAGED, f"{error.filename or folder} cannot be read")
    except ValueError:
        return Inspection(Condition.DAMAGED, f"{_seal_of(folder)} is damaged")
    for name, checksum in sealed.items():
        if found[name] != checksum:
            return Inspection(Condition.DAMAGED, f"{folder / name} is damaged")
    return Inspection(Condition.WHOLE)


def rebuild(folder: Path, build: Callable[[Path, Inspection], None], patience_s: float) -> None:
    """Have `build` fill a draft that replaces the folder, unless another process did so first.

    Raises `OSError` if the cache cannot be written, or stays locked for `patience_s`.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock", timeout=patience_s):
        inspection = inspect_folder(folder)
        if inspection.condition is Condition.WHOLE:
            return
        for abandoned in folder.parent.glob(f"{folder.name}.*partial"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A name of its own, since the converter of a killed process may still be writing.
        draft = folder.with_name(f"{folder.name}.{uuid.uuid4().hex}.partial")
        draft.mkdir()
        try:
            build(draft, inspection)
            _publish(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


class Reopening[Contents]:
    """Contents that stay mapped from a folder, and are opened again once its files change.

    A write to a mapped file reaches the running process, and a rebuilt file does not.
    """

    def __init__(self, folder: Path, check_and_open: Callable[[], Contents]) -> None:
        self._folder = folder
        self._check_and_open = check_and_open
        self._lock = threading.Lock()
        self._open()

    def current(self) -> Contents:
        with self._lock:
            if self._read_stamps() != self._stamps:
                self._open()
            return self._contents

    def _open(self) -> None:
        self._contents = self._check_and_open()
        self._files = list(self._folder.glob("[!.]*"))
        self._stamps = self._read_stamps()

    def _read_stamps(self) -> list[tuple[int, int]] | None:
        with suppress(OSError):
            # Unlike the time of modification, the time of change cannot be set back.
            return [(stat.st_size, stat.st_ctime_ns) for stat in map(Path.stat, self._files)]
        return None


def _publish(draft: Path, folder: Path) -> None:
    names = sorted(file.name for file in draft.iterdir())
    seal = draft / _seal_of(folder).name
    seal.write_bytes(_CHECKSUMS.dump_json(_checksums(draft, names)))
    # The seal goes first, so that a half-replaced folder counts as damaged.
    seal.replace(_seal_of(folder))
    if not folder.is_dir():
        draft.rename(folder)
        return
    # No path is ever missing, and whoever has an old file mapped keeps it.
    for name in names:
        (draft / name).replace(folder / name)


def _inspect_unsealed(folder: Path) -> Inspection:
    """A crash or a failing disk leaves empty files and blocks of zeros. Weights have neither."""
    for file in sorted(folder.glob("[!.]*")):
        if not file.stat().st_size or bytes(_DISK_BLOCK_BYTES) in _read(file, _DISK_BLOCK_BYTES):
            return Inspection(Condition.DAMAGED, f"{file} is damaged")
    return Inspection(Condition.UNVERIFIED, f"{folder} has no checksums")


def _seal_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.crc32.json")


def _checksums(folder: Path, names: list[str]) -> dict[str, int]:
    with ThreadPoolExecutor(2, thread_name_prefix="checksum") as threads:
        checksums = threads.map(_crc32, [folder / name for name in names])
        return dict(zip(names, checksums, strict=True))


def _crc32(file: Path) -> int:
    checksum = 0
    for chunk in _read(file, _CHUNK_BYTES):
        checksum = zlib.crc32(chunk, checksum)
    return checksum


def _read(file: Path, chunk_bytes: int) -> Iterator[bytes]:
    with file.open("rb", buffering=_CHUNK_BYTES) as content:
        yield from iter(partial(content.read, chunk_bytes), b"")
