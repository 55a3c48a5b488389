import json
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from langlane.errors import ModelUnavailableError
from langlane.inference.machine import Resources
from langlane.inference.model_store import fetch
from langlane.inference.translators.checkpoint import describe_checkpoint
from langlane.inference.translators.conversion import convert
from langlane.inference.translators.loading import (
    TranslatorPool,
    inspect_coverage,
    prepare_translator,
)
from langlane.inference.translators.prompts import Prompts
from langlane.inference.translators.vocabulary import TranslatorVocabulary
from langlane.policies.models import ModelRef, TranslatorRuntime, TranslatorSpec
from langlane.policies.translator_catalog import known_coverage
from tests.damage import drop_checksums, zero_in_place
from tests.translators.tiny_models import load_translator


def write_checkpoint(folder, model_type, **tokenizer_config):
    (folder / "config.json").write_text(json.dumps({"model_type": model_type}))
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    return ModelRef(model=str(folder))


def run_python(script, spec, resources):
    preamble = (
        "import sys; from pathlib import Path\n"
        "from langlane.inference.translators.loading import *\n"
        f"spec = TranslatorSpec.model_validate_json({spec.model_dump_json()!r})\n"
        f"resources = Resources(Path({str(resources.cache_dir)!r}), 2)\n"
    )
    return subprocess.check_output([sys.executable, "-c", preamble + script], text=True)


@pytest.mark.parametrize(
    ("family", "published"),
    [
        ("marian", "Helsinki-NLP/opus-mt-de-en"),
        ("m2m100", "facebook/m2m100_418M"),
        ("nllb", "facebook/nllb-200-distilled-600M"),
    ],
)
def test_folder_covers_what_its_family_does(family, published, tiny_specs, scratch_resources):
    assert inspect_coverage(tiny_specs[family], scratch_resources) == set(known_coverage(published))


def test_marian_may_name_several_languages(tmp_path, scratch_resources):
    ref = write_checkpoint(tmp_path, "marian", source_lang="fr+fr_BE+tl+nob", target_lang="eng")

    assert inspect_coverage(ref, scratch_resources) == {"fr", "fil", "no"}


@pytest.mark.parametrize(
    ("model_type", "tokenizer_config", "cause"),
    [
        ("bert", {}, "model type is 'bert'"),
        ("marian", {"source_lang": "en", "target_lang": "de"}, "translates into 'de'"),
        ("marian", {"source_lang": "gmq", "target_lang": "en"}, "Set source_lang"),
        ("marian", {}, "Set source_lang"),
    ],
)
def test_unusable_model_is_explained(model_type, tokenizer_config, cause, tmp_path):
    ref = write_checkpoint(tmp_path, model_type, **tokenizer_config)

    with pytest.raises(ModelUnavailableError, match=cause):
        inspect_coverage(ref, Resources(tmp_path / "cache", 1))


def test_t5_with_language_tokens_is_prompted_as_madlad(flan_int8, user_resources, tmp_path):
    from tokenizers import Tokenizer

    source = fetch(flan_int8, user_resources.cache_dir)
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    tokenizer.add_tokens(["<2en>"])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "special_tokens.json").write_text("[]")
    ref = write_checkpoint(tmp_path, "t5")

    prompts = Prompts(describe_checkpoint(ref.model, tmp_path), TranslatorVocabulary(tmp_path))

    assert prompts.for_text("Habari", "sw").source_prefix == ("<2en>",)
    assert "sw" in inspect_coverage(ref, user_resources)
    assert inspect_coverage(flan_int8, user_resources) == {"de", "es", "fr", "pt", "ro"}


def test_licence_is_said_and_broken_weights_get_one_line(tiny_specs, tmp_path, caplog):
    source = shutil.copytree(tiny_specs["nllb"].model, tmp_path / "source")
    (source / "model.safetensors").write_bytes(b"cut short")

    with pytest.raises(ModelUnavailableError, match=r"^[^\n]*could not be converted: \w[^\n]*$"):
        convert("facebook/nllb-200-distilled-600M", "float32", source, tmp_path / "target")

    assert "CC-BY-NC-4.0: non-commercial" in caplog.text


def test_damaged_conversion_is_made_again(tiny_specs, scratch_resources, tmp_path):
    resources = Resources(shutil.copytree(scratch_resources.cache_dir, tmp_path / "cache"), 1)
    weights = prepare_translator(tiny_specs["marian"], resources) / "model.bin"
    whole = weights.read_bytes()
    zero_in_place(weights)

    load_translator(tiny_specs["marian"], resources)

    assert weights.read_bytes() == whole


@pytest.mark.parametrize("lost", ["model.bin", "config.json"])
def test_unverified_conversion_that_lost_a_file_and_its_source_is_refused(
    lost, tiny_specs, scratch_resources, tmp_path, monkeypatch
):
    def offline(ref, cache_dir):
        raise ModelUnavailableError("The hub cannot be reached.")

    resources = Resources(shutil.copytree(scratch_resources.cache_dir, tmp_path / "cache"), 1)
    folder = prepare_translator(tiny_specs["marian"], resources)
    drop_checksums(resources.cache_dir)
    (folder / lost).unlink()
    monkeypatch.setattr("langlane.inference.model_store.fetch", offline)

    with pytest.raises(ModelUnavailableError, match=f"Delete {folder}"):
        load_translator(tiny_specs["marian"], resources)


def test_imported_translations_cannot_be_loaded(scratch_resources):
    spec = TranslatorSpec(model="last-year", runtime=TranslatorRuntime.IMPORTED)

    with pytest.raises(ModelUnavailableError, match="imported translations"):
        load_translator(spec, scratch_resources)


def test_converted_model_runs_without_torch_or_the_hub(flan_int8, user_resources):
    prepare_translator(flan_int8, user_resources)
    script = """
translator = TranslatorPool(resources, capacity=1).get(spec)
english, = translator.to_english(["Ich habe mein Passwort vergessen."], "de")
print("password" in english.lower(), {"torch", "transformers", "huggingface_hub"} & {*sys.modules})
"""
    assert run_python(script, flan_int8, user_resources) == "True set()\n"


def test_pool_drops_the_least_recently_used(tiny_specs, scratch_resources):
    pool = TranslatorPool(scratch_resources, capacity=2)
    marian = weakref.ref(pool.get(tiny_specs["marian"]))
    nllb = weakref.ref(pool.get(tiny_specs["nllb"]))
    assert pool.get(tiny_specs["marian"]) is marian()

    pool.get(tiny_specs["m2m100"])

    assert nllb() is None
    assert marian() is not None


def test_pool_keeps_its_models_when_another_cannot_be_had(tiny_specs, scratch_resources, tmp_path):
    pool = TranslatorPool(scratch_resources, capacity=1)
    marian = weakref.ref(pool.get(tiny_specs["marian"]))

    with pytest.raises(ModelUnavailableError):
        pool.get(tiny_specs["nllb"].model_copy(update={"model": str(tmp_path / "missing")}))

    assert marian() is not None


@pytest.mark.skipif(sys.platform != "linux", reason="other allocators keep freed memory")
def test_pool_gives_memory_back(flan_fp32, flan_int8, user_resources):
    sizes = [
        Path(prepare_translator(spec, user_resources), "model.bin").stat().st_size
        for spec in (flan_fp32, flan_int8)
    ]
    script = """
import psutil
pool = TranslatorPool(resources, capacity=1)
for runtime in (TranslatorRuntime.CT2_FP32, TranslatorRuntime.CT2_INT8):
    pool.get(spec.model_copy(update={"runtime": runtime})).to_english(["Guten Tag"], "de")
    print(psutil.Process().memory_info().rss)
"""
    before, after = map(int, run_python(script, flan_fp32, user_resources).split())

    assert before - after > 0.7 * (sizes[0] - sizes[1])
