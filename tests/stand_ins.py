"""Models that cost nothing, for tests whose subject is the queues or the evidence."""

import zlib

import numpy as np

from langlane.inference import loaded_models, presence
from tests.samples import LABELS

WORDS = list(LABELS)


class KeywordEncoder:
    """A text's vector points at the first label name in it, or at one that its hash picks."""

    def encode(self, texts):
        return np.eye(len(WORDS), dtype=np.float32)[[self._axis(text) for text in texts]]

    def encode_labels(self, texts):
        return self.encode(
            [
                WORDS[list(LABELS.values()).index(text) if text in LABELS.values() else n]
                for n, text in enumerate(texts)
            ]
        )

    def _axis(self, text):
        word = text.partition(" ")[0]
        return WORDS.index(word) if word in WORDS else zlib.crc32(text.encode()) % len(WORDS)


class SecondWordTranslator:
    """Drops the first word, so that a text's second word is the translate lane's label."""

    def to_english(self, texts, language):
        return [text.partition(" ")[2] for text in texts]


def install(set_attribute=setattr):
    set_attribute(loaded_models, "load_encoder", lambda spec, resources: KeywordEncoder())
    set_attribute(loaded_models.TranslatorPool, "get", lambda self, spec: SecondWordTranslator())
    set_attribute(loaded_models.LoadedModels, "prepare_translator", lambda self, spec: None)
    set_attribute(presence, "stamp_of", lambda spec, cache_dir: frozenset())
    set_attribute(presence, "loads_offline", lambda spec, cache_dir: True)


def main():
    from langlane.cli import main as command_line

    install()
    command_line.main()
