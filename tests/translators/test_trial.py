import json
import shutil

import pytest
import torch

from langlane.errors import ModelUnavailableError
from langlane.inference.machine import Resources
from langlane.inference.sealed_folders import Condition
from langlane.inference.translators.loading import inspect_translator, prepare_translator
from langlane.inference.translators.trial import try_conversion


@pytest.fixture
def conversion(tiny_specs, scratch_resources, tmp_path):
    folder = prepare_translator(tiny_specs["marian"], scratch_resources)
    return shutil.copytree(folder, tmp_path / "conversion")


def rewrite(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_bytes()))))


def test_a_model_that_converts_but_says_nothing_is_refused_and_not_kept(tiny_specs, tmp_path):
    source = shutil.copytree(tiny_specs["marian"].model, tmp_path / "source")
    weights = torch.load(source / "pytorch_model.bin")
    weights["model.decoder.layers.1.fc2.weight"].fill_(float("nan"))
    torch.save(weights, source / "pytorch_model.bin")
    spec = tiny_specs["marian"].model_copy(update={"model": str(source)})
    resources = Resources(tmp_path / "cache", 1)

    with pytest.raises(ModelUnavailableError, match=r"cannot translate: .*another translator"):
        prepare_translator(spec, resources)

    assert inspect_translator(spec, resources).condition is Condition.ABSENT
    assert not list(resources.cache_dir.rglob("model.bin"))


def test_a_conversion_that_cannot_be_loaded_gets_one_line(conversion):
    (conversion / "model.bin").write_bytes((conversion / "model.bin").read_bytes()[:999])

    with pytest.raises(ModelUnavailableError, match=r"^[^\n]*cannot translate: \w[^\n]*$"):
        try_conversion("my/model", conversion)


def test_only_a_published_model_must_get_the_gist(conversion):
    def misspell(tokens):
        return [token.replace("r", "ř") for token in tokens]

    try_conversion("Helsinki-NLP/opus-mt-de-en", conversion)
    vocabulary = json.loads((conversion / "shared_vocabulary.json").read_bytes())
    (conversion / "shared_vocabulary.json").rename(conversion / "source_vocabulary.json")
    (conversion / "target_vocabulary.json").write_text(json.dumps(misspell(vocabulary)))

    try_conversion("my/model", conversion)
    with pytest.raises(ModelUnavailableError, match="gave 'I fořgot my passwořd"):
        try_conversion("Helsinki-NLP/opus-mt-de-en", conversion)


@pytest.mark.parametrize("tags", [["bn"], []])
def test_a_model_of_a_language_without_samples_passes(conversion, tags):
    rewrite(conversion / "checkpoint.json", lambda checkpoint: checkpoint | {"tags": tags})

    try_conversion("Helsinki-NLP/opus-mt-bn-en", conversion)
