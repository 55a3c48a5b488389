"""Fits the wide lane's bridge on English text from WordNet 3.0 (Princeton University).

Debian's wordnet-base has that text. Policies pin a bridge by its name, so give a new fit a new one.
"""

import argparse
import random
import re
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from langlane.deployment import Deployment
from langlane.inference.encoders.bridge import Bridge
from langlane.inference.encoders.loading import load_encoder
from langlane.inference.vectors import unit
from langlane.policies.models import DIRECT_ENCODER, WIDE_ENCODER, EncoderRuntime, EncoderSpec
from langlane.settings import load_settings

# Example sentences are most like messages, and single words most like labels.
DEFINITIONS, EXAMPLES, WORDS = 10_000, 30_000, 10_000
SHORTEST_EXAMPLE_WORDS = 3
PENALTY = 0.5


def read_texts(folder: Path) -> list[str]:
    definitions, examples, words = set(), set(), set()
    for file in folder.glob("data.*"):
        for line in file.read_text(encoding="ascii").splitlines():
            # The licence at the top is indented.
            if line.startswith(" "):
                continue
            head, gloss = line.split(" | ", 1)
            definitions.add(gloss.partition('; "')[0].strip())
            examples.update(re.findall(r'"([^"]+)"', gloss))
            words.add(head.split()[4].partition("(")[0].replace("_", " "))
    sentences = {text for text in examples if len(text.split()) >= SHORTEST_EXAMPLE_WORDS}
    draws = ((definitions, DEFINITIONS), (sentences, EXAMPLES), (words, WORDS))
    return [text for its, count in draws for text in random.Random(0).sample(sorted(its), count)]


def fit(texts: list[str]) -> Bridge:
    resources = Deployment(load_settings()).resources
    wide, direct = (
        load_encoder(
            EncoderSpec(**ref.model_dump(), runtime=EncoderRuntime.ONNX_INT8), resources
        ).encode(texts)
        for ref in (WIDE_ENCODER, DIRECT_ENCODER)
    )
    ridge = Ridge(PENALTY).fit(wide.astype(float), direct)
    joined = np.hstack([unit(ridge.predict(wide)), wide])
    return Bridge(weights=ridge.coef_, bias=ridge.intercept_, mean=joined.mean(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    arguments = parser.parse_args()
    arguments.output.write_bytes(fit(read_texts(arguments.wordnet)).to_bytes())


if __name__ == "__main__":
    main()
