"""One progress bar for a model's download, where the hub's client would draw three."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from huggingface_hub.utils.tqdm import tqdm
from rich.console import Console
from rich.progress import DownloadColumn, Progress

# The hub's name for its bar of bytes written. The others count files, and bytes on the wire.
_WRITTEN_BYTES = "huggingface_hub.snapshot_download"


@contextmanager
def download_bar(size_bytes: int) -> Iterator[type[tqdm]]:
    """Gives a `tqdm_class`. Nothing is drawn into a log, or for a download of unknown size."""
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        DownloadColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (size_bytes and console.is_terminal),
    ) as bars:
        bar = bars.add_task("Downloading", total=size_bytes)

        class Relay(tqdm):
            def __init__(self, **options: Any) -> None:
                self._is_shown = options.get("name") == _WRITTEN_BYTES
                super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                if self._is_shown:
                    bars.advance(bar, n or 0)

        yield Relay
