"""One commit of a model in Hugging Face's cache: which files it needs, and which are whole."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from huggingface_hub import constants, get_cached_repo_tree
from huggingface_hub.errors import CachedRepoTreeNotFoundError
from huggingface_hub.file_download import repo_folder_name

from langlane.errors import ModelUnavailableError

_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.spm")
_OTHER_RUNTIMES = ("onnx/*", "openvino/*", "benchmark*")
_WEIGHT_FORMS = ("*.safetensors", "*pytorch_model*.bin")
# Where one of these is missing, a loader may take a default without a word.
_SETTINGS = (
    "config.json",
    "*/config.json",
    "config_sentence_transformers.json",
    "generation_config.json",
    "modules.json",
    "sentence_*_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
# Read only where there is no tokenizer.json.
_VOCABULARIES = ("*vocab.*", "merges.txt", "*.model", "*.spm")
# What git holds in place of a large file.
_LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n"
_SHARD = re.compile(r"(?P<stem>.+)-\d+-of-(?P<count>\d+)(?P<suffix>\.\w+)")


def repository_folder(model: str) -> Path:
    try:
        return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=model, repo_type="model"))
    except ValueError:
        raise ModelUnavailableError(f"{model!r} is neither a model id nor a folder.") from None


class Snapshot:
    def __init__(self, model: str, commit: str) -> None:
        self.repository = repository_folder(model)
        self.folder = self.repository / "snapshots" / commit
        self._git_ids: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        with suppress(CachedRepoTreeNotFoundError):
            listing = get_cached_repo_tree(model, revision=commit)
            self._git_ids = {file.path: file.blob_id for file in listing}
            self._sizes = {file.path: file.size for file in listing}
        names = self._git_ids or self._implied_names()
        self._names = sorted(set(names).difference(_matching(names, _OTHER_RUNTIMES)))

    @property
    def is_listed(self) -> bool:
        """Whether the cache has the hub's list of files. Only some ways of downloading keep it."""
        return bool(self._git_ids)

    def files(self, with_weights: bool) -> list[str]:
        return _matching(self._names, _SMALL_FILES) + (self.weights() if with_weights else [])

    def weights(self) -> list[str]:
        """For each module, the form that is on disk already, or else the preferred one."""
        chosen = []
        for module in sorted({PurePosixPath(name).parent for name in self._names}):
            names = [name for name in self._names if PurePosixPath(name).parent == module]
            forms = [files for form in _WEIGHT_FORMS if (files := _matching(names, [form]))]
            begun = [files for files in forms if any(map(self.has, files))]
            if begun:
                chosen += begun[0]
            elif forms:
                chosen += forms[0]
        return chosen

    def size_bytes(self, names: Iterable[str]) -> int:
        """By the hub's list, and 0 without it."""
        return sum(self._sizes.get(name, 0) for name in names)

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def faults(self, names: Iterable[str]) -> dict[str, str]:
        """What is wrong with each of these files, if it matters to a loader."""
        needed = self._needed()
        faults = {}
        for name in names:
            if not self.has(name):
                if name in needed:
                    faults[name] = f"{self.folder / name} is missing"
            elif not self._is_whole(name):
                faults[name] = f"{self.folder / name} does not match the hub's checksum"
        return faults

    def _needed(self) -> set[str]:
        patterns = _SETTINGS if "tokenizer.json" in self._names else _SETTINGS + _VOCABULARIES
        weights = self.weights()
        indexes = [_index_name(shard) for shard in map(_SHARD.fullmatch, weights) if shard]
        return {*_matching(self._names, patterns), *weights, *indexes}

    def _is_whole(self, name: str) -> bool:
        """The hub knows a large file by its SHA-256, and a small one by its id in git."""
        try:
            file = self.folder / name
            size = file.stat().st_size
            with file.open("rb") as content:
                sha256 = hashlib.file_digest(content, "sha256").hexdigest()
                if self._is_known_as(name, sha256):
                    return True
                pointer = _LFS_POINTER.format(sha256=sha256, size=size)
                pointer_id = _git_hash(len(pointer))
                pointer_id.update(pointer.encode())
                if self._is_known_as(name, pointer_id.hexdigest()):
                    return True
                content.seek(0)
                git_id = hashlib.file_digest(content, lambda: _git_hash(size))
                return self._is_known_as(name, git_id.hexdigest())
        except OSError:
            return False

    def _is_known_as(self, name: str, digest: str) -> bool:
        # The cache names each blob by the digest that the hub gave for it.
        return self._git_ids.get(name) == digest or (self.repository / "blobs" / digest).exists()

    def _implied_names(self) -> set[str]:
        """Without the hub's list: the files that are there, and those that they call for."""
        files = (file for file in self.folder.rglob("*") if not file.is_dir())
        names = {file.relative_to(self.folder).as_posix() for file in files}
        implied = {"config.json", "tokenizer_config.json"}
        if not _matching(names, _VOCABULARIES):
            implied.add("tokenizer.json")
        if not _matching(names, _WEIGHT_FORMS):
            implied.add("model.safetensors")
        for shard in filter(None, map(_SHARD.fullmatch, names)):
            stem, count, suffix = shard.group("stem", "count", "suffix")
            implied.add(_index_name(shard))
            implied.update(f"{stem}-{n + 1:05}-of-{count}{suffix}" for n in range(int(count)))
        implied.update(self._module_settings())
        not_on_hub = self.repository / ".no_exist" / self.folder.name
        return names | {name for name in implied if not (not_on_hub / name).exists()}

    def _module_settings(self) -> Iterator[str]:
        # A file that cannot be parsed is found by its checksum.
        with suppress(OSError, ValueError, LookupError):
            if json.loads((self.folder / "config.json").read_bytes()).get("is_encoder_decoder"):
                return
            yield "modules.json"
            for module in json.loads((self.folder / "modules.json").read_bytes()):
                if module["type"].endswith(".Transformer"):
                    yield PurePosixPath(module["path"], "sentence_bert_config.json").as_posix()
                elif not module["type"].endswith(".Normalize"):
                    yield PurePosixPath(module["path"], "config.json").as_posix()


def _matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]


def _index_name(shard: re.Match[str]) -> str:
    return f"{shard['stem']}{shard['suffix']}.index.json"


def _git_hash(size: int) -> hashlib._Hash:
    return hashlib.sha1(f"blob {size}\0".encode(), usedforsecurity=False)
