"""Judges the lines of a batch of messages, with as little encoding as will do."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence

from langlane.inference.choosing.meanings import Meaning, Meanings
from langlane.inference.choosing.odds import (
    is_offence,
    may_offend,
    odds_by_meaning,
    odds_of,
    overall_odds,
    says_something,
)
from langlane.inference.choosing.weighing import LONGEST_JUDGED, Judgement, is_chat, is_plain, weigh
from langlane.inference.encoders.encoder import Encoder
from langlane.inference.encoders.pooling import encode_windows
from langlane.inference.vectors import Floats
from langlane.policies.models import Preparation
from langlane.text.links import has_words
from langlane.text.parts import Part, Request, Role, joined
from langlane.text.preparation import message_proper
from langlane.text.shapes import STOPS
from langlane.text.windows import Window, line_windows, windows

# In log odds. Plain text is taken whole, unless one of its windows falls under the first of these,
# or for a text of many windows under the second.
_WHOLE_FROM = -1.5
_LONG_WHOLE_FROM = -3.5
# From here, the sender has said enough to leave the older mail unread.
_ENOUGH = 1.0
# Filler stands at a message's ends.
_JUDGED_AT_EACH_END = 32

Messages = Sequence[Sequence[Part]]


class Chooser:
    def __init__(self, encoder: Encoder, prototypes: Floats) -> None:
        self._encoder, self._prototypes = encoder, prototypes
        self._fitting = threading.Lock()
        self._meanings: Meanings | None = None

    def choose(
        self, messages: Messages, preparation: Preparation, encoder: Encoder, for_learned_lane: bool
    ) -> list[Request]:
        """A learned model ignores its task's usual filler by itself, and may know insults that the
        encoder does not. So it gets plain text unchecked, which spares the encoder, and greetings.
        """
        requests = [Request(joined(message_proper(parts))) for parts in messages]
        several = [row for row, parts in enumerate(messages) if len(parts) > 1]
        whole = [row for row in several if is_plain(messages[row])]
        if preparation.strip_mail and not for_learned_lane:
            chats = [row for row in whole if is_chat(messages[row])]
            others = sorted(set(whole).difference(chats))
            whole = chats + self._without_filler(messages, others, preparation, encoder)
        rows = sorted(set(several).difference(whole))
        own = self._judge(messages, {row: _own_places(messages[row]) for row in rows}, encoder)
        # Anyone can write abuse under what looks like a mail's headers.
        unsure = (
            row for row in rows if self._fitted().moderates or _says_little(messages[row], own[row])
        )
        older = self._judge(
            messages, {row: _older_places(messages[row]) for row in unsure}, encoder
        )
        for row in rows:
            if judged := own[row] | older[row]:
                requests[row] = weigh(
                    messages[row],
                    judged,
                    keeps_body=not preparation.strip_mail,
                    for_learned_lane=for_learned_lane,
                )
        return requests

    def _without_filler(
        self, messages: Messages, plain: Sequence[int], preparation: Preparation, encoder: Encoder
    ) -> list[int]:
        """Judged by the windows that they will be labelled by, which costs nothing more."""
        read = {row: windows(joined(messages[row]), preparation).windows for row in plain}
        # In one window, a request can mask a banner, so paragraphs are judged one by one.
        rows = [row for row in plain if len(read[row]) > 1 or _is_subject_and_body(messages[row])]
        meanings = self._meanings_of([read[row] for row in rows], encoder)
        return [
            row
            for row, its in zip(rows, meanings, strict=True)
            if min(map(odds_by_meaning, its)) >= (_LONG_WHOLE_FROM if len(its) > 1 else _WHOLE_FROM)
        ]

    def _judge(
        self, messages: Messages, places: Mapping[int, Sequence[int]], encoder: Encoder
    ) -> dict[int, dict[int, Judgement]]:
        """A paragraph may open politely and end with the request, so its best stretch counts."""
        lines = [(row, at) for row, its in places.items() for at in its]
        read = [line_windows(messages[row][at].text[:LONGEST_JUDGED]) for row, at in lines]
        judged: dict[int, dict[int, Judgement]] = defaultdict(dict)
        for (row, at), meanings in zip(lines, self._meanings_of(read, encoder), strict=True):
            best = max(meanings, key=odds_by_meaning)
            judged[row][at] = Judgement(
                odds=odds_of(messages[row][at], best, is_first=at == 0),
                says_something=says_something(best),
                is_offence=any(map(is_offence, meanings)),
                is_suspect=self._fitted().moderates and may_offend(messages[row][at], best),
            )
        return judged

    def _meanings_of(self, read: Sequence[list[Window]], encoder: Encoder) -> list[list[Meaning]]:
        if not read:
            return []
        vectors = encode_windows(encoder, [window for its in read for window in its])
        found = iter(self._fitted().of(vectors))
        return [[next(found) for _ in its] for its in read]

    def _fitted(self) -> Meanings:
        """At the first need, since that takes half a second and single lines have none."""
        with self._fitting:
            self._meanings = self._meanings or Meanings(self._encoder, self._prototypes)
            return self._meanings


def _says_little(parts: Sequence[Part], judged: Mapping[int, Judgement]) -> bool:
    return all(overall_odds(parts[at], each.odds) < _ENOUGH for at, each in judged.items())


def _is_subject_and_body(parts: Sequence[Part]) -> bool:
    return len(parts) == 2 and not parts[0].text.endswith(STOPS)


def _own_places(parts: Sequence[Part]) -> list[int]:
    own = [at for at, part in enumerate(parts) if not part.depth and has_words(part.text)]
    return sorted({*own[:_JUDGED_AT_EACH_END], *own[-_JUDGED_AT_EACH_END:]})


def _older_places(parts: Sequence[Part]) -> list[int]:
    older = (at for at, part in enumerate(parts) if part.depth and part.role is not Role.TOKENS)
    return [at for at in older if has_words(parts[at].text)][:_JUDGED_AT_EACH_END]
