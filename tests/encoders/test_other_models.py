import numpy as np
import pytest
import torch

from langlane.errors import ModelUnavailableError
from langlane.inference.encoders import loading
from langlane.inference.encoders.int8 import converter
from langlane.inference.encoders.int8.encoder import Int8Encoder
from langlane.inference.encoders.loading import choose_runtime, load_encoder
from langlane.inference.machine import Resources
from langlane.inference.model_store import pin
from langlane.policies.models import (
    DIRECT_ENCODER,
    ENGLISH_ENCODER,
    WIDE_ENCODER,
    EncoderRuntime,
    EncoderSpec,
)
from tests.encoders.tiny_models import TEXTS, save_tiny_model


def spec_of(ref, runtime):
    return EncoderSpec(**ref.model_dump(), runtime=runtime)


@pytest.fixture
def cpu_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "torch_cuda_problem", lambda: "there is none")
    return Resources(cache_dir=tmp_path / "cache", threads=1, device="cpu")


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("bert", {"pooling": "cls"}),
        ("roberta", {}),
        ("xlm-roberta", {}),
        ("bert", {"pooling": "cls", "dense": torch.nn.Tanh()}),
        ("bert", {"dense": torch.nn.Identity()}),
        ("bert", {"prompt": "query "}),
    ],
)
def test_each_supported_kind_of_model_converts(tmp_path, family, options):
    expected = save_tiny_model(tmp_path, family, **options)

    assert converter.convert(tmp_path / "model", tmp_path / "int8").refusal is None
    encoder = Int8Encoder(tmp_path / "int8", threads=1)
    np.testing.assert_allclose(encoder.encode_labels(TEXTS), expected, atol=1e-3)
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=0.02)


def test_a_dense_layer_with_another_activation_is_refused(tmp_path):
    save_tiny_model(tmp_path, "bert", dense=torch.nn.Sigmoid())

    assert converter.convert(tmp_path / "model", tmp_path / "int8").refusal


@pytest.mark.parametrize(
    ("name", "own_prompt", "added"),
    [("e5-small-v2", None, "query: "), ("e5-small-v2", "query ", ""), ("other", None, "")],
)
def test_an_e5_model_gets_its_prompt_exactly_once(tmp_path, cpu_machine, name, own_prompt, added):
    save_tiny_model(tmp_path, "bert", prompt=own_prompt)
    folder = (tmp_path / "model").rename(tmp_path / name)
    ref = pin(str(folder), cpu_machine.cache_dir)
    plain = spec_of(ref, EncoderRuntime.TORCH_FP32)

    prompted = plain.model_copy(update={"prompt": loading.missing_prompt(ref, cpu_machine)})

    np.testing.assert_array_equal(
        load_encoder(prompted, cpu_machine).encode(TEXTS),
        load_encoder(plain, cpu_machine).encode([added + text for text in TEXTS]),
    )


def test_converting_twice_gives_the_same_files(tmp_path):
    save_tiny_model(tmp_path, "bert")
    (tmp_path / "again").mkdir()
    contents = []
    for target in (tmp_path / "int8", tmp_path / "again"):
        converter.convert(tmp_path / "model", target)
        contents.append({file.name: file.read_bytes() for file in target.iterdir()})

    assert "int8.onnx" in contents[0]
    assert contents[0] == contents[1]


def test_a_conversion_that_disagrees_with_fp32_is_refused(tmp_path):
    # It looks like any BERT, but its tokens attend only to earlier ones.
    save_tiny_model(tmp_path, "bert", is_decoder=True)

    assert "vectors move" in converter.convert(tmp_path / "model", tmp_path / "int8").refusal


def test_an_unsupported_model_runs_in_fp32_and_refuses_int8(tmp_path, cpu_machine, capfd):
    expected = save_tiny_model(tmp_path, "mpnet")
    ref = pin(str(tmp_path / "model"), cpu_machine.cache_dir)

    runtime = choose_runtime(ref, False, cpu_machine)

    assert runtime is EncoderRuntime.TORCH_FP32
    vectors = load_encoder(spec_of(ref, runtime), cpu_machine).encode(TEXTS)
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    with pytest.raises(ModelUnavailableError, match="architecture is mpnet"):
        load_encoder(spec_of(ref, EncoderRuntime.ONNX_INT8), cpu_machine)
    printed = capfd.readouterr()
    assert printed.out == ""
    assert printed.err.count("This happens once") == 1


def test_a_supported_model_gets_int8(tmp_path, cpu_machine):
    save_tiny_model(tmp_path, "bert")
    ref = pin(str(tmp_path / "model"), cpu_machine.cache_dir)

    assert choose_runtime(ref, False, cpu_machine) is EncoderRuntime.ONNX_INT8


@pytest.mark.parametrize("runtime", [EncoderRuntime.ONNX_INT8, EncoderRuntime.TORCH_FP32])
def test_a_folder_without_a_model_gets_one_clear_line(tmp_path, cpu_machine, runtime):
    (tmp_path / "empty").mkdir()
    ref = pin(str(tmp_path / "empty"), cpu_machine.cache_dir)

    with pytest.raises(ModelUnavailableError, match=r"^.*not a usable sentence-transformers.*$"):
        load_encoder(spec_of(ref, runtime), cpu_machine)


@pytest.mark.parametrize("ref", [DIRECT_ENCODER, ENGLISH_ENCODER, WIDE_ENCODER])
def test_a_default_encoders_runtime_is_chosen_without_converting(ref, cpu_machine):
    assert choose_runtime(ref, False, cpu_machine) is EncoderRuntime.ONNX_INT8
    assert choose_runtime(ref, True, cpu_machine) is EncoderRuntime.TORCH_FP32
    assert not cpu_machine.cache_dir.exists()


def test_a_policy_that_pins_cuda_is_refused_without_a_gpu(cpu_machine):
    with pytest.raises(ModelUnavailableError, match="no usable GPU"):
        load_encoder(spec_of(DIRECT_ENCODER, EncoderRuntime.CUDA_FP16), cpu_machine)
