"""What this machine offers a model."""

import ctypes
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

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


@cache
def has_cuda() -> bool:
    try:
        # Importing torch takes seconds, so ask it only where there is a driver.
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
