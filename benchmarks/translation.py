"""Times the translator beside the papers' way and plain CTranslate2, at full size.

The weights are random and every output has 30 tokens, so this says nothing of quality.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

import ctranslate2
import torch
import transformers

from langlane.inference.machine import Resources, usable_cores
from langlane.inference.model_store import pin
from langlane.inference.translators import conversion, engine
from langlane.lanes.table import QUEUES
from langlane.messages import Queue
from langlane.policies.models import TranslatorRuntime, TranslatorSpec
from tests.translators import tiny_models

OUTPUT_TOKENS = 30
# The published models' vocabulary, width, layers, heads and feed-forward width.
SHAPES = {"marian": (58_101, 512, 6, 8, 2048), "nllb": (256_206, 1024, 12, 16, 4096)}


def build(family, folder):
    """A small checkpoint's tokenizer, filled up, with full-size weights."""
    size, width, layers, heads, hidden = SHAPES[family]
    getattr(tiny_models, f"build_{family}")(folder)
    for weights in (*folder.glob("*.bin"), *folder.glob("*.safetensors")):
        weights.unlink()
    config = transformers.AutoConfig.from_pretrained(folder)
    if family == "marian":
        *tokens, pad = json.loads((folder / "vocab.json").read_text())
        tokens += [*(f"filler{n}" for n in range(size - len(tokens) - 1)), pad]
        (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
        config.update(
            {
                "pad_token_id": size - 1,
                "decoder_start_token_id": size - 1,
                "decoder_vocab_size": size,
            }
        )
    config.update(
        {"vocab_size": size, "d_model": width, "max_position_embeddings": 512, "init_std": 0.02}
    )
    for side in ("encoder", "decoder"):
        config.update(
            {f"{side}_layers": layers, f"{side}_attention_heads": heads, f"{side}_ffn_dim": hidden}
        )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    model.save_pretrained(folder)
    return model


def sentences(tokenizer, count, seed):
    """Of 36 tokens on average, as SIB-200's are."""
    chance = random.Random(seed)
    words = [
        word.strip(".?").lower()
        for code, text, _ in tiny_models.PHRASES
        if code == "de"
        for word in text.split()
    ]
    found = []
    for _ in range(count):
        text, length = "", chance.randint(18, 50)
        while len(tokenizer(text).input_ids) < length:
            text += f" {chance.choice(words)}"
        found.append(text.strip())
    return found


def contestants(family, work):
    folder, cores = work / family, usable_cores()
    model, tokenizer = build(family, folder), tiny_models.load_tokenizer(folder)
    english = tiny_models.set_languages(tokenizer, "de")
    spec = TranslatorSpec(**pin(str(folder), work).model_dump(), runtime=TranslatorRuntime.CT2_INT8)
    # Random weights would not pass the trial of a conversion.
    conversion.try_conversion = lambda *_: None
    own = tiny_models.load_translator(spec, Resources(work, cores))
    engine.output_cap = lambda _: OUTPUT_TOKENS
    plain = ctranslate2.Translator(
        ctranslate2.converters.TransformersConverter(str(folder)).convert(str(work / "plain")),
        intra_threads=cores,
    )
    torch.set_num_threads(cores)

    def papers_way(texts):
        for start in range(0, len(texts), 8):
            inputs = tokenizer(texts[start : start + 8], padding=True, return_tensors="pt")
            lengths = {"min_new_tokens": OUTPUT_TOKENS, "max_new_tokens": OUTPUT_TOKENS}
            model.generate(**inputs, **lengths, num_beams=1, forced_bos_token_id=english)

    def plain_ctranslate2(texts):
        sources = [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(texts).input_ids]
        prefixes = english and [["eng_Latn"]] * len(texts)
        plain.translate_batch(sources, prefixes, max_decoding_length=OUTPUT_TOKENS)

    # langlane gets as many as a translate worker claims at once.
    return tokenizer, {
        "transformers, fp32, batch 8": (papers_way, 8 if family == "nllb" else 24),
        "CTranslate2, default settings": (plain_ctranslate2, 16 if family == "nllb" else 64),
        "langlane": (
            lambda texts: own.to_english(texts, "de"),
            QUEUES[Queue.TRANSLATE].capacity.messages,
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(SHAPES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for family in options.families:
        with tempfile.TemporaryDirectory() as work:
            tokenizer, timed = contestants(family, Path(work))
            rates = {name: [] for name in timed}
            for round_ in range(options.rounds):
                for name, (translate, count) in timed.items():
                    texts, started = sentences(tokenizer, count, round_), time.perf_counter()
                    translate(texts)
                    rates[name].append(count / (time.perf_counter() - started))
        for name, own in rates.items():
            ratio = statistics.median(
                a / b for a, b in zip(own, next(iter(rates.values())), strict=True)
            )
            print(
                f"{family:8}{name:32}{statistics.median(own):7.1f} sentences/s {ratio:6.1f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
