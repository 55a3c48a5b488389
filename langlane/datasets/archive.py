"""Downloads a benchmark's archive once, and unpacks the files that a run needs."""

import hashlib
import shutil
import tarfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import IO
from urllib.request import urlopen

from filelock import FileLock

from langlane.errors import InputError, first_line

TIMEOUT_S = 60
_BLOCK_BYTES = 1 << 16


@dataclass
class Archive:
    """A gzipped tar with one folder at its top."""

    base_url: str
    # Names the version, so that a new one never meets an old one's files in the cache.
    name: str
    sha256: str | None = None

    @property
    def url(self) -> str:
        return f"{self.base_url}/{self.name}"


class DownloadedArchive:
    """The files under `data_folder` of an archive. Many processes may ask at the same time."""

    def __init__(self, archive: Archive, data_folder: str, home: Path) -> None:
        self._archive = archive
        self._prefix = f"{data_folder}/"
        self._home = home / archive.name.removesuffix(".tar.gz")
        self._tar = self._home / "archive.tar.gz"

    def files(self) -> list[str]:
        # Kept beside the archive, because listing it means decompressing all of it.
        index = self._home / "files.txt"
        if not index.is_file():
            with self._working():
                names = [name for name, _ in self._members()]
                with _whole_or_not_at_all(index) as file:
                    file.write("\n".join(names).encode())
        return index.read_text(encoding="utf-8").splitlines()

    def unpack(self, files: Collection[str]) -> Path:
        """The folder that holds `files`."""
        folder = self._home / "data"
        if missing := {name for name in files if not (folder / name).is_file()}:
            with self._working():
                for name, content in self._members():
                    if name in missing:
                        with _whole_or_not_at_all(folder / name) as file:
                            shutil.copyfileobj(content, file)
        return folder

    def _members(self) -> Iterator[tuple[str, IO[bytes]]]:
        """Plain files only, and none whose path leads out of the data folder."""
        with tarfile.open(self._tar, "r:gz") as tar:
            for member in tar:
                path = member.name.removeprefix("./").partition("/")[2]
                name = path.removeprefix(self._prefix)
                is_inside = name != path and not {"", ".."}.intersection(name.split("/"))
                if is_inside and member.isfile() and (content := tar.extractfile(member)):
                    yield name, content

    @contextmanager
    def _working(self) -> Iterator[None]:
        try:
            self._home.mkdir(parents=True, exist_ok=True)
            with FileLock(self._home / "lock"):
                if not self._tar.is_file():
                    _download(self._archive, self._tar)
                try:
                    yield
                except tarfile.TarError, EOFError, zlib.error:
                    self._tar.unlink()
                    raise
        except (OSError, HTTPException, tarfile.TarError, EOFError, zlib.error) as error:
            raise InputError(
                f"Cannot get {self._archive.url}: {first_line(error)}. "
                "Try again, or unpack it yourself and name its folder with --data."
            ) from error


def _download(archive: Archive, target: Path) -> None:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    digest = hashlib.sha256()
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with (
        urlopen(archive.url, timeout=TIMEOUT_S) as response,
        _whole_or_not_at_all(target) as file,
        Progress(*columns, console=Console(stderr=True)) as progress,
    ):
        task = progress.add_task(f"Downloading {archive.name}", total=response.length)
        while block := response.read(_BLOCK_BYTES):
            file.write(block)
            digest.update(block)
            progress.advance(task, len(block))
        if response.length:
            raise HTTPException("the download broke off")
        if archive.sha256 not in (None, digest.hexdigest()):
            raise HTTPException("its checksum is not the published archive's")


@contextmanager
def _whole_or_not_at_all(path: Path) -> Iterator[IO[bytes]]:
    partial = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
