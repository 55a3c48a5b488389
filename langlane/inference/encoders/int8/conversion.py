"""Finds an encoder's int8 files, and has them made on first use."""

from functools import partial
from pathlib import Path

from langlane.inference.converter_process import run_converter
from langlane.inference.encoders.int8.layout import FORM
from langlane.inference.model_store import converted
from langlane.policies.models import ModelRef

# With one thread, sums are made in one order, and so the files are the same on every run.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def int8_folder(ref: ModelRef, cache_dir: Path) -> Path:
    return converted(ref, FORM, cache_dir, partial(_run_converter, ref.model))


def _run_converter(name: str, source: Path, target: Path) -> None:
    run_converter(name, "int8", [f"{__package__}.converter", source, target], _ONE_THREAD)
