"""The GPU is a stand-in. The child process and the tiny model that it runs are real."""

import ctypes
import shutil
import sys
from pathlib import Path

import pytest

from langlane.errors import ModelUnavailableError
from langlane.inference import machine
from langlane.inference.machine import Resources, uses_cuda
from langlane.inference.translators import gpu
from langlane.inference.translators.loading import choose_runtime, prepare_translator
from langlane.policies.models import TranslatorRuntime, TranslatorSpec

CPU, CUDA = TranslatorRuntime.CT2_INT8, TranslatorRuntime.CT2_CUDA
NO_CUBLAS = "raise RuntimeError('Library libcublas.so.12 is not found or cannot be loaded')"
# Like the real one, it loads a model without complaint, and fails only when it computes.
STAND_IN = """
import os, sys, time, ctranslate2

class OnGpu(ctranslate2.Translator):
    def __init__(self, folder, device, **options):
        assert device == "cuda"
        super().__init__(folder, device="cpu", **options)

    def translate_batch(self, *sources, **options):
        {when_computing}
        return super().translate_batch(*sources, **options)

ctranslate2.Translator = OnGpu
"""


def on(device):
    return Resources(Path("unused"), threads=1, device=device)


@pytest.fixture
def plug_in_gpu(tmp_path, monkeypatch):
    def plug_in(when_computing):
        (tmp_path / "sitecustomize.py").write_text(STAND_IN.format(when_computing=when_computing))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)

    yield plug_in
    gpu._require_working_gpu.cache_clear()


def test_a_working_gpu_is_taken_unless_the_setting_or_exact_says_no(plug_in_gpu):
    plug_in_gpu("assert self.compute_type == 'int8_float32' and not sys.modules.get('torch')")

    chosen = [choose_runtime(False, on(device)) for device in ("auto", "cuda", "cpu")]

    assert chosen == [CUDA, CUDA, CPU]
    assert choose_runtime(True, on("cuda")) is TranslatorRuntime.CT2_FP32


def test_a_gpu_without_cublas_is_passed_over_or_refused_with_the_fix(plug_in_gpu, caplog):
    plug_in_gpu(NO_CUBLAS)
    cause = r"libcublas\.so\.12 is not found.*pip install nvidia-cublas-cu12"

    assert choose_runtime(False, on("auto")) is CPU
    assert "libcublas.so.12" in caplog.text
    with pytest.raises(ModelUnavailableError, match=f'device setting is "cuda".*{cause}'):
        choose_runtime(False, on("cuda"))
    with pytest.raises(ModelUnavailableError, match=f"no usable GPU: Library {cause}"):
        prepare_translator(TranslatorSpec(model="any", runtime=CUDA), on("auto"))


def test_a_gpu_that_ends_the_process_is_survived_and_tried_again_later(plug_in_gpu):
    plug_in_gpu("print('no kernel image', file=sys.stderr); os.kill(os.getpid(), 9)")
    with pytest.raises(ModelUnavailableError, match=r"crashed \(Killed.*no kernel image"):
        choose_runtime(False, on("cuda"))

    plug_in_gpu("pass")

    assert choose_runtime(False, on("cuda")) is CUDA


def test_a_gpu_that_hangs_is_given_up(plug_in_gpu, monkeypatch):
    plug_in_gpu("time.sleep(600)")
    monkeypatch.setattr(gpu, "_PATIENCE_S", 0.2)

    assert "no answer" in gpu.gpu_problem()


def test_no_gpu_is_no_news_unless_cuda_is_asked_for(monkeypatch, caplog):
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 0)

    assert choose_runtime(False, on("auto")) is CPU
    assert not caplog.text
    with pytest.raises(ModelUnavailableError, match="finds no GPU"):
        choose_runtime(False, on("cuda"))
    with pytest.raises(ModelUnavailableError, match="no usable GPU"):
        prepare_translator(TranslatorSpec(model="any", runtime=CUDA), on("auto"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_cublas_from_pip_is_loaded(tmp_path, monkeypatch):
    from psutil import _psutil_linux as any_library

    (tmp_path / "lib").mkdir()
    library = shutil.copy(any_library.__file__, tmp_path / "lib" / "libcublas.so.12")
    package = tmp_path / "nvidia_cublas_cu12-12.9.dist-info"
    package.mkdir()
    (package / "RECORD").write_text("lib/libcublas.so.12,,\n")
    monkeypatch.syspath_prepend(tmp_path)

    gpu.load_packaged_cublas()

    assert str(library) in Path("/proc/self/maps").read_text()


@pytest.fixture
def torch(monkeypatch):
    """A torch that has a driver and CUDA, and calls its GPU available."""
    import torch

    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    return torch


def test_encoders_take_a_gpu_that_computes(torch, monkeypatch):
    monkeypatch.setattr(torch, "ones", lambda *shape, dtype, device: torch.zeros(shape))

    assert [uses_cuda(on(device)) for device in ("auto", "cuda", "cpu")] == [True, True, False]


def test_encoders_do_not_take_a_gpu_that_is_only_available(torch, monkeypatch):
    def fail(*_):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with more.")

    monkeypatch.setattr(torch, "ones", lambda *shape, dtype, device: torch.zeros(shape))
    monkeypatch.setattr(torch.Tensor, "__matmul__", fail)

    assert not uses_cuda(on("auto"))
    with pytest.raises(ModelUnavailableError, match=r"encoders .*no kernel image is available\. "):
        uses_cuda(on("cuda"))


def test_cpu_leaves_the_gpu_untried():
    assert not machine.takes_gpu("cpu", "models", lambda: pytest.fail("The GPU was tried."))
