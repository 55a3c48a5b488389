"""The labelled sets that the accuracy benchmarks read, each from its own folder."""

import csv

from langlane.datasets import DatasetRequest, open_dataset
from langlane.datasets.dataset import Example, Split
from langlane.intake.labels_file import parse_labels

NAMES = ("sib200", "massive", "sib200-more", "banking77", "clinc150")
_LABEL_COLUMNS = {"banking77": "category", "clinc150": "label"}
# CLINC150's out-of-scope rows fit none of its labels.
_OUT_OF_SCOPE = "oos"


def read(name, split, data, cache):
    """The labels, and the rows of the split."""
    if name in _LABEL_COLUMNS:
        return _read_english(data / name, split, _LABEL_COLUMNS[name])
    request = DatasetRequest(name, data)
    if name == "sib200-more":
        languages = tuple(sorted(folder.name for folder in (data / name).iterdir()))
        request = DatasetRequest("sib200", data / name, languages=languages)
    dataset = open_dataset(request, cache)
    return dataset.labels, dataset.read(split)


def _read_english(folder, split, column):
    path = folder / ("test.csv" if split is Split.TEST else "train.csv")
    with path.open(encoding="utf-8", newline="") as file:
        rows = [Example("", "en", row["text"], row[column]) for row in csv.DictReader(file)]
    rows = [row for row in rows if row.label != _OUT_OF_SCOPE]
    return parse_labels(sorted({row.label for row in rows})), rows
