"""The XML parts of an xlsx file, streamed.

openpyxl and calamine keep all of a workbook's text in memory, which for tickets is the whole file.
"""

import re
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple
from xml.parsers import expat
from zipfile import ZipFile

from langlane.intake.formats.input_file import MAX_ROW_CHARACTERS, ROW_TOO_LONG

_MAX_DEPTH = 64
_CHUNK_BYTES = 1 << 16
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_PLACE = struct.Struct("QQ")


class Element(NamedTuple):
    name: str
    attributes: dict[str, str]
    parent: str
    # Of its values and runs of text.
    text: str


def read_elements(archive: ZipFile, part: str, names: set[str]) -> Iterator[Element]:
    """The elements with these names, in any namespace, in the order that they end."""
    collector = _Collector(names)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = collector.start
    parser.EndElementHandler = collector.end
    parser.CharacterDataHandler = collector.add_text
    parser.StartDoctypeDeclHandler = _refuse_entities
    with archive.open(part) as file:
        while True:
            # The parser reads an unfinished tag again with each chunk, so chunks grow with it.
            unfinished = file.tell() - max(parser.CurrentByteIndex, 0)
            if unfinished > MAX_ROW_CHARACTERS:
                raise ValueError(f"a tag {ROW_TOO_LONG}")
            chunk = file.read(max(_CHUNK_BYTES, unfinished))
            parser.Parse(chunk, not chunk)
            yield from collector.found
            collector.found.clear()
            if not chunk:
                return


def _refuse_entities(*_: object) -> None:
    raise ValueError("it declares XML entities")


class _Collector:
    def __init__(self, names: set[str]) -> None:
        self.found: list[Element] = []
        self._names = names
        self._open: list[tuple[str, dict[str, str]]] = [("", {})]
        self._texts: list[str] = []
        self._size = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append((tag.rpartition(":")[2], attributes))
        if len(self._open) > _MAX_DEPTH:
            raise ValueError(f"it is nested deeper than the limit of {_MAX_DEPTH} levels")

    def add_text(self, text: str) -> None:
        # rPh holds the pronunciation of Japanese text.
        if self._open[-1][0] in ("t", "v") and self._open[-2][0] != "rPh":
            self._texts.append(text)
            self._size += len(text)
            if self._size > MAX_ROW_CHARACTERS:
                raise ValueError(f"a cell {ROW_TOO_LONG}")

    def end(self, _: str) -> None:
        name, attributes = self._open.pop()
        if name in self._names:
            text = "".join(self._texts)
            if "_x" in text:
                text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace("\r", "\n")
            self.found.append(Element(name, attributes, self._open[-1][0], text))
            self._texts, self._size = [], 0


class SharedStrings:
    """The texts that cells refer to by number, kept in two temporary files."""

    def __init__(self, texts: IO[bytes], places: IO[bytes]) -> None:
        self._texts, self._places = texts, places
        self._end = 0

    def append(self, text: str) -> None:
        size = self._texts.write(text.encode(errors="surrogatepass"))
        self._places.write(_PLACE.pack(self._end, size))
        self._end += size

    def __getitem__(self, number: int) -> str:
        self._places.seek(number * _PLACE.size)
        if number < 0 or not (place := self._places.read(_PLACE.size)):
            raise ValueError("a cell refers to a text that is not there")
        start, size = _PLACE.unpack(place)
        self._texts.seek(start)
        return self._texts.read(size).decode(errors="surrogatepass")
