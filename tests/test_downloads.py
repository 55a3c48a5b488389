import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import _tree_cache, constants

from langlane.errors import ModelUnavailableError
from langlane.inference import model_store
from langlane.inference.model_store import converted, fetch, pin
from langlane.policies.models import ModelRef
from tests.damage import cut_short, zero_in_place
from tests.hub import COMMIT, MODEL, serving

REF = ModelRef(model=MODEL, revision=COMMIT)
SHARD = "model-00002-of-00002.safetensors"
MODULES = [
    {"path": "", "type": "sentence_transformers.models.Transformer"},
    {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
    {"path": "2_Normalize", "type": "sentence_transformers.models.Normalize"},
]
FILES = {
    "config.json": b'{"model_type": "bert"}',
    "modules.json": json.dumps(MODULES).encode(),
    "sentence_bert_config.json": b'{"max_seq_length": 128}',
    "1_Pooling/config.json": b'{"pooling_mode": "cls"}',
    "tokenizer.json": b'{"model": {}}',
    "tokenizer_config.json": b'{"do_lower_case": true}',
    "model.safetensors.index.json": b'{"weight_map": {}}',
    "model-00001-of-00002.safetensors": b"first" * 100,
    SHARD: b"second" * 100,
}
UNUSED = {"training_data.json": b"[1]", "pytorch_model.bin": b"pickle", "onnx/config.json": b"{}"}


def lose_blob(file):
    file.resolve().unlink()


def lose_link_and_damage_blob(file):
    zero_in_place(file)
    file.unlink()


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES}


def forget_listing(snapshot):
    """As other ways of downloading leave the cache."""
    shutil.rmtree(snapshot.parent.parent / "trees")
    _tree_cache._IN_MEMORY_TREE_CACHE.clear()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving(FILES | UNUSED, tmp_path / "hub", monkeypatch) as hub:
        yield hub


@pytest.fixture
def snapshot(hub, tmp_path):
    return fetch(REF, tmp_path)


@pytest.fixture
def offline(snapshot, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


def test_a_whole_download_is_used_without_asking_the_hub(snapshot, hub, tmp_path):
    assert sorted(hub.downloads) == sorted([*FILES, "training_data.json"])
    (snapshot / "training_data.json").unlink()
    hub.requests = 0

    assert contents(fetch(REF, tmp_path)) == FILES
    assert hub.requests == 0


@pytest.mark.parametrize(
    "damage", [Path.unlink, lose_blob, zero_in_place, cut_short, lose_link_and_damage_blob]
)
@pytest.mark.parametrize("name", ["1_Pooling/config.json", "tokenizer.json", SHARD])
def test_a_partial_or_damaged_download_is_mended(name, damage, snapshot, hub, tmp_path, caplog):
    damage(snapshot / name)
    hub.downloads.clear()
    caplog.clear()

    assert contents(fetch(REF, tmp_path)) == FILES
    assert set(hub.downloads) <= {name}
    [line] = caplog.messages
    assert name in line


def test_a_partial_download_without_a_listing_is_completed(snapshot, tmp_path):
    forget_listing(snapshot)
    (snapshot / "modules.json").unlink()

    assert contents(fetch(REF, tmp_path)) == FILES


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("damage", [Path.unlink, zero_in_place])
@pytest.mark.parametrize("name", FILES)
def test_offline_a_damaged_download_is_named_and_never_converted(
    name, damage, is_listed, snapshot, offline, tmp_path
):
    if not is_listed:
        forget_listing(snapshot)
    damage(snapshot / name)

    with pytest.raises(ModelUnavailableError, match=rf"^\S+{name} .*offline.*models pull.*$"):
        converted(REF, "form", tmp_path, lambda source, target: pytest.fail("converted"))
    assert model_store.inspect_conversion(REF, "form", tmp_path).condition == "damaged"


@pytest.mark.parametrize("lost", ["trees", "blobs"])
def test_offline_a_whole_copy_of_the_cache_serves(lost, snapshot, offline, tmp_path, monkeypatch):
    copy = shutil.copytree(tmp_path / "hub", tmp_path / "copy", symlinks=False)
    shutil.rmtree(next(copy.glob(f"*/{lost}")))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(copy))

    assert contents(fetch(REF, tmp_path)) == FILES


def test_a_file_that_keeps_arriving_damaged_is_refused(hub, tmp_path):
    hub.files[SHARD] = bytes(len(FILES[SHARD]))

    with pytest.raises(ModelUnavailableError, match=f"arrived damaged.*{SHARD}"):
        fetch(REF, tmp_path)


def test_damaged_notes_of_a_commit_and_a_refusal_are_ignored(hub, tmp_path):
    assert pin(MODEL, tmp_path) == REF
    [note] = tmp_path.glob("models/*/main/commit")
    note.write_bytes(b"\xff" * 40)
    note.with_name("refused").write_bytes(bytes(100))

    assert pin(MODEL, tmp_path) == REF
    assert note.read_text() == COMMIT
