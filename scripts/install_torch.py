"""Installs the build of torch that suits this machine, ahead of langlane's other dependencies.

PyPI's torch for Linux brings gigabytes of CUDA, and PyPI has no other. Two variables overrule:
TORCH=cpu or TORCH=cuda names the build, and TORCH_INDEX a mirror of PyTorch's CPU index.
"""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

CPU_INDEX = "https://download.pytorch.org/whl/cpu"
CONSTRAINTS = Path(__file__).parent.parent / "constraints.txt"


def main() -> None:
    build = os.environ.get("TORCH", "")
    if build not in ("", "cpu", "cuda"):
        sys.exit(f"TORCH must be cpu or cuda, not {build!r}.")
    # Elsewhere, PyPI's torch has no CUDA in it.
    if sys.platform != "linux":
        return
    [version] = re.findall(r"^torch==(\S+)", CONSTRAINTS.read_text(encoding="utf-8"), re.MULTILINE)
    # A build that the user has installed stays.
    if not build and installed_version() == version:
        return
    if build == "cuda" or (not build and has_gpu()):
        # With ==, pip would prefer any +cpu build that it can see.
        if problem := install(f"torch==={version}"):
            sys.exit(problem)
    else:
        install_cpu_build(f"torch=={version}+cpu")


def install_cpu_build(requirement: str) -> None:
    # pip's own sources come first, so a machine that has the wheel needs no other host.
    own_problem = install(requirement)
    if own_problem is None:
        return
    index = os.environ.get("TORCH_INDEX") or CPU_INDEX
    # Behind a firewall, pip's defaults would wait for minutes.
    index_problem = install(requirement, "--index-url", index, "--retries", "1", "--timeout", "20")
    if index_problem is None:
        return
    sys.exit(
        f"From pip's own sources: {own_problem}\n"
        f"From PyTorch's index: {index_problem}\n\n"
        f"Cannot install {requirement}, and PyPI's torch would bring gigabytes of CUDA. Either:\n"
        f"  make install TORCH_INDEX=<a mirror of {CPU_INDEX}>\n"
        "  make install PIP_FIND_LINKS=<a folder with that wheel>\n"
        "  make install TORCH=cuda    # takes PyPI's build, which also runs without a GPU"
    )


def install(requirement: str, *options: str) -> str | None:
    """pip's last word if it fails. torch's dependencies come later, in their pinned versions."""
    command = [sys.executable, "-m", "pip", "install", "--no-deps", *options, requirement]
    pip = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
    if not pip.returncode:
        return None
    errors = [line for line in pip.stderr.splitlines() if line.startswith("ERROR")]
    return errors[-1] if errors else pip.stderr.strip() or f"pip ended with {pip.returncode}"


def installed_version() -> str | None:
    try:
        return metadata.version("torch").partition("+")[0]
    except metadata.PackageNotFoundError:
        return None


def has_gpu() -> bool:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=60)
    except OSError, subprocess.TimeoutExpired:
        return False
    return any(line.startswith(b"GPU ") for line in listing.stdout.splitlines())


if __name__ == "__main__":
    main()
