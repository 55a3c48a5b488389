"""MASSIVE: requests to a voice assistant, in 60 intents."""

import json
from collections.abc import Iterator
from pathlib import Path

from langlane.datasets.archive import Archive
from langlane.datasets.benchmark import Benchmark, UpstreamRow
from langlane.datasets.dataset import Split

ARCHIVE = Archive(
    "https://amazon-massive-nlu-dataset.s3.amazonaws.com",
    "amazon-massive-dataset-1.1.tar.gz",
    sha256="4cba5faa11c71437928e17cb1b9b3d8b8e727e7ea363a3a9a8045e19c0491577",
)

_PAPERS_LANGUAGES = (
    "en-US fr-FR de-DE es-ES pt-PT ar-SA tr-TR pl-PL nl-NL ro-RO sw-KE te-IN bn-BD am-ET af-ZA"
)
_PARTITIONS = {Split.DISCOVERY: "dev", Split.TEST: "test"}


def _parse(path: Path, split: Split) -> Iterator[UpstreamRow]:
    with path.open(encoding="utf-8-sig") as file:
        for row in map(json.loads, filter(str.strip, file)):
            if row["partition"] == _PARTITIONS[split]:
                yield str(row["id"]), row["utt"], row["intent"]


MASSIVE = Benchmark(
    name="massive",
    credit="MASSIVE, by FitzGerald et al., Amazon (CC BY 4.0)",
    labels_file=Path(__file__).with_name("massive-labels.toml"),
    languages=tuple(_PAPERS_LANGUAGES.split()),
    regrouping={"ar": "high"},
    archive=ARCHIVE,
    data_folder="data",
    files=dict.fromkeys(Split, ("{}.jsonl",)),
    parse=_parse,
)
