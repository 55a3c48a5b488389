"""Runs the script with the real pip, on indexes in folders whose wheels are empty."""

import os
import re
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pip
import pytest

ROOT = Path(__file__).parent.parent
[PINNED] = re.findall(r"^torch==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
PYPI_BUILD, CPU_BUILD = PINNED, f"{PINNED}+cpu"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has builds to choose")


def publish(index, *versions):
    folder = index / "torch"
    folder.mkdir(parents=True)
    for version in versions:
        files = {
            "METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }
        with zipfile.ZipFile(folder / f"torch-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(f"torch-{version}.dist-info/{name}", text)
    links = (f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in folder.glob("*.whl"))
    (folder / "index.html").write_text("<!DOCTYPE html>" + "".join(links))
    return index.as_uri()


class Machine:
    """It has an empty environment, and sees only PyPI until a test gives it more."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder / "venv", symlinks=True)
        # Borrowing pip is much faster than installing it.
        (folder / "borrowed").mkdir()
        (folder / "borrowed" / "pip").symlink_to(Path(pip.__file__).parent)
        self.variables = {
            "PATH": str(folder),
            "PYTHONPATH": str(folder / "borrowed"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_INDEX_URL": publish(folder / "pypi", PYPI_BUILD, "99.0"),
            "TORCH_INDEX": (folder / "pytorch").as_uri(),
        }

    def reach_pytorch(self):
        publish(self.folder / "pytorch", CPU_BUILD, "99.0+cpu")

    def keep_cpu_wheel(self):
        publish(self.folder / "wheels", CPU_BUILD)
        self.variables["PIP_FIND_LINKS"] = str(self.folder / "wheels" / "torch")

    def add_driver(self, listing):
        (self.folder / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
        (self.folder / "nvidia-smi").chmod(0o755)

    def install(self, **variables):
        command = [self.folder / "venv/bin/python", ROOT / "scripts/install_torch.py"]
        return subprocess.run(
            command, env=self.variables | variables, capture_output=True, text=True
        )

    def builds(self):
        found = self.folder.glob("venv/lib/*/site-packages/torch-*.dist-info")
        return [path.stem.removeprefix("torch-") for path in found]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_driver_without_a_gpu_gets_the_cpu_build(machine):
    machine.reach_pytorch()
    machine.add_driver("No devices found.")

    assert machine.install().returncode == 0
    assert machine.builds() == [CPU_BUILD]


def test_a_wheel_at_hand_needs_no_other_index(machine):
    machine.keep_cpu_wheel()

    result = machine.install()

    assert machine.builds() == [CPU_BUILD]
    assert machine.variables["TORCH_INDEX"] not in result.stdout


def test_a_gpu_gets_the_cuda_build_even_beside_a_cpu_wheel(machine):
    machine.keep_cpu_wheel()
    machine.add_driver("GPU 0: NVIDIA L4 (UUID: GPU-0)")

    machine.install()
    assert machine.builds() == [PYPI_BUILD]

    machine.install(TORCH="cpu")
    assert machine.builds() == [CPU_BUILD]


def test_with_pypi_alone_cuda_comes_only_when_asked_for_and_then_stays(machine):
    refused = machine.install()
    assert refused.returncode == 1
    assert "make install TORCH=cuda" in refused.stderr
    assert machine.builds() == []

    machine.install(TORCH="cuda")

    assert machine.install().returncode == 0
    assert machine.builds() == [PYPI_BUILD]


def test_an_unknown_build_is_refused(machine):
    assert "TORCH must be cpu or cuda" in machine.install(TORCH="gpu").stderr
