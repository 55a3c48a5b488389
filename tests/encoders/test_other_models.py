import numpy as np
import pytest

from langlane.errors import ModelUnavailableError
from langlane.inference.encoders import loading
from langlane.inference.encoders.int8 import converter
from langlane.inference.encoders.int8.encoder import Int8Encoder
from langlane.inference.encoders.loading import choose_runtime, load_encoder
from langlane.inference.machine import Resources
from langlane.inference.model_store import pin
from langlane.policies.models import DIRECT_ENCODER, ENGLISH_ENCODER, EncoderRuntime, EncoderSpec
from tests.encoders.tiny_models import TEXTS, save_tiny_model


def spec_of(ref, runtime):
    return EncoderSpec(**ref.model_dump(), runtime=runtime)


@pytest.fixture
def cpu_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "torch_cuda_problem", lambda: "there is none")
    return Resources(cache_dir=tmp_path / "cache", threads=1, device="cpu")


@pytest.mark.parametrize(
    ("family", "pooling"), [("bert", "cls"), ("roberta", "mean"), ("xlm-roberta", "mean")]
)
def test_each_supported_family_converts(tmp_path, family, pooling):
    expected = save_tiny_model(tmp_path, family, pooling)

    assert converter.convert(tmp_path / "model", tmp_path / "int8").refusal is None
    encoder = Int8Encoder(tmp_path / "int8", threads=1)
    np.testing.assert_allclose(encoder.encode_labels(TEXTS), expected, atol=1e-3)
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=0.02)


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


@pytest.mark.parametrize("ref", [DIRECT_ENCODER, ENGLISH_ENCODER])
def test_a_default_encoders_runtime_is_chosen_without_converting(ref, cpu_machine):
    assert choose_runtime(ref, False, cpu_machine) is EncoderRuntime.ONNX_INT8
    assert choose_runtime(ref, True, cpu_machine) is EncoderRuntime.TORCH_FP32
    assert not cpu_machine.cache_dir.exists()


def test_a_policy_that_pins_cuda_is_refused_without_a_gpu(cpu_machine):
    with pytest.raises(ModelUnavailableError, match="no usable GPU"):
        load_encoder(spec_of(DIRECT_ENCODER, EncoderRuntime.CUDA_FP16), cpu_machine)
