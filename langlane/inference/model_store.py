"""Downloads a model, and converts it once however many workers ask at the same time."""

import hashlib
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from langlane.errors import ModelUnavailableError, first_line
from langlane.inference.sealed_folders import Condition, Inspection, inspect_folder, rebuild
from langlane.policies.models import ModelRef

if TYPE_CHECKING:
    from langlane.inference.hub_snapshot import Snapshot

log = logging.getLogger(__name__)

# Asking the hub on every run for a model that it refuses would make cached runs go online.
REFUSAL_MEMORY_S = 24 * 3600
_REFUSALS = (401, 403, 404)
_HUB_TIMEOUT_S = 15
# Another worker may be downloading and converting a dozen gigabytes.
_PATIENCE_S = 3 * 3600
_COMMIT = re.compile(r"[0-9a-f]{40}")


def pin(name: str, cache_dir: Path) -> ModelRef:
    """Resolve `id`, `id@revision` or a folder to an exact revision."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return ModelRef(model=str(folder.resolve()), revision=_digest(folder))
    if name.startswith((".", "/", "~")):
        raise ModelUnavailableError(f"The model folder {name} does not exist.")
    model, _, revision = name.partition("@")
    ref = ModelRef(model=model, revision=revision or "main")
    return ModelRef(model=model, revision=_commit(ref, cache_dir))


def fetch(ref: ModelRef, cache_dir: Path, with_weights: bool = True) -> Path:
    """The folder with the model's original files, each checked against the hub's checksum."""
    if Path(ref.model).is_absolute():
        return _checked_folder(ref)
    snapshot = _listed_snapshot(ref, cache_dir)
    if not snapshot.weights():
        raise ModelUnavailableError(f"The model {ref.model} has no safetensors or PyTorch weights.")
    names = snapshot.files(with_weights)
    if faults := snapshot.faults(names):
        wanted = [name for name in names if name in faults or not snapshot.has(name)]
        cause = _cause_of_damage(snapshot, faults)
        with _explained_by(cause, ref):
            _require_hub(ref, cache_dir)
            if cause:
                log.warning("Downloading %s again: %s.", ref.model, cause)
            else:
                size_mb = round(snapshot.size_bytes(wanted) / 1e6)
                log.info("Downloading %s%s", ref.model, f" ({size_mb:,} MB)" if size_mb else "")
            _download_checked(ref, cache_dir, snapshot, wanted)
    return snapshot.folder


def converted(
    ref: ModelRef, form: str, cache_dir: Path, convert: Callable[[Path, Path], None]
) -> Path:
    """The folder with the model in `form`, made by `convert(source, target)` unless it is whole."""

    def build(draft: Path, replaced: Inspection) -> None:
        source = fetch(ref, cache_dir)
        if replaced.cause:
            log.warning("Converting %s again: %s.", ref.model, replaced.cause)
        convert(source, draft)

    folder = conversion_folder(ref, form, cache_dir)
    found = inspect_folder(folder)
    if found.condition is Condition.WHOLE:
        return folder
    try:
        with _explained_by(found.cause, ref), _writing_to(cache_dir, ref):
            rebuild(folder, build, _PATIENCE_S)
    except ModelUnavailableError as error:
        if found.condition is not Condition.UNVERIFIED:
            raise
        # An offline machine may have nothing else. Left unsealed, it is tried again next time.
        log.warning("Using files that show no damage, but cannot be verified. %s", error)
    return folder


def conversion_folder(ref: ModelRef, form: str, cache_dir: Path) -> Path:
    return _home(ref, cache_dir) / form


def inspect_conversion(ref: ModelRef, form: str, cache_dir: Path) -> Inspection:
    """The state of the converted files, or of a damaged source that they are to be made from."""
    conversion = inspect_folder(conversion_folder(ref, form, cache_dir))
    if conversion.condition is not Condition.ABSENT:
        return conversion
    source = inspect_source(ref, cache_dir)
    return source if source.condition is Condition.DAMAGED else conversion


def inspect_source(ref: ModelRef, cache_dir: Path) -> Inspection:
    """The state of the model's original files. It changes nothing, and asks nobody."""
    if Path(ref.model).is_absolute():
        try:
            _checked_folder(ref)
        except ModelUnavailableError as error:
            return Inspection(Condition.DAMAGED, str(error), is_replaceable=False)
        return Inspection(Condition.WHOLE)
    commit = known_commit(ref, cache_dir)
    if commit is None:
        return Inspection(Condition.ABSENT)
    snapshot = snapshot_at(ref.model, commit)
    faults = snapshot.faults(snapshot.files(with_weights=True))
    if cause := _cause_of_damage(snapshot, faults):
        return Inspection(Condition.DAMAGED, cause)
    return Inspection(Condition.ABSENT if faults else Condition.WHOLE)


def converted_size_bytes(ref: ModelRef, cache_dir: Path) -> int:
    """The disk space of every finished conversion of the model."""
    forms = (form for form in _home(ref, cache_dir).glob("*/") if form.suffix != ".partial")
    return sum(file.stat().st_size for form in forms for file in form.rglob("*"))


def forget_refusals(cache_dir: Path) -> None:
    for refusal in cache_dir.glob("models/*/*/refused"):
        refusal.unlink(missing_ok=True)


def _home(ref: ModelRef, cache_dir: Path) -> Path:
    model, revision = (re.sub(r"[^\w.-]|\.\.", "--", part) for part in (ref.model, ref.revision))
    return cache_dir / "models" / model[-150:] / revision


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        if file.is_file() and not any(part.startswith(".") for part in name.parts):
            with file.open("rb") as content:
                digest.update(name.as_posix().encode())
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:40]


def _checked_folder(ref: ModelRef) -> Path:
    folder = Path(ref.model)
    if not folder.is_dir():
        raise ModelUnavailableError(f"The model folder {folder} does not exist.")
    if ref.revision not in ("main", _digest(folder)):
        raise ModelUnavailableError(
            f"The model folder {folder} changed after the policy was frozen. Freeze a new policy."
        )
    return folder


def _commit(ref: ModelRef, cache_dir: Path) -> str:
    """The commit behind a branch or tag, as first seen on this machine."""
    commit = known_commit(ref, cache_dir) or _ask_for_commit(ref, cache_dir)
    note = _home(ref, cache_dir) / "commit"
    if commit not in (ref.revision, _read_note(note)):
        _write_note(note, commit)
    return commit


def known_commit(ref: ModelRef, cache_dir: Path) -> str | None:
    if _COMMIT.fullmatch(ref.revision):
        return ref.revision
    if _COMMIT.fullmatch(commit := _read_note(_home(ref, cache_dir) / "commit")):
        return commit
    from langlane.inference.hub_snapshot import repository_folder

    commit = _read_note(repository_folder(ref.model) / "refs" / ref.revision)
    return commit if _COMMIT.fullmatch(commit) else None


def _ask_for_commit(ref: ModelRef, cache_dir: Path) -> str:
    from huggingface_hub import HfApi

    with _asking_hub(ref, cache_dir):
        return str(HfApi().model_info(ref.model, revision=ref.revision, timeout=_HUB_TIMEOUT_S).sha)


def snapshot_at(model: str, commit: str) -> Snapshot:
    # A start from converted files does without the hub's client, which is slow to import.
    from langlane.inference.hub_snapshot import Snapshot

    return Snapshot(model, commit)


def _listed_snapshot(ref: ModelRef, cache_dir: Path) -> Snapshot:
    """With the hub's list of its files, unless some are here and the hub cannot be asked."""
    commit = _commit(ref, cache_dir)
    snapshot = snapshot_at(ref.model, commit)
    if snapshot.is_listed:
        return snapshot
    from langlane.inference.hub_download import download_listing

    try:
        _require_hub(ref, cache_dir)
        with _asking_hub(ref, cache_dir):
            download_listing(ref.model, snapshot)
    except ModelUnavailableError:
        if not snapshot.folder.is_dir():
            raise
    return snapshot_at(ref.model, commit)


def _require_hub(ref: ModelRef, cache_dir: Path) -> None:
    """A download's first request has no deadline, so one that has goes before it."""
    _ask_for_commit(ref, cache_dir)


def _download_checked(ref: ModelRef, cache_dir: Path, snapshot: Snapshot, names: list[str]) -> None:
    from langlane.inference.hub_download import download_files

    # A plain download takes any blob that is in the cache on trust, and a forced one does not.
    for force in (False, True):
        with _asking_hub(ref, cache_dir):
            download_files(ref.model, snapshot, names, force)
        faults = snapshot.faults(names)
        if not faults:
            return
        names = list(faults)
    raise ModelUnavailableError(
        f"The download of {ref.model} arrived damaged: {faults[names[0]]}. "
        f"Check the disk and any proxy, and delete {snapshot.repository}."
    )


def _cause_of_damage(snapshot: Snapshot, faults: dict[str, str]) -> str:
    """Empty for a download that has not reached the weights yet, and has no other fault."""
    has_weights = any(map(snapshot.has, snapshot.weights()))
    return next((cause for name, cause in faults.items() if has_weights or snapshot.has(name)), "")


@contextmanager
def _explained_by(cause: str, ref: ModelRef) -> Iterator[None]:
    """Says why a model that was on this machine had to be made again."""
    try:
        yield
    except ModelUnavailableError as error:
        if not cause:
            raise
        fix = f"Once that is mended, run `langlane models pull {ref.model}`."
        obstacle = str(error).removesuffix(fix).rstrip(". ")
        raise ModelUnavailableError(
            f"{cause}, and cannot be replaced. {obstacle}. {fix}"
        ) from error


@contextmanager
def _writing_to(cache_dir: Path, ref: ModelRef) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelUnavailableError(
            f"Cannot convert {ref.model} in {cache_dir}: {first_line(error)}"
        ) from error


@contextmanager
def _asking_hub(ref: ModelRef, cache_dir: Path) -> Iterator[None]:
    refusals = {
        status: f"The model {ref.model} does not exist or is closed to you (HTTP {status}). "
        f"Check its name, or try again with `langlane models pull {ref.model}`."
        for status in _REFUSALS
    }
    note = _home(ref, cache_dir) / "refused"
    refusal = _read_note(note)
    if refusal in refusals.values() and time.time() - note.stat().st_mtime < REFUSAL_MEMORY_S:
        raise ModelUnavailableError(refusal)
    try:
        yield
    # The hub's client raises its own errors, its HTTP library's and the file system's.
    except Exception as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        status = getattr(response, "status_code", None)
        if status not in refusals:
            raise ModelUnavailableError(
                f"Cannot download the model {ref.model}: {first_line(error.__cause__ or error)}"
            ) from error
        _write_note(note, refusals[status])
        raise ModelUnavailableError(refusals[status]) from error


def _read_note(note: Path) -> str:
    """Callers check what it says, since it may be damaged or half written."""
    try:
        return note.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _write_note(note: Path, text: str) -> None:
    # A read-only cache still serves what it has.
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(text, encoding="utf-8")
