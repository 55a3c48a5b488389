import shutil

import numpy as np
import pytest

from langlane.errors import ModelUnavailableError
from langlane.inference.encoders.int8 import conversion
from langlane.inference.encoders.int8.tokenizer import TextTokenizer
from langlane.inference.encoders.loading import load_encoder
from langlane.inference.machine import Resources
from langlane.inference.model_store import pin
from langlane.policies.models import DIRECT_ENCODER, EncoderRuntime, EncoderSpec
from tests.damage import cut_short, drop_checksums, zero_in_place
from tests.encoders.tiny_models import TEXTS, save_tiny_model


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A model and its conversion, made once: a child process spends seconds on its imports."""
    folder = tmp_path_factory.mktemp("originals")
    # Wide enough for weights that are kept outside the graph.
    save_tiny_model(folder, "bert", intermediate_size=512)
    return folder / "model", conversion.int8_folder(pin(str(folder / "model"), folder), folder)


@pytest.fixture
def load(originals, tmp_path, monkeypatch):
    def copy_conversion(name, source, target):
        shutil.copytree(int8, target, dirs_exist_ok=True)

    model, int8 = originals
    shutil.copytree(model, tmp_path / "model")
    monkeypatch.setattr(conversion, "_run_converter", copy_conversion)
    ref = pin(str(tmp_path / "model"), tmp_path / "cache")
    spec = EncoderSpec(**ref.model_dump(), runtime=EncoderRuntime.ONNX_INT8)
    return lambda: load_encoder(spec, Resources(tmp_path / "cache", threads=1))


def vectors_of(encoder):
    return np.stack([encoder.encode(TEXTS), encoder.encode_labels(TEXTS)])


@pytest.mark.parametrize("is_running", [False, True], ids=["at-the-start", "while-running"])
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("word-vectors.npy", zero_in_place),
        ("fp32.weights", zero_in_place),
        ("fp32.weights", cut_short),
    ],
)
def test_a_damaged_encoder_is_rebuilt_and_gives_the_same_vectors(
    name, damage, is_running, load, tmp_path, caplog
):
    running = load()
    expected = vectors_of(running)

    damage(next(tmp_path.rglob(name)))

    np.testing.assert_array_equal(vectors_of(running if is_running else load()), expected)
    [line] = caplog.messages
    assert f"{name} is damaged" in line


def test_short_weights_without_checksums_or_source_get_one_line(load, tmp_path):
    load()
    drop_checksums(tmp_path)
    shutil.rmtree(tmp_path / "model")
    cut_short(next(tmp_path.rglob("fp32.weights")))

    with pytest.raises(ModelUnavailableError, match=r"^.*Delete .* to have them made again.$"):
        vectors_of(load())


def test_a_tokenizer_does_not_run_without_its_pieces(kept_models, tmp_path):
    folder = conversion.int8_folder(DIRECT_ENCODER, kept_models.cache_dir)
    shutil.copy(folder / "tokenizer.json", tmp_path)

    with pytest.raises(FileNotFoundError, match="unigram-pieces"):
        TextTokenizer(tmp_path)
