"""SIB-200: sentences from FLORES-200, in seven topics."""

import csv
from collections.abc import Iterator
from pathlib import Path

from langlane.datasets.archive import Archive
from langlane.datasets.benchmark import Benchmark, UpstreamRow
from langlane.datasets.dataset import Split

# By commit alone: GitHub does not promise that an archive's bytes stay the same.
ARCHIVE = Archive("https://github.com/dadelani/sib-200/archive", "593cea88.tar.gz")

_PAPERS_LANGUAGES = (
    "eng_Latn fra_Latn deu_Latn spa_Latn zho_Hans arb_Arab tur_Latn jpn_Jpan pol_Latn nld_Latn "
    "swh_Latn ben_Beng tel_Telu amh_Ethi afr_Latn"
)


def _parse(path: Path, _: Split) -> Iterator[UpstreamRow]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            yield row["index_id"], row["text"], row["category"]


SIB200 = Benchmark(
    name="sib200",
    credit="SIB-200, by Adelani et al., with text from FLORES-200 (CC BY-SA 4.0)",
    labels_file=Path(__file__).with_name("sib200-labels.toml"),
    languages=tuple(_PAPERS_LANGUAGES.split()),
    regrouping={"ar": "high", "ja": "high"},
    archive=ARCHIVE,
    data_folder="data/annotated",
    files={Split.DISCOVERY: ("{}/train.tsv", "{}/dev.tsv"), Split.TEST: ("{}/test.tsv",)},
    parse=_parse,
)
