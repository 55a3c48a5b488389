"""What this machine offers a model."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from langlane.errors import ModelUnavailableError, first_line
from langlane.settings import Device


@dataclass(frozen=True)
class Resources:
    """Where converted models are kept, and what a model may run on."""

    cache_dir: Path
    threads: int
    device: Device = "auto"


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def uses_cuda(resources: Resources) -> bool:
    """Whether a new policy's encoders run on the GPU."""
    return takes_gpu(resources.device, "encoders", torch_cuda_problem)


def takes_gpu(device: Device, models: str, find_problem: Callable[[], str | None]) -> bool:
    """Apply the `device` setting to `models`. Under "cpu", the GPU is not even tried."""
    if device == "cpu":
        return False
    problem = find_problem()
    if problem and device == "cuda":
        raise ModelUnavailableError(
            f'The device setting is "cuda", but {models} cannot run on a GPU here: {problem}. '
            'Mend that, or set device to "auto" or "cpu".'
        )
    return problem is None


def torch_cuda_problem() -> str | None:
    """Why torch cannot compute on a GPU, or None if it can."""
    try:
        # Importing torch takes seconds, so ask it only where there is a driver.
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    import torch

    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        return f"torch {torch.__version__} is built without CUDA"
    try:
        # torch also calls a GPU available that is full, or that it has no kernels for.
        ones = torch.ones(8, 8, dtype=torch.float16, device="cuda")
        (ones @ ones).sum().item()
    # torch raises several classes, of which some derive from Exception itself.
    except Exception as error:
        return first_line(error).rstrip(".")
    return None
