"""Accuracy and review flags with no labels: the default policy beside R0, with detection on."""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.labelled_sets import NAMES, read
from langlane import Client
from langlane.datasets.dataset import Split
from langlane.replay.scoring import macro_f1


def f1_of(pairs):
    return macro_f1([row.label for row, _ in pairs], [result.label for _, result in pairs])


def accuracy_of(pairs):
    return fmean(row.label == result.label for row, result in pairs) if pairs else float("nan")


def by_language(pairs):
    groups = defaultdict(list)
    for row, result in pairs:
        groups[row.language].append((row, result))
    return groups


def report(name, default, baseline):
    unflagged = [(row, result) for row, result in default if not result.needs_review]
    print(
        f"{name}, {len(default):,} rows: Macro-F1 {f1_of(default):.4f} (R0 {f1_of(baseline):.4f}), "
        f"accuracy {accuracy_of(default):.1%}, {len(unflagged) / len(default):.1%} unflagged "
        f"at {accuracy_of(unflagged):.1%}"
    )
    under_r0 = by_language(baseline)
    for language, pairs in by_language(default).items():
        lanes = Counter(result.lane for _, result in pairs).most_common()
        shares = ", ".join(f"{count / len(pairs):.1%} {lane}" for lane, count in lanes)
        print(f"  {language:4}{f1_of(pairs):.4f} (R0 {f1_of(under_r0[language]):.4f}): {shares}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--split", type=Split, default=Split.TEST, help="test or discovery")
    parser.add_argument("--rows", type=int, help="a random sample of each set")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Client(home=Path(home)) as client:
        for name in arguments.sets:
            labels, rows = read(name, arguments.split, arguments.data, client.settings.cache)
            rows = random.Random(0).sample(rows, min(arguments.rows or len(rows), len(rows)))
            runs = (
                client.classify([row.text for row in rows], labels=labels, policy=policy)
                for policy in ("starting", "R0")
            )
            report(name, *(list(zip(rows, results, strict=True)) for results in runs))


if __name__ == "__main__":
    main()
