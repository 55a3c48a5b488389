"""How often do the learned lane's trials certify a language when labels are drawn at random?"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from langlane import Client
from langlane.datasets import DatasetRequest, open_dataset
from langlane.datasets.dataset import Split
from langlane.learning.prequential import predict_ahead
from langlane.learning.teaching import LearningOptions, Teacher
from langlane.statistics.evalue import first_crossing, log_e_path
from langlane.storage.policies.learning import LabelledRow

ALPHA = 0.05
LANGUAGES = ("en", "sw", "te")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--sentences", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Client(home=home) as client:
        dataset = open_dataset(
            DatasetRequest("sib200", options.data, languages=LANGUAGES), client.settings.cache
        )
        policy, examples = client.build_policy(dataset.labels, "R0"), dataset.read(Split.DISCOVERY)
        ids = sorted({example.id for example in examples})[: options.sentences]
        examples = [example for example in examples if example.id in ids]
        texts, names = (
            [example.text for example in examples],
            [label.name for label in dataset.labels],
        )
        direct = [result.label for result in client.classify(texts, policy=policy)]
        encoder = client.deployment.models.encoder(policy.direct_encoder)
        # The texts never change, so they are encoded once.
        vectors, label_vectors = (
            encoder.encode(texts),
            encoder.encode_labels([each.text for each in dataset.labels]),
        )
        encoder.encode, encoder.encode_labels = lambda _: vectors, lambda _: label_vectors
        certified = 0
        for seed in range(options.seeds):
            # All versions of a sentence share its label, as they would leak it to one another.
            truth = dict(zip(ids, np.random.default_rng(seed).choice(names, len(ids)), strict=True))
            rows = [LabelledRow(e.id, e.language, e.text, truth[e.id]) for e in examples]
            outcomes = {language: [] for language in LANGUAGES}
            for row, label in predict_ahead(
                Teacher(client.deployment, policy, rows, LearningOptions()), seed
            ).items():
                outcomes[rows[row].language].append(
                    int(label == rows[row].label) - int(direct[row] == rows[row].label)
                )
            paths = (log_e_path(np.array(each)) for each in outcomes.values())
            certified += any(
                first_crossing(path, len(LANGUAGES) / ALPHA) is not None for path in paths
            )
    print(f"{certified} of {options.seeds} seeds certified a language.")


if __name__ == "__main__":
    main()
