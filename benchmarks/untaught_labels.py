"""What a label with few or no examples keeps of its zero-shot recall, and what that costs the rest.

Three times over, a tenth of the labels lose their training rows. No test row is read.
"""

import argparse
import csv
import tempfile
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from langlane import Client
from langlane.datasets import DatasetRequest, open_dataset
from langlane.datasets.dataset import Split
from langlane.learning.teaching import LearningOptions, Teacher
from langlane.policies.labels import split_labels
from langlane.storage.policies.learning import LabelledRow
from langlane.text.parts import Request

SETS = ("sib200:en", "sib200:sw", "massive:en", "massive:sw", "nlupp-banking:en")
DRAWS = 3


def read_set(name, data, cache):
    source, language = name.split(":")
    if source != "nlupp-banking":
        dataset = open_dataset(DatasetRequest(source, data, languages=(language,)), cache)
        examples = dataset.read(Split.DISCOVERY)
        return dataset.labels, [LabelledRow(e.id, language, e.text, e.label) for e in examples]
    with (data / source / "train.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            LabelledRow(str(n), language, row["text"], row["label"] or "none")
            for n, row in enumerate(csv.DictReader(file))
        ]
    return data / source / "labels.toml", rows


def flags(said, labels):
    sets = [split_labels(each, labels) for each in said]
    return np.array([[label.name in its for label in labels] for its in sets])


def measure(client, policy, rows, sizes):
    """Yields, for each size and way, the scarce labels' recall and the others' Macro-F1."""
    labels, truth = policy.labels, flags([row.label for row in rows], policy.labels)
    order = sorted(range(len(rows)), key=lambda row: zlib.crc32(rows[row].key.encode()))
    scored, pool = order[: len(order) * 2 // 5], order[len(order) * 2 // 5 :]
    teacher = Teacher(client.deployment, policy, rows, LearningOptions())
    zero_shot = client.deployment.models.classifier(policy.direct_encoder, labels)
    guesses = zero_shot.label([Request(rows[row].text) for row in scored], policy)
    shuffled, tenth = np.random.default_rng(0).permutation(len(labels)), max(1, len(labels) // 10)
    for size in sizes:
        found, expected, f1s = defaultdict(int), 0, defaultdict(list)
        for draw in range(DRAWS):
            scarce = shuffled[draw * tenth : (draw + 1) * tenth]
            kept = [row for row in pool if not truth[row, scarce].any()]
            for label in scarce:
                kept += [row for row in pool if truth[row, label]][:size]
            model = teacher.fit(kept)
            ways = {
                "zero-shot": guesses,
                "heads alone": teacher.predict(
                    replace(model, zero_shot_floors={}), scored, as_served=True
                ),
                "served": teacher.predict(model, scored, as_served=True),
            }
            expected += truth[scored][:, scarce].sum()
            for way, verdicts in ways.items():
                said = flags([verdict.label for verdict in verdicts], labels)
                hits = (said & truth[scored]).sum(axis=0)
                f1 = 2 * hits / (said.sum(axis=0) + truth[scored].sum(axis=0)).clip(min=1)
                found[way] += hits[scarce].sum()
                f1s[way].append(np.delete(f1, scarce).mean())
        for way in found:
            yield size, way, found[way] / expected, np.mean(f1s[way])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[0, 2])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Client(home=home) as client:
        for name in options.sets:
            labels, rows = read_set(name, options.data, client.settings.cache)
            policy = client.build_policy(labels, "R0")
            for size, way, recall, f1 in measure(client, policy, rows, options.sizes):
                print(f"{name}, {size} examples, {way}: recall {recall:.2f}, others' F1 {f1:.3f}")


if __name__ == "__main__":
    main()
