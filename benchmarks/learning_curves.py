"""Test Macro-F1 by labels per class: the learned lane, logistic regression on the same embeddings,
and SetFit from the same encoder. Times are CPU seconds, and include encoding the training rows."""

import argparse
import csv
import json
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from langlane import Client
from langlane.datasets import DatasetRequest, open_dataset
from langlane.datasets.dataset import Example, Split
from langlane.inference.model_store import fetch
from langlane.intake.labels_file import parse_labels
from langlane.replay.scoring import macro_f1

HERE = Path(__file__).parent
SETS = ("sib200:en", "sib200:am", "massive:en", "massive:sw", "banking77:en")


def read_set(name, data, cache):
    source, language = name.split(":")
    if source != "banking77":
        dataset = open_dataset(DatasetRequest(source, data, languages=(language,)), cache)
        return dataset.labels, *map(dataset.read, Split)
    splits = []
    for split in ("train", "test"):
        with (data / source / f"{split}.csv").open(encoding="utf-8", newline="") as file:
            rows = enumerate(csv.DictReader(file))
            splits.append(
                [Example(str(n), language, row["text"], row["category"]) for n, row in rows]
            )
    return parse_labels(sorted({example.label for example in splits[0]})), *splits


def some_of_each(examples, per_class, seed):
    by_label = defaultdict(list)
    for example in random.Random(seed).sample(examples, len(examples)):
        by_label[example.label].append(example)
    return [example for alike in by_label.values() for example in alike[:per_class]]


def own_and_logistic(encoder, labels, rows, test, test_vectors):
    from langlane.inference.learned.examples import Examples
    from langlane.inference.learned.training import train

    started = time.process_time()
    names, texts = np.array([label.name for label in labels]), [label.text for label in labels]
    ids, languages, inputs, truth = map(list, zip(*rows, strict=True))
    vectors = encoder.encode(inputs)
    examples = Examples(inputs, languages, np.equal.outer(truth, names), ids, vectors)
    model = train(examples, texts, encoder.encode_labels(texts))
    seconds = time.process_time() - started
    chances = model.predict(
        [e.text for e in test], [e.language for e in test], test_vectors.__getitem__
    )
    # The vectors have unit length, which scikit-learn's default penalty would flatten.
    logistic = LogisticRegression(C=10, max_iter=300).fit(vectors, truth)
    return names[chances.argmax(axis=1)], logistic.predict(test_vectors), seconds


def setfit(python, model, steps, rows, test):
    job = {"model": str(model), "steps": steps, "test": [example.text for example in test]}
    job |= {"texts": [row.text for row in rows], "labels": [row.label for row in rows]}
    command = [python, HERE / "setfit_peer.py"]
    done = subprocess.run(
        command, input=json.dumps(job), text=True, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--sizes", nargs="*", type=int, default=[2, 5, 8, 16, 32, 1000])
    parser.add_argument("--setfit-steps", type=int, default=0, help="at 8 labels per class")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer-python", default=HERE.parent / ".venv-peer" / "bin" / "python")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Client(home=home) as client:
        spec, cache = client.build_policy(["a", "b"], "R0").direct_encoder, client.settings.cache
        encoder = client.deployment.models.encoder(spec)
    for name in options.sets:
        labels, pool, test = read_set(name, options.data, cache)
        truth = [example.label for example in test]
        vectors = encoder.encode([example.text for example in test if options.sizes])
        for size in options.sizes:
            rows = some_of_each(pool, size, options.seed)
            own, logistic, seconds = own_and_logistic(encoder, labels, rows, test, vectors)
            scores = f"{macro_f1(truth, own):.3f} in {seconds:.1f} s, "
            scores += f"logistic {macro_f1(truth, logistic):.3f}"
            print(f"{name}, {size} a class, {len(rows)} labels: learned {scores}", flush=True)
        if options.setfit_steps:
            rows = some_of_each(pool, 8, options.seed)
            peer = setfit(options.peer_python, fetch(spec, cache), options.setfit_steps, rows, test)
            score = macro_f1(truth, peer["labels"])
            print(f"{name}, 8 a class: SetFit {score:.3f} in {peer['seconds']:.0f} s", flush=True)


if __name__ == "__main__":
    main()
