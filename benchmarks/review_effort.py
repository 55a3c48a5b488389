"""SIB-200's discovery rows as live traffic, with a reviewer who is asked only about disagreements.

Counts the labels that certify translation for te, bn and am. Then one language's translations turn
into those of other sentences, and it counts the messages until the alarm and the way back.
"""

import argparse
import csv
import math
import random
import statistics
import tempfile
from pathlib import Path

from langlane import Client
from langlane.datasets import DatasetRequest, open_dataset
from langlane.datasets.dataset import Split
from langlane.policies.presets import TIERS

LANGUAGES = ("te", "bn", "am")
# Declared, so that each has the error budget that it would have among the papers' fourteen.
DECLARED = [code for codes in TIERS.values() for code in codes if code not in ("en", "pt", "ro")]
HEALTHY_MESSAGES = 500
MESSAGES_AT_ONCE = 5


def start(client, task, dataset, translations, lanes=""):
    policy = Path(client.settings.home, f"{task}.toml")
    policy.write_text(f'base = "R0"\nlanguages = {DECLARED}\n[lanes]\n{lanes}')
    client.init(
        {label.name: label.text for label in dataset.labels}, policy, translations=translations
    )


def send(client, examples):
    client.enqueue(
        {"id": f"{e.language}{e.id}", "text": e.text, "language": e.language} for e in examples
    )
    client.work(drain=True)


def review(client, truths, limit):
    items = client.audits(limit)
    client.feedback({item.id: truths[item.id] for item in items}, audit=True)
    client.lifecycle().catch_up()
    return items


def labels_to_certify(client, examples, truths):
    send(client, examples)
    asked = []
    while items := review(client, truths, 1):
        asked += [item.language for item in items]
    crossed = {trial.language for trial in client.lifecycle().trials() if trial.crossed}
    return {code: asked.count(code) if code in crossed else math.inf for code in LANGUAGES}


def delays(client, examples, truths):
    send(client, examples[:HEALTHY_MESSAGES])
    review(client, truths, HEALTHY_MESSAGES)
    alarm_at = None
    for end in range(HEALTHY_MESSAGES + MESSAGES_AT_ONCE, len(examples), MESSAGES_AT_ONCE):
        send(client, examples[end - MESSAGES_AT_ONCE : end])
        review(client, truths, MESSAGES_AT_ONCE)
        if alarm_at is None and any(trial.alarmed_at for trial in client.lifecycle().trials()):
            alarm_at = end - HEALTHY_MESSAGES
        if client.lifecycle().proposal() is not None:
            return alarm_at, end - HEALTHY_MESSAGES
    return alarm_at, None


def spoil(translations, examples, target):
    with translations.open(encoding="utf-8", newline="") as file:
        english = {row["text"]: row["translation"] for row in csv.DictReader(file, delimiter="\t")}
    outputs = [english[example.text] for example in examples]
    outputs[HEALTHY_MESSAGES:] = outputs[: len(outputs) - HEALTHY_MESSAGES]
    with target.open("w", encoding="utf-8", newline="") as file:
        rows = ((e.language, e.text, output) for e, output in zip(examples, outputs, strict=True))
        csv.writer(file).writerows([("language", "text", "translation"), *rows])
    return target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--translations", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--drifting", default="bn", help="the language whose translator turns bad")
    options = parser.parse_args()
    efforts = []
    for run in range(options.runs):
        with tempfile.TemporaryDirectory() as home:
            with Client("effort", home=home, audit_rate=1, challengers="translate") as client:
                dataset = open_dataset(
                    DatasetRequest("sib200", options.data, languages=LANGUAGES),
                    client.settings.cache,
                )
                examples = dataset.read(Split.DISCOVERY)
                random.Random(run).shuffle(examples)
                truths = {f"{e.language}{e.id}": e.label for e in examples}
                start(client, "effort", dataset, options.translations)
                efforts.append(labels_to_certify(client, examples, truths))
            with Client("drift", home=home, audit_rate=1, challengers="translate") as client:
                stream = [example for example in examples if example.language == options.drifting]
                spoilt = spoil(options.translations, stream, Path(home, "spoilt.csv"))
                start(client, "drift", dataset, spoilt, f'{options.drifting} = "translate"')
                print(
                    efforts[-1],
                    "alarm and proposal after:",
                    delays(client, stream, truths),
                    flush=True,
                )
    print(
        "Median labels:",
        {code: statistics.median(each[code] for each in efforts) for code in LANGUAGES},
    )


if __name__ == "__main__":
    main()
