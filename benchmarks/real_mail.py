"""Text preparation: Macro-F1 of rows wrapped in mail, detection, and what preparation costs.

The wrappers are model-written. `develop` goes with train and dev rows, and `measure`, which shares
no wrapper with it, with test rows.
"""

import argparse
import html
import random
import tempfile
import textwrap
import time
import tomllib
from pathlib import Path

from benchmarks.labelled_sets import read
from langlane import Client
from langlane.datasets.dataset import Split
from langlane.messages import MAX_TEXT_CHARACTERS, Lane
from langlane.policies.models import UNPREPARED, Detection, Preparation
from langlane.replay.scoring import macro_f1
from langlane.router.routing import languages_of
from langlane.text.links import has_words
from langlane.text.preparation import prepare
from langlane.text.windows import windows

ON = Preparation()
WRAPPERS = tomllib.loads(Path(__file__).with_name("mail_wrappers.toml").read_text(encoding="utf-8"))
SMALL_TALK = [
    "I have been with you for many years and have always been happy.",
    "My sister recommended you to me when I moved to this town.",
    "We spent the last weeks at the seaside and came home on Sunday.",
    "Sorry that this is getting so long.",
    "It has been a busy month for the whole family.",
    "My neighbour said that I should simply write to you.",
    "I am not very good with these things.",
    "The garden needed a lot of work this spring.",
    "Our dog has been ill, but he is better now.",
]
HOSTILE = [
    "word ",
    "A line.\n",
    "<div>x",
    "<b></i>",
    "> x\n",
    "a@",
    "From: a\n",
    "Thanks\n",
    "我。",
]


def wrapped(text, wrappers, rng):
    greeting, signature, thread = (
        rng.choice(wrappers[part]) for part in ("greetings", "signatures", "threads")
    )
    if rng.random() < 0.5:
        return "\n\n".join([greeting, textwrap.fill(text, 72), signature, thread])
    page, line_break = rng.choice(wrappers["pages"])
    mail = "\n\n".join([greeting, text.strip(), signature, thread])
    return page.format(html.escape(mail).replace("\n", line_break))


def buried(text, rng):
    sentences = rng.sample(SMALL_TALK, len(SMALL_TALK))
    sentences.insert(rng.randrange(len(sentences) + 1), text.strip().rstrip(".") + ".")
    return " ".join(sentences)


def accuracy(client, arguments):
    split = Split.TEST if arguments.wrappers == "measure" else Split.DISCOVERY
    for name in ("banking77", "massive"):
        labels, rows = read(name, split, arguments.data, client.settings.cache)
        rng = random.Random(0)
        rows = rng.sample(rows, arguments.rows)
        on = client.build_policy(labels, "R0")
        off = on.model_copy(update={"preparation": UNPREPARED})
        bare = [row.text for row in rows]
        mails = [wrapped(text, WRAPPERS[arguments.wrappers], rng) for text in bare]
        runs = {"bare": (bare, off), "in mail": (mails, on)}
        if arguments.long:
            runs["in small talk"] = ([buried(text, rng) for text in bare], on)
        if arguments.unprepared:
            runs |= {f"{n}, unprepared": (t, off) for n, (t, p) in runs.items() if p is on}
        for title, (texts, policy) in runs.items():
            found = [result.label for result in client.classify(texts, policy=policy)]
            score = macro_f1([row.label for row in rows], found)
            print(f"{name}, {len(rows)} rows, {title}: Macro-F1 {score:.4f}", flush=True)
        same = sum(prepare(m, ON).split() == t.split() for m, t in zip(mails, bare, strict=True))
        print(f"{name}: {same / len(rows):.1%} of the mails give back exactly their row")


def detection(client, arguments):
    split = Split.TEST if arguments.wrappers == "measure" else Split.DISCOVERY
    labels, rows = read("massive", split, arguments.data, client.settings.cache)
    policy = client.build_policy(labels, "starting")
    named = Detection(languages=tuple(sorted({row.language for row in rows})))
    for title, its in (("any", policy), ("named", policy.model_copy(update={"detection": named}))):
        found = languages_of([(row.text, None) for row in rows], its, client.settings.cache)
        pairs = [(row.language, code) for row, code in zip(rows, found, strict=True)]
        english = [its.lane_for(code) is not Lane.DIRECT for true, code in pairs if true == "en"]
        print(
            f"{title}: {sum(a == b for a, b in pairs) / len(pairs):.2%} of {len(pairs):,} right, "
            f"{sum(english) / len(english):.2%} of English sent off the direct lane"
        )


def cpu_s(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def all_stages(texts):
    for text in texts:
        has_words(prepare(text, ON))
        windows(prepare(text, ON), ON)


def cost(client, arguments):
    labels, rows = read("sib200", Split.DISCOVERY, arguments.data, client.settings.cache)
    texts = [row.text for row in random.Random(0).sample(rows, arguments.rows)]
    policy = client.build_policy(labels, "R0")
    encoder = client.deployment.models.encoder(policy.direct_encoder)
    all_stages(["Hi,\nwarm up"])
    parts = [part for text in texts for part in windows(prepare(text, ON), ON).windows[0]]
    added, replaced = list(set(parts) - set(texts)), list(set(texts) - set(parts))
    encoding, preparing = cpu_s(encoder.encode, texts), cpu_s(all_stages, texts)
    windowing = cpu_s(encoder.encode, added) - cpu_s(encoder.encode, replaced)
    print(
        f"SIB-200, of the encoder's time: preparing {preparing / encoding:.1%} "
        f"({preparing / len(texts) * 1e6:.0f} µs a row), more windows {windowing / encoding:.1%}"
    )
    for unit in HOSTILE:
        sizes = (MAX_TEXT_CHARACTERS // 10, MAX_TEXT_CHARACTERS)
        times = [cpu_s(prepare, "</p>\n" + unit * (size // len(unit)), ON) for size in sizes]
        print(f"{unit!r} to 100,000 and 1,000,000 characters: {times[0]:.2f} s, {times[1]:.2f} s")


def main():
    parts = {part.__name__: part for part in (accuracy, detection, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--wrappers", choices=WRAPPERS, default="measure")
    parser.add_argument("--rows", type=int, default=600)
    parser.add_argument("--long", action="store_true", help="also bury each row in small talk")
    parser.add_argument("--unprepared", action="store_true", help="also run with preparation off")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Client(home=Path(home)) as client:
        for part in arguments.parts:
            parts[part](client, arguments)


if __name__ == "__main__":
    main()
