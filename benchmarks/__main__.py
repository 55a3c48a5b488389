"""Runs every speed benchmark, one after another. It takes about 45 minutes on two cores."""

import argparse
import subprocess
import sys
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="has sib200, massive and banking77"
    )
    parser.add_argument("--only", nargs="+", help="such as throughput or pages")
    options = parser.parse_args()
    sentences = sorted(options.data.glob("sib200/*/*.tsv"))
    utterances = [*sorted(options.data.glob("massive/*.jsonl")), "--text-column", "utt"]
    for name, *arguments in (
        ("throughput", *sentences),
        ("throughput", *utterances, "--limit", "8000"),
        ("throughput", *sentences, "--wide", "--limit", "600"),
        ("throughput", *utterances, "--wide", "--limit", "2000"),
        ("commands", options.data / "banking77" / "test.csv", "--label-column", "category"),
        ("http_load", *utterances),
        ("two_workers", *utterances),
        ("pages",),
        ("translation",),
        ("monitor_cost",),
        ("scale",),
    ):
        if name in (options.only or [name]):
            print(f"\n== {name}", flush=True)
            subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)


if __name__ == "__main__":
    main()
