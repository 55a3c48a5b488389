"""Benchmark rows inside forms, replies and banners: is the request read, and labelled as well?

The wrappers are model-written, by writers that saw nothing of the rules. `develop` goes with train
and dev rows. `measure` goes with test rows, and is in languages that the rules have no words for.
"""

import argparse
import html
import random
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

from benchmarks.labelled_sets import read
from langlane import Client
from langlane.datasets.dataset import Split
from langlane.replay.scoring import macro_f1
from langlane.text.links import LETTER
from langlane.text.preparation import prepare, take_apart


class Figures(NamedTuple):
    bare_f1: float
    wrapped_f1: float
    # Shares of the wrapped rows. A request is missing if no text that is labelled holds it, and
    # passed over if it is only a rival of the lines that were chosen.
    missing: float
    passed_over: float
    needs_review: float
    other_language: float


def read_wrappers(name):
    path = Path(__file__).with_name("wrappers") / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))["wrapper"]


def wrap_all(texts, wrappers):
    """Each wrapper in turn. The older mail in a reply is another of the rows."""
    for place, text in enumerate(texts):
        wrapper = wrappers[place % len(wrappers)]
        escaped = html.escape if wrapper.get("html") else str
        older = texts[(place + len(texts) // 2) % len(texts)]
        yield wrapper["text"].replace("{request}", escaped(text)).replace("{older}", escaped(older))


def _holds(read_texts, request):
    def letters(text):
        return "".join(LETTER.findall(text.casefold()))

    return letters(request) in letters("".join(read_texts))


def measure(client, policy, rows, wrappers):
    """`rows` have a `text` and a `label`."""
    bare, preparation = [row.text.strip() for row in rows], policy.preparation
    wrapped = list(wrap_all(bare, wrappers))
    before, after = (client.classify(texts, policy=policy) for texts in (bare, wrapped))
    classifier = client.deployment.models.classifier(policy.direct_encoder, policy.labels)
    requests = classifier.choose([take_apart(text, preparation) for text in wrapped], preparation)
    chosen, in_any = [], []
    for text, request in zip(bare, requests, strict=True):
        # A row's own "Hi," or "Thanks!" is no part of its request.
        proper = prepare(f"{text}\n", preparation)
        chosen.append(_holds([request.whole], proper))
        rivals = (rival.text for rival in request.rivals)
        in_any.append(chosen[-1] or _holds([request.whole, *rivals], proper))
    truth, count = [row.label for row in rows], len(rows)
    return Figures(
        bare_f1=macro_f1(truth, [result.label for result in before]),
        wrapped_f1=macro_f1(truth, [result.label for result in after]),
        missing=in_any.count(False) / count,
        passed_over=(sum(in_any) - sum(chosen)) / count,
        needs_review=sum(result.needs_review for result in after) / count,
        other_language=sum(a.language != b.language for a, b in zip(before, after, strict=True))
        / count,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--wrappers", choices=("develop", "measure"), default="measure")
    parser.add_argument("--rows", type=int, default=2160)
    parser.add_argument("--sets", nargs="+", default=("banking77", "massive", "sib200"))
    arguments = parser.parse_args()
    split = Split.TEST if arguments.wrappers == "measure" else Split.DISCOVERY
    wrappers = read_wrappers(arguments.wrappers)
    with tempfile.TemporaryDirectory() as home, Client(home=Path(home)) as client:
        for name in arguments.sets:
            labels, rows = read(name, split, arguments.data, client.settings.cache)
            rows = random.Random(0).sample(rows, arguments.rows)
            figures = measure(client, client.build_policy(labels, "R0"), rows, wrappers)
            shown = ", ".join(f"{key} {value:.4f}" for key, value in figures._asdict().items())
            print(f"{name}, {len(rows):,} rows: {shown}", flush=True)


if __name__ == "__main__":
    main()
