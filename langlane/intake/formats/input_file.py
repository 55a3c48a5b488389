"""A user's file, or standard input, unpacked and readable many times."""

import gzip
import io
import logging
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from langlane.decoding import find_encoding
from langlane.errors import InputError, first_line

MAX_ROW_CHARACTERS = 16_000_000
ROW_TOO_LONG = f"is longer than the limit of {MAX_ROW_CHARACTERS:,} characters"
MAX_EXPANSION = 200
STDIN = "-"

# Small files may be very repetitive, and do no harm.
_ALWAYS_UNPACKED_BYTES = 20_000_000
_FIRST_BYTES = 8192
_HEAD_CHARACTERS = 64_000
_MAX_DOCUMENT_CHARACTERS = 2_000_000

logger = logging.getLogger(__name__)


def refuse_bomb(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(_ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes):
        raise InputError(
            f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size. "
            "If you trust it, save it as a plain CSV or JSON file."
        )


def new_spool(owner: object) -> Path:
    """A private temporary file that lasts as long as its owner."""
    with tempfile.NamedTemporaryFile(prefix="langlane-", delete=False) as file:
        path = Path(file.name)
    weakref.finalize(owner, path.unlink, missing_ok=True)
    return path


class InputFile:
    def __init__(self, path: str | Path) -> None:
        self.name = "Standard input" if str(path) == STDIN else str(path)
        self.suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
        self._has_warned = False
        try:
            self._path = self._rereadable(Path(path))
            self.size = self._path.stat().st_size
            with self._path.open("rb") as file:
                self._is_gzip = file.read(2) == b"\x1f\x8b"
            if self._is_gzip:
                self._check_gzip()
            with self.open_bytes() as file:
                self.first_bytes = file.read(_FIRST_BYTES)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self.name} is a damaged gzip file: {first_line(error)}.") from None
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from None

    def open_bytes(self) -> BinaryIO:
        return cast(BinaryIO, gzip.open(self._path)) if self._is_gzip else self._path.open("rb")

    def head(self) -> str:
        with self._open() as file:
            return file.read(_HEAD_CHARACTERS)

    def text(self) -> str:
        """All of a file that people write by hand."""
        with self._open() as file:
            text = file.read(_MAX_DOCUMENT_CHARACTERS + 1)
        if len(text) > _MAX_DOCUMENT_CHARACTERS:
            raise InputError(
                f"{self.name} is longer than the limit of {_MAX_DOCUMENT_CHARACTERS:,} characters."
            )
        return self._noting_damage(text)

    def blocks(self, characters: int) -> Iterator[str]:
        with self._open() as file:
            while block := file.read(characters):
                yield self._noting_damage(block)

    def lines(self) -> Iterator[str]:
        """A line that is too long comes cut to one character over the limit."""
        with self._open() as file:
            while line := file.readline(MAX_ROW_CHARACTERS + 1):
                yield self._noting_damage(line)
                while len(line) > MAX_ROW_CHARACTERS and not line.endswith("\n"):
                    line = file.readline(MAX_ROW_CHARACTERS + 1)

    def _open(self) -> TextIO:
        """Every kind of line end reads as a line feed."""
        return io.TextIOWrapper(self.open_bytes(), self._encoding, errors="replace")

    @cached_property
    def _encoding(self) -> str:
        with self.open_bytes() as file:
            if encoding := find_encoding(file):
                return encoding
        raise InputError(f"{self.name} is not a text file. Save it as xlsx, or as CSV in UTF-8.")

    def _noting_damage(self, text: str) -> str:
        if "\ufffd" in text and not self._has_warned:
            self._has_warned = True
            logger.warning("%s has damaged characters, which are read as U+FFFD.", self.name)
        return text

    def _check_gzip(self) -> None:
        """A bomb or a cut-off download is refused before any row is used."""
        with self._path.open("rb") as packed, gzip.open(packed) as file:
            while file.read(1 << 20):
                refuse_bomb(self.name, packed.tell(), file.tell())

    def _rereadable(self, path: Path) -> Path:
        if str(path) == STDIN:
            return self._spool(sys.stdin.buffer)
        if path.is_file():
            return path
        with path.open("rb") as pipe:
            return self._spool(pipe)

    def _spool(self, stream: BinaryIO) -> Path:
        path = new_spool(self)
        with path.open("wb") as spool:
            shutil.copyfileobj(stream, spool)
        return path
