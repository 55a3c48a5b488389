"""Has a new conversion translate a sentence, before it is kept."""

import re
import sys
from pathlib import Path

from langlane.errors import ModelUnavailableError
from langlane.inference.translators.checkpoint import CHECKPOINT_FILE, Checkpoint
from langlane.inference.translators.child import as_child, problem_in_child
from langlane.policies.models import TranslatorRuntime, TranslatorSpec
from langlane.policies.translator_catalog import known_coverage, tags_by_language

_IN_ENGLISH = ("I forgot my password.", "Where is my parcel?")
_SENTENCES = {
    "de": ("Ich habe mein Passwort vergessen.", "Wo ist mein Paket?"),
    "fr": ("J'ai oublié mon mot de passe.", "Où est mon colis ?"),
    "es": ("He olvidado mi contraseña.", "¿Dónde está mi paquete?"),
    "ru": ("Я забыл свой пароль.", "Где моя посылка?"),
    "zh": ("我忘记了密码。", "我的包裹在哪里？"),
    "ar": ("نسيت كلمة المرور.", "أين طردي؟"),
}
# Even a poor translation has one of these.
_GIST = re.compile(r"forg[eo]t|password|where|parcel|package", re.IGNORECASE)


def try_conversion(model: str, folder: Path) -> None:
    if problem := problem_in_child([__name__, model, folder]):
        raise ModelUnavailableError(
            f"{model} was converted, but cannot translate: {problem}. The conversion was "
            "discarded. Check the model's weights and tokenizer, or name another translator."
        )


def _translate_here(model: str, folder: Path) -> None:
    from langlane.inference.translators.engine import SentenceTranslator

    checkpoint = Checkpoint.model_validate_json((folder / CHECKPOINT_FILE).read_bytes())
    languages = tags_by_language(checkpoint.tags)
    samples = [
        (text, code) for code in _SENTENCES if code in languages for text in _SENTENCES[code]
    ]
    # A user's own model may be tuned for one of the languages that its tokenizer lists.
    needs_gist = bool(samples) and known_coverage(model) is not None
    if not samples:
        # Given a foreign sentence, a sound model still copies it or makes one up.
        texts = [*_IN_ENGLISH, *(text for pair in _SENTENCES.values() for text in pair)]
        samples = [(text, next(iter(languages), "und")) for text in texts]

    # Any runtime on the CPU computes in the precision that the files have.
    spec = TranslatorSpec(model=model, runtime=TranslatorRuntime.CT2_INT8)
    translator = SentenceTranslator(spec, folder, threads=1)
    failures = []
    # One good answer is enough, since a sound model can fail on a sentence.
    for text, language in samples:
        [english] = translator.to_english([text], language)
        if english and (_GIST.search(english) or not needs_gist):
            return
        result = repr(english) if english else "empty, repeating or endless output"
        failures.append(f"{text!r} gave {result}, and no other sentence did better")
    raise ModelUnavailableError(failures[0])


if __name__ == "__main__":
    as_child(lambda: _translate_here(model=sys.argv[1], folder=Path(sys.argv[2])))
