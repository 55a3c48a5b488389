"""Walks through JSON of any size, and has the standard library parse one value at a time.

ijson 3.6 would refuse a whole export for one NaN (as Python writes a missing value), one raw tab
in a text, half an emoji or a comma after the last row, and a 5,000-digit number crashes it.
"""

import json
import re
from collections.abc import Iterator
from itertools import islice

from langlane.intake.formats.input_file import MAX_ROW_CHARACTERS, InputFile

DECODER = json.JSONDecoder(strict=False)

# A code fence or a comment, left around JSON that was pasted.
REMARK = re.compile(r"```\w*|(?://|#).*\n")

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_CHUNK_CHARACTERS = 1 << 18


class TooLongError(ValueError):
    pass


class JsonCursor:
    """A place in a run of JSON values. Bad syntax raises ValueError or RecursionError."""

    def __init__(self, source: InputFile) -> None:
        self._blocks = source.blocks(_CHUNK_CHARACTERS)
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """The next value's first character. Empty at the end."""
        while True:
            if gap := _BETWEEN_VALUES.match(self._text, self._at):
                self._at = gap.end()
            first = self._text[self._at : self._at + 1]
            if first in "`/#" and (remark := REMARK.match(self._text, self._at)):
                self._at = remark.end()
            elif first or not self._read_more():
                return first

    def take_items(self) -> Iterator[object]:
        """Those of the array that starts here."""
        self._at += 1
        while self.peek() != "]":
            yield self.take_value()
        self._at += 1

    def take_keys(self) -> Iterator[str]:
        """Those of the object that starts here. The caller takes the value after each."""
        self._at += 1
        while self.peek() != "}":
            key = self.take_value()
            if not isinstance(key, str) or self.peek() != ":":
                raise json.JSONDecodeError("Expecting ':'", "", 0)
            self._at += 1
            self.peek()
            yield key
        self._at += 1

    def take_value(self) -> object:
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError:
                if len(self._text) - self._at > MAX_ROW_CHARACTERS:
                    raise TooLongError from None
                if not self._read_more():
                    raise
            else:
                # A number near the very end may go on in the next chunk, as `1.` or `1e+` does.
                if end + 2 < len(self._text) or not self._read_more():
                    self._at = end
                    return value

    def _read_more(self) -> bool:
        rest = self._text[self._at :]
        chunk = "".join(islice(self._blocks, 1 + len(rest) // _CHUNK_CHARACTERS))
        if chunk:
            self._text, self._at = rest + chunk, 0
        return bool(chunk)
