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
_MOST_FOR_FEW_SENTENCES = 480
# Text without stops may hold a request anywhere, so it is cut at about ten words.
_RUN_ON_PIECE = 60

# The pieces of text whose vectors are pooled. A piece is encoded once, whatever its windows.
Window = tuple[str, ...]


class Windows(NamedTuple):
    windows: list[Window]
    # The message has no words, or the bound on cost left some of it unread.
    is_doubtful: bool = False
    rivals: tuple[Rival, ...] = ()


def text_of(window: Window) -> str:
    return " ".join(window)


def windows(text: str, preparation: Preparation, *, whole_if_it_fits: bool = False) -> Windows:
    """All of the text, then each sentence, and each two that follow one another."""
    if not preparation.enabled:
        return Windows([(text,)])
    if not has_words(text):
        return Windows([(text[:WINDOW],)], is_doubtful=True)
    if len(text) * _LARGEST_CHARACTER <= _DILUTED_SIZE:
        return Windows([(text,)])
    total = size(text)
    if total <= (WINDOW if whole_if_it_fits else _DILUTED_SIZE):
        return Windows([(text,)])
    sentences = _distinct_sentences(text)
    if len(sentences) < _DILUTED_SENTENCES:
        if total <= WINDOW:
            return Windows([(text,)])
        if total <= _MOST_FOR_FEW_SENTENCES and max(map(size, sentences)) <= WINDOW:
            return Windows([tuple(_packed(sentences, WINDOW))])
    pieces, is_cut = _at_most(preparation.max_windows, _pieces(sentences))
    alone = ((piece,) for piece in pieces if size(piece) >= _SMALLEST_PART)
    return Windows(list(dict.fromkeys([tuple(pieces), *alone, *pairwise(pieces)])), is_cut)


def stretches(text: str, most: int, preparation: Preparation) -> list[Window]:
    """What to train on: up to `most` windows, spread over the text, without single sentences."""
    if not preparation.enabled or size(text) <= WINDOW:
        return [(text,)]
    found = _grouped(_pieces(_distinct_sentences(text)), WINDOW)
    if len(found) <= most:
        return found
    return [found[step * (len(found) - 1) // (most - 1)] for step in range(most)]


def request_windows(request: Request, preparation: Preparation) -> Windows:
    """What may be an offence is read as a rival, so that a label which rests on it is marked.

    An offence is read alone, since the text would drown it. Asides and links are read with the
    text, since a name or a host alone fits any label by chance.
    """
    read = windows(request.text, preparation)
    equals, first = list(request.offences), text_of(read.windows[0])
    is_short = preparation.enabled and len(read.windows) == 1 and not read.is_doubtful
    has_links = is_short and preparation.strip_links and without_links(first) != first
    if has_links:
        read = Windows([tuple(without_links(piece).strip() for piece in read.windows[0])])
    if request.asides or has_links:
        equals.append("\n".join([*request.asides, first]))
    if not (equals or request.rivals):
        return read
    return read._replace(rivals=(*(Rival(text, gap=0.0) for text in equals), *request.rivals))


def learned_windows(request: Request, preparation: Preparation) -> Windows:
    """A learned model weighs all of it together, as it was trained to."""
    read = windows(request.whole, preparation, whole_if_it_fits=True)
    return read._replace(rivals=request.rivals)


def line_windows(line: str) -> list[Window]:
    """So short that small talk does not drown a request in them."""
    if size(line) <= _DILUTED_SIZE:
        return [(line,)]
    return _grouped(_pieces(split_sentences(line)), _DILUTED_SIZE)


def size(text: str) -> int:
    total: float = len(text) + 2 * sum(map(len, _SIGNS.findall(text)))
    if not text.isascii():
        total += sum(more * sum(map(len, runs.findall(text))) for runs, more in _DENSER_SCRIPTS)
    return math.ceil(total)


def _distinct_sentences(text: str) -> list[str]:
    return list(filter(has_words, dict.fromkeys(split_sentences(text)))) or [text]


def _pieces(sentences: Iterable[str]) -> list[str]:
    """Sentences, with the very short ones joined and those cut that the encoder cannot hold."""
    pieces: list[str] = []
    for piece in (piece for sentence in sentences for piece in _cut_to_fit(sentence)):
        if pieces and min(size(pieces[-1]), size(piece)) < _SMALLEST_PART:
            joined = f"{pieces[-1]} {piece}"
            if size(joined) <= WINDOW // 3:
                pieces[-1] = joined
                continue
        pieces.append(piece)
    return pieces


def _cut_to_fit(sentence: str) -> list[str]:
    """Between words, where it has any."""
    if size(sentence) <= WINDOW:
        return [sentence]
    step = _RUN_ON_PIECE // 2
    bits = (word[at : at + step] for word in sentence.split() for at in range(0, len(word), step))
    return _packed(bits, _RUN_ON_PIECE)


def _at_most(most: int, pieces: list[str]) -> tuple[list[str], bool]:
    """Longer pieces where there are too many. Also whether some had to be left out even so."""
    fewer = pieces
    for limit in (WINDOW // 3, WINDOW):
        if len(fewer) > most:
            fewer = _packed(pieces, limit)
    if len(fewer) <= most:
        return fewer, False
    # People state their request at the start or at the end.
    return fewer[: most - most // 2] + fewer[len(fewer) - most // 2 :], True


def _grouped(parts: Iterable[str], limit: int) -> list[Window]:
    groups: list[list[str]] = []
    room = 0
    for part in parts:
        needed = size(part) + 1
        if needed > room:
            groups.append([])
            room = limit + 1
        groups[-1].append(part)
        room -= needed
    return list(map(tuple, groups))


def _packed(parts: Iterable[str], limit: int) -> list[str]:
    return list(map(text_of, _grouped(parts, limit)))
