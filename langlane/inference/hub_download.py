"""Downloads a model's files behind one progress bar."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.utils.tqdm import tqdm

from langlane.bars import bar
from langlane.inference.hub_snapshot import Snapshot


class _Hidden(tqdm):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]


def download_listing(model: str, snapshot: Snapshot) -> None:
    """Only the download of a snapshot leaves the hub's list of files in the cache."""
    snapshot_download(
        model, revision=snapshot.folder.name, allow_patterns="config.json", tqdm_class=_Hidden
    )


def download_files(model: str, snapshot: Snapshot, names: Sequence[str], force: bool) -> None:
    """On the caller's thread. The hub's own threads would hold up an exit until they were done."""
    with _counting(snapshot.size_bytes(names)) as counter:
        for name in names:
            hf_hub_download(
                model, name, revision=snapshot.folder.name, force_download=force, tqdm_class=counter
            )
    # The hub's client neither resumes nor deletes what an interrupted download left.
    for partial in snapshot.repository.glob("blobs/*.incomplete"):
        if partial.with_name(partial.name.partition(".")[0]).exists():
            with suppress(OSError):
                partial.unlink()


@contextmanager
def _counting(total_bytes: int) -> Iterator[type[tqdm]]:
    done_bytes = 0.0

    class Counter(_Hidden):
        def update(self, n: float | None = 1) -> None:
            nonlocal done_bytes
            done_bytes += n or 0
            show(done_bytes / total_bytes if total_bytes else 0, f"{done_bytes / 1e6:,.0f} MB")

    with bar("Downloading") as show:
        yield Counter
