import mmap
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from langlane.errors import ModelUnavailableError
from langlane.inference.model_store import converted, fetch, pin
from langlane.router.ngram_model import load_ngram_model
from tests.damage import cut_short, drop_checksums, zero_in_place

WEIGHTS = b"weights!" * 4096


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "config.json").write_text("{}")
    return pin(str(tmp_path / "model"), tmp_path)


def test_workers_that_start_together_convert_once(model, tmp_path):
    conversions = []
    together = threading.Barrier(4)

    def convert(source, target):
        conversions.append(target)
        (target / "weights").write_bytes((source / "config.json").read_bytes())

    def start(_):
        together.wait()
        return (converted(model, "form", tmp_path, convert) / "weights").read_text()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(start, range(4))) == ["{}"] * 4
    assert len(conversions) == 1


def test_an_interrupted_conversion_leaves_nothing_behind(model, tmp_path):
    def interrupted(source, target):
        (target / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        converted(model, "form", tmp_path, interrupted)

    folder = converted(model, "form", tmp_path, lambda source, target: (target / "whole").touch())
    assert [file.name for file in folder.iterdir()] == ["whole"]


def test_a_folder_that_changed_after_it_was_pinned_is_refused(model, tmp_path):
    (tmp_path / "model" / "config.json").write_text('{"changed": true}')

    with pytest.raises(ModelUnavailableError, match="changed after the policy was frozen"):
        fetch(model, tmp_path)


class Converter:
    def __init__(self):
        self.runs = 0

    def __call__(self, source, target):
        self.runs += 1
        (target / "weights").write_bytes(WEIGHTS)


@pytest.fixture
def convert():
    return Converter()


@pytest.fixture
def weights(model, tmp_path, convert):
    return converted(model, "form", tmp_path, convert) / "weights"


@pytest.mark.parametrize("damage", [zero_in_place, cut_short, Path.unlink])
def test_workers_that_start_on_a_damaged_conversion_rebuild_it_once(
    damage, weights, model, tmp_path, convert, caplog
):
    together = threading.Barrier(4)

    def start(_):
        together.wait()
        return (converted(model, "form", tmp_path, convert) / "weights").read_bytes()

    damage(weights)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(start, range(4))) == [WEIGHTS] * 4
    assert convert.runs == 2
    [line] = caplog.messages
    assert str(weights) in line


def test_a_rebuild_leaves_mapped_files_as_they_are(weights, model, tmp_path):
    with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        drop_checksums(tmp_path)

        converted(model, "form", tmp_path, lambda _, target: (target / "weights").write_text("new"))

        assert mapped[:] == WEIGHTS
    assert weights.read_text() == "new"


def test_damaged_checksums_are_made_again(weights, model, tmp_path, convert):
    zero_in_place(next(tmp_path.rglob("*.crc32.json")))

    for _ in range(2):
        converted(model, "form", tmp_path, convert)

    assert convert.runs == 2


def test_a_stray_file_is_no_damage(weights, model, tmp_path, convert):
    weights.with_name(".DS_Store").touch()

    converted(model, "form", tmp_path, convert)

    assert convert.runs == 1


def test_damage_that_cannot_be_mended_gets_one_line(weights, model, tmp_path, convert, caplog):
    zero_in_place(weights)
    shutil.rmtree(model.model)

    with pytest.raises(
        ModelUnavailableError, match=r"^\S+weights is damaged.*does not exist.*models pull.*$"
    ):
        converted(model, "form", tmp_path, convert)
    assert caplog.messages == []


def test_a_conversion_without_checksums_is_made_again_once(weights, model, tmp_path, convert):
    drop_checksums(tmp_path)
    zero_in_place(weights, size=1)

    for _ in range(2):
        converted(model, "form", tmp_path, convert)

    assert weights.read_bytes() == WEIGHTS
    assert convert.runs == 2


def test_a_conversion_without_checksums_or_source_serves_unless_damage_shows(
    weights, model, tmp_path, convert, caplog
):
    drop_checksums(tmp_path)
    shutil.rmtree(model.model)

    assert converted(model, "form", tmp_path, convert) == weights.parent
    assert "cannot be verified" in caplog.text
    assert not list(tmp_path.rglob("*.crc32.json"))

    zero_in_place(weights)
    with pytest.raises(ModelUnavailableError, match="weights is damaged"):
        converted(model, "form", tmp_path, convert)


def test_the_language_detector_mends_zeroed_tables_at_its_start_and_while_it_runs(tmp_path):
    texts = ["Where is my parcel?", "Ich habe mein Passwort vergessen"]
    running = load_ngram_model(tmp_path)
    expected = running.scores(texts).tolist()
    [costs] = tmp_path.glob("*/costs.npy")

    zero_in_place(costs)

    assert load_ngram_model(tmp_path).scores(texts).tolist() == expected
    assert running.scores(texts).tolist() == expected
