"""Cuts a long message into the parts that are scored, so that a request anywhere in it is read."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from langlane.policies.models import Preparation
from langlane.text.links import has_words, without_links
from langlane.text.parts import Request, Rival
from langlane.text.sentences import split_sentences

# Sizes are in thirds of a token, and are estimated high, so that a window fits the default
# encoders' 128 tokens. A Latin or Cyrillic letter counts as one, and these add to that.
WINDOW = 360
_SIGNS = re.compile(r"[!-@\[-`{-~]++")
_LARGEST_CHARACTER = 3
_DENSER_SCRIPTS = (
    (re.compile("[\u0370-\u03ff\u0530-\u10ff\u1780-\u1fff]++"), 0.4),
    (re.compile("[\u1200-\u139f]++"), 1.3),
    (re.compile("[\u1100-\u11ff\u2000-\U0010ffff]++"), 2),
)
# A shorter sentence says too little to be judged alone.
_SMALLEST_PART = 20
# From here on, small talk drowns a request even where the encoder reads it all.
_DILUTED_SIZE = 200
_DILUTED_SENTENCES = 4
_RUN_ON = 480


class Windows(NamedTuple):
    texts: list[str]
    # The message has no words, or the bound on cost left some of it unread.
    is_doubtful: bool = False
    rivals: tuple[Rival, ...] = ()


def windows(text: str, preparation: Preparation, *, whole_if_it_fits: bool = False) -> Windows:
    """Stretches that each fill the encoder, then single sentences, as far as the bound allows."""
    if not preparation.enabled:
        return Windows([text])
    if not has_words(text):
        return Windows([text[:WINDOW]], is_doubtful=True)
    if len(text) * _LARGEST_CHARACTER <= _DILUTED_SIZE:
        return Windows([text])
    total = size(text)
    if total <= (WINDOW if whole_if_it_fits else _DILUTED_SIZE):
        return Windows([text])
    sentences = _distinct_sentences(text)
    if total <= _RUN_ON and len(sentences) < _DILUTED_SENTENCES:
        return Windows(_whole_and_end(text, total))
    most = preparation.max_windows
    filled = _whole_and_end(text, total) if total <= _RUN_ON else _filled(sentences)
    if len(filled) > most:
        # People state their request at the start or at the end.
        return Windows(
            filled[: most - most // 2] + filled[len(filled) - most // 2 :], is_doubtful=True
        )
    pieces = [piece for sentence in sentences for piece in _overlapping_pieces(sentence)]
    for parts in (_with_short_ones_joined(pieces), _packed(pieces, WINDOW // 3)):
        if len(both := list(dict.fromkeys([*filled, *parts]))) <= most:
            return Windows(both)
    return Windows(filled)


def stretches(text: str, most: int, preparation: Preparation) -> list[str]:
    """What to train on: up to `most` windows, spread over the text, without single sentences."""
    if not preparation.enabled or size(text) <= WINDOW:
        return [text]
    found = _filled(_distinct_sentences(text))
    if len(found) <= most:
        return found
    return [found[step * (len(found) - 1) // (most - 1)] for step in range(most)]


def request_windows(request: Request, preparation: Preparation) -> Windows:
    """What may be an offence is read as a rival, so that a label which rests on it is marked.

    An offence is read alone, since the text would drown it. Asides and links are read with the
    text, since a name or a host alone fits any label by chance.
    """
    read = windows(request.text, preparation)
    equals, first = list(request.offences), read.texts[0]
    is_short = preparation.enabled and len(read.texts) == 1 and not read.is_doubtful
    if is_short and preparation.strip_links and (bare := without_links(first)) != first:
        read = Windows([bare.strip()])
    if request.asides or read.texts[0] != first:
        equals.append("\n".join([*request.asides, first]))
    if not (equals or request.rivals):
        return read
    return read._replace(rivals=(*(Rival(text, gap=0.0) for text in equals), *request.rivals))


def learned_windows(request: Request, preparation: Preparation) -> Windows:
    """A learned model weighs all of it together, as it was trained to."""
    read = windows(request.whole, preparation, whole_if_it_fits=True)
    return read._replace(rivals=request.rivals)


def in_pieces(line: str) -> list[str]:
    """Stretches so short that small talk does not drown a request in them."""
    if size(line) <= _DILUTED_SIZE:
        return [line]
    pieces = (piece for sentence in split_sentences(line) for piece in _pieces(sentence))
    return _packed(pieces, _DILUTED_SIZE)


def size(text: str) -> int:
    total: float = len(text) + 2 * sum(map(len, _SIGNS.findall(text)))
    if not text.isascii():
        total += sum(more * sum(map(len, runs.findall(text))) for runs, more in _DENSER_SCRIPTS)
    return math.ceil(total)


def _distinct_sentences(text: str) -> list[str]:
    return list(filter(has_words, dict.fromkeys(split_sentences(text)))) or [text]


def _whole_and_end(text: str, total: int) -> list[str]:
    """Text a little over the estimate mostly fits. In case it does not, its end is read again."""
    if total <= WINDOW:
        return [text]
    end = text[total - WINDOW :]
    return [text, end[end.find(" ", 0, _SMALLEST_PART) + 1 :]]


def _filled(sentences: Iterable[str]) -> list[str]:
    return _packed((piece for sentence in sentences for piece in _pieces(sentence)), WINDOW)


def _overlapping_pieces(sentence: str) -> list[str]:
    """Text without stops may hold a request anywhere. A little over a window is a sentence."""
    if size(sentence) <= WINDOW:
        return [sentence]
    return list(map(" ".join, pairwise(_pieces(sentence)))) if size(sentence) > _RUN_ON else []


def _pieces(sentence: str) -> list[str]:
    """The sentence if it fits, or else quarters of a window, cut between words where it has any."""
    if size(sentence) <= WINDOW:
        return [sentence]
    step = WINDOW // 4 // _LARGEST_CHARACTER
    bits = (word[at : at + step] for word in sentence.split() for at in range(0, len(word), step))
    return _packed(bits, WINDOW // 4)


def _packed(parts: Iterable[str], limit: int) -> list[str]:
    groups: list[list[str]] = []
    room = 0
    for part in parts:
        needed = size(part) + 1
        if needed > room:
            groups.append([])
            room = limit + 1
        groups[-1].append(part)
        room -= needed
    return [" ".join(group) for group in groups]


def _with_short_ones_joined(sentences: Iterable[str]) -> list[str]:
    parts: list[str] = []
    for sentence in sentences:
        if parts and min(size(parts[-1]), size(sentence)) < _SMALLEST_PART:
            joined = f"{parts[-1]} {sentence}"
            if size(joined) <= WINDOW // 3:
                parts[-1] = joined
                continue
        parts.append(sentence)
    return [part for part in parts if size(part) >= _SMALLEST_PART]
