"""Whether a model is on this machine. Nothing here asks the hub, or changes a file."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from langlane.errors import ModelUnavailableError
from langlane.inference.encoders.int8.layout import FORM
from langlane.inference.model_store import (
    conversion_folder,
    inspect_source,
    known_commit,
    snapshot_at,
)
from langlane.inference.sealed_folders import Condition, inspect_folder
from langlane.inference.translators.loading import converted_form
from langlane.policies.models import EncoderRuntime, EncoderSpec, TranslatorSpec, networks_of

Downloadable = EncoderSpec | TranslatorSpec
# Each file's name, size and time of change.
Stamp = frozenset[tuple[str, int, int]]


def stamp_of(spec: Downloadable, cache_dir: Path) -> Stamp | None:
    """Of the files that it would be loaded or converted from. None if there are none.

    No weights are read, so damage does not show. Mending it does change the stamp.
    """
    stamps = [_own_stamp(part, cache_dir) for part in _parts(spec)]
    return frozenset().union(*filter(None, stamps)) if all(stamps) else None


def loads_offline(spec: Downloadable, cache_dir: Path) -> bool:
    """Whether loading it would ask the hub for nothing. This reads every byte."""
    return all(_is_whole(part, cache_dir) for part in _parts(spec))


def _parts(spec: Downloadable) -> Sequence[Downloadable]:
    return networks_of(spec) if isinstance(spec, EncoderSpec) else [spec]


def _own_stamp(spec: Downloadable, cache_dir: Path) -> Stamp | None:
    conversion = _conversion(spec, cache_dir)
    with suppress(OSError, ModelUnavailableError):
        if conversion is not None and conversion.is_dir():
            return _stamp(conversion.iterdir())
        if files := _source_files(spec, cache_dir):
            return _stamp(files)
    return None


def _is_whole(spec: Downloadable, cache_dir: Path) -> bool:
    conversion = _conversion(spec, cache_dir)
    if conversion is not None and inspect_folder(conversion).condition is Condition.WHOLE:
        return True
    if not _source_files(spec, cache_dir):
        return False
    return inspect_source(spec, cache_dir).condition is Condition.WHOLE


def _conversion(spec: Downloadable, cache_dir: Path) -> Path | None:
    if isinstance(spec, TranslatorSpec):
        return conversion_folder(spec, converted_form(spec), cache_dir)
    if spec.runtime is EncoderRuntime.ONNX_INT8:
        return conversion_folder(spec, FORM, cache_dir)
    return None


def _source_files(spec: Downloadable, cache_dir: Path) -> list[Path]:
    if Path(spec.model).is_absolute():
        return list(Path(spec.model).glob("*"))
    if (commit := known_commit(spec, cache_dir)) is None:
        return []
    from huggingface_hub import constants

    snapshot = snapshot_at(spec.model, commit)
    weights = snapshot.weights()
    # Fetching asks the hub for the list of files, where the cache lacks that.
    asks_for_list = not (snapshot.is_listed or constants.HF_HUB_OFFLINE)
    if asks_for_list or not (weights and all(map(snapshot.has, weights))):
        return []
    names = filter(snapshot.has, snapshot.files(with_weights=True))
    return [snapshot.folder / name for name in names]


def _stamp(files: Iterable[Path]) -> Stamp:
    stats = ((file, file.stat()) for file in files)
    return frozenset((str(file), stat.st_size, stat.st_ctime_ns) for file, stat in stats)
