import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest
from huggingface_hub import constants

from langlane.errors import ModelUnavailableError
from langlane.inference.machine import Resources
from langlane.inference.translators.loading import pin_translator
from tests.hub import COMMIT, Hub

LABELS = ["billing", "login"]


class NotFound(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub_with(tmp_path, monkeypatch):
    """A hub whose every model translates from `source_lang`, or which has none without it."""

    @contextmanager
    def serve(source_lang=None):
        files = {
            "config.json": json.dumps({"model_type": "marian"}).encode(),
            "tokenizer_config.json": json.dumps({"source_lang": source_lang}).encode(),
            "model.safetensors": b"weights",
        }
        with Hub(files) as hub:
            if source_lang is None:
                hub.RequestHandlerClass = NotFound
            template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(constants, "ENDPOINT", hub.url)
            monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
            monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
            monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
            monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
            threading.Thread(target=hub.serve_forever, args=[0.01]).start()
            try:
                yield hub
            finally:
                hub.shutdown()

    return serve


@pytest.fixture
def freeze(embedded, tmp_path):
    with embedded.client(cache=tmp_path / "cache") as client:
        yield lambda name: client.build_policy(LABELS, "R3", translators=[name])


@pytest.mark.parametrize("revision", ["", f"@{COMMIT}"])
def test_an_id_that_was_never_published_is_refused_at_freezing(hub_with, freeze, revision):
    with hub_with(), pytest.raises(ModelUnavailableError, match="opus-mt-sw-en does not exist"):
        freeze(f"Helsinki-NLP/opus-mt-sw-en{revision}")


def test_the_refusal_names_a_model_for_the_language(hub_with, tmp_path):
    with hub_with(), pytest.raises(ModelUnavailableError, match="Portuguese, name facebook/m2m100"):
        pin_translator("Helsinki-NLP/opus-mt-pt-en", Resources(tmp_path, 1))


@pytest.mark.parametrize(("name", "languages"), [("eo", ["eo"]), ("ROMANCE", ["pt", "ro"])])
def test_a_published_id_that_the_catalog_lacks_is_accepted(hub_with, freeze, name, languages):
    with hub_with("+".join(languages)):
        policy = freeze(f"Helsinki-NLP/opus-mt-{name}-en")

    assert {code: spec.revision for code, spec in policy.translators.items()} == dict.fromkeys(
        languages, COMMIT
    )


def test_a_known_id_asks_nobody(hub_with, freeze):
    with hub_with() as hub:
        assert list(freeze("Helsinki-NLP/opus-mt-de-en").translators) == ["de"]

    assert hub.requests == 0
