"""How often a lane gives the same label in int8 as with --exact, on random test rows."""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.labelled_sets import NAMES, read
from langlane import Client
from langlane.datasets.dataset import Split
from langlane.messages import Lane
from langlane.replay.scoring import macro_f1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--lane", type=Lane, default=Lane.WIDE, help="wide or direct")
    parser.add_argument("--sets", nargs="+", choices=NAMES, default=NAMES[:3])
    parser.add_argument("--rows", type=int, default=1020)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Client(home=Path(home)) as client:
        for name in arguments.sets:
            labels, rows = read(name, Split.TEST, arguments.data, client.settings.cache)
            policies = [client.build_policy(labels, exact=exact) for exact in (False, True)]
            rows = [row for row in rows if policies[0].lane_for(row.language) is arguments.lane]
            rows = random.Random(0).sample(rows, min(arguments.rows, len(rows)))
            messages = [{"text": row.text, "language": row.language} for row in rows]
            int8, fp32 = (
                [result.label for result in client.classify(messages, policy=policy)]
                for policy in policies
            )
            same = fmean(a == b for a, b in zip(int8, fp32, strict=True))
            truth = [row.label for row in rows]
            print(
                f"{name}, {len(rows):,} rows: {same:.1%} the same. Macro-F1 "
                f"{macro_f1(truth, fp32):.4f} in fp32, {macro_f1(truth, int8):.4f} in int8",
                flush=True,
            )


if __name__ == "__main__":
    main()
