"""The datasets that `replay` and `discover` take: two public benchmarks, or a labelled file."""

from pathlib import Path

from langlane.datasets.benchmark import open_benchmark
from langlane.datasets.dataset import Dataset
from langlane.datasets.labelled_file import open_labelled_file
from langlane.datasets.massive import MASSIVE
from langlane.datasets.request import DatasetRequest
from langlane.datasets.sib200 import SIB200
from langlane.errors import InputError

__all__ = ["DatasetRequest", "open_dataset"]

_BENCHMARKS = {benchmark.name: benchmark for benchmark in (SIB200, MASSIVE)}


def open_dataset(request: DatasetRequest, cache_dir: Path) -> Dataset:
    name = request.source.strip().lower().replace("-", "").replace("_", "")
    if benchmark := _BENCHMARKS.get(name):
        return open_benchmark(benchmark, request, cache_dir)
    if request.data is not None:
        raise InputError(
            f"--data goes with {' or '.join(_BENCHMARKS)}, not with {request.source!r}. "
            "Name one of those, or leave --data out."
        )
    return open_labelled_file(request, cache_dir)
