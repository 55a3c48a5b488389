"""Recognises greetings, closings and thanks. Only the listed words themselves are removed."""

import re
from collections.abc import Iterator, Sequence

from langlane.text.parts import Part, Role
from langlane.text.phrases import after_opening, any_of, folded, is_made_of
from langlane.text.sentences import split_sentences
from langlane.text.shapes import COLONS, COMMAS, is_formula, is_name, is_remark

_LONGEST = 120
_CLAUSE_END = re.compile(r"[,!:.，！：。、،]| [-–—] ")
# A subject and a banner may come before the greeting.
_OPENING_LINES = 3


def with_greetings_apart(parts: Sequence[Part]) -> list[Part]:
    filled = [at for at, part in enumerate(parts) if part.is_body]
    found = []
    for at, part in enumerate(parts):
        if at not in filled[:_OPENING_LINES]:
            found.append(part)
            continue
        length = _greeting_length(part.text)
        if not length and at in filled[:2] and is_formula(part.text):
            # "Card stolen," has the shape of a greeting too, and a closing has a name under it.
            rest = [parts[later].text for later in filled[:_OPENING_LINES] if later > at]
            is_greeting = not is_remark("".join(rest)) and not is_name(rest[0])
            if is_greeting and not _opens_with_greeting(part.text):
                length = len(part.text)
        unlisted = set(_unlisted_words(part.text[:length]))
        words = (
            each for each in part.text[:length].split() if unlisted & set(folded(each).split())
        )
        if greeting := " ".join(words):
            found.append(Part(greeting, Role.GREETING))
        found.append(Part(part.text[length:].lstrip()))
    return found


def _opens_with_greeting(line: str) -> bool:
    return after_opening(folded(line[:_LONGEST]), "greeting") is not None


def _greeting_length(line: str) -> int:
    """A greeting may have the line to itself, or open the first sentence."""
    if (
        len(line) <= _LONGEST
        and line.endswith((",", ":"))
        and is_made_of(folded(line), "addressee")
    ):
        return len(line)
    if not _opens_with_greeting(line):
        return 0
    ends = [found.end() for found in _CLAUSE_END.finditer(line, 0, _LONGEST)][:3]
    if len(line) <= _LONGEST:
        ends.append(len(line))
    return next((end for end in reversed(ends) if _is_greeting(line[:end])), 0)


def _unlisted_words(greeting: str) -> list[str]:
    text = folded(greeting)
    while (rest := after_opening(text, "greeting")) is not None:
        text = rest
    return [word for word in text.split() if not is_made_of(word, "addressee")]


def _is_greeting(text: str) -> bool:
    """ "Hello Ann," is one, but "Hello Stupid" on a line of its own is how a chat goes."""
    unlisted = _unlisted_words(text)
    if not unlisted:
        return True
    if len(unlisted) > 3 or text.isupper() or any(map(str.isdigit, text)):
        return False
    if not text.endswith((*COMMAS, *COLONS)) or _CLAUSE_END.search(text[:-1].replace(". ", " ")):
        return False
    # Three words in small letters are a sentence, as in "Hi cancel my order,".
    return sum(word in text.split() or f"{word}{text[-1]}" in text.split() for word in unlisted) < 3


def is_closing(line: str) -> bool:
    """Such as "Kind regards" or "Thanks and regards, Ann"."""
    return any(map(_is_closing, _with_and_without_name(line)))


def is_thanks(line: str) -> bool:
    return any(_after_thanks(text) == "" for text in _with_and_without_name(line))


def with_closing_apart(line: str) -> list[str]:
    """Breaks "It failed. Best regards, Ann" into the three lines that it stands for."""
    sentences = split_sentences(line)
    for at, sentence in enumerate(sentences):
        if sentence[0].isupper() and (found := any_of("sure_closing").match(sentence.lower())):
            name = sentence[found.end() :].lstrip(", ")
            if name[:1].isupper() and sentence[found.end()] in ", ":
                return [" ".join(sentences[:at]), found[0], name, *sentences[at + 1 :]]
    return [line]


def without_courtesies(part: Part) -> Iterator[Part]:
    """Drops each sentence that has only listed words. A name after them is a signature."""
    sentences = split_sentences(part.text)
    kept, names = [], []
    for sentence in sentences:
        if not (is_closing(sentence) or _is_pleasantry(sentence)):
            kept.append(sentence)
        elif not (_is_closing(folded(sentence)) or _is_pleasantry(sentence)):
            names.append(Part(sentence.partition(",")[2], Role.SIGNATURE))
    yield part if len(kept) == len(sentences) else part._replace(text=" ".join(kept))
    yield from names


def _is_pleasantry(sentence: str) -> bool:
    if len(sentence) > _LONGEST:
        return False
    text = folded(sentence)
    return _after_thanks(text) == "" or (" " in text and is_made_of(text, "pleasantry"))


def _is_closing(text: str) -> bool:
    rest = _after_thanks(text)
    return (
        is_made_of(text if rest is None else rest, "closing")
        and len(text) > 1
        and text not in ("and", "with", "very", "mit", "met", "und", "et", "bien", "muy")
    )


def _with_and_without_name(line: str) -> list[str]:
    if not line or len(line) > _LONGEST:
        return []
    phrase, comma, name = line.partition(",")
    is_signed = comma and not name.isupper() and is_name(name.partition(",")[0].strip())
    return [folded(line), folded(phrase)] if is_signed else [folded(line)]


def _after_thanks(text: str) -> str | None:
    rest = after_opening(text, "thanks")
    while rest and (shorter := after_opening(rest, "after_thanks")) is not None:
        rest = shorter
    return rest
