"""An .eml file, a folder of them, or an mbox."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

from langlane.errors import InputError
from langlane.intake.formats.input_file import InputFile
from langlane.intake.records import Record
from langlane.messages import Rejection

_SUFFIXES = (".eml", ".mbox", ".mbx")
_SEPARATOR = re.compile(
    r"\nFrom (?:\S+ +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [^:\n]{1,40}\d:\d\d.*|-? *\r?(?=\n))"
)
_HEADER_BLOCK = re.compile(rb"([\w-]+:.*\n([ \t].*\n)*)+")
_MAIL_HEADER = re.compile(rb"^(message-id|mime-version|received|from|subject):", re.I | re.M)
_ESCAPED_FROM = re.compile(r"\n>(>*From )")
_BLOCK_BYTES = 1 << 18


def looks_like_mail(source: InputFile) -> bool:
    if source.suffix in _SUFFIXES or _is_mbox(source):
        return bool(source.first_bytes)
    block = _HEADER_BLOCK.match(source.first_bytes)
    return block is not None and len(set(_MAIL_HEADER.findall(block[0]))) > 1


class MailRecords:
    """Mails are numbered from 1, in the order of the mbox or of the files' names."""

    def __init__(self, source: InputFile | Path) -> None:
        from langlane.intake.formats.mail_message import COLUMNS

        self._source = source
        self.header = list(COLUMNS)

    def __iter__(self) -> Iterator[Record | Rejection]:
        from langlane.intake.formats.mail_message import MAX_MAIL_BYTES, read_mail

        mails = (mail for source in self._sources() for mail in _split(source, MAX_MAIL_BYTES))
        return (read_mail(number, mail) for number, mail in enumerate(mails, 1))

    def _sources(self) -> Iterator[InputFile]:
        if isinstance(self._source, InputFile):
            return iter([self._source])
        if paths := sorted(self._source.glob("[!.]*.[eE][mM][lL]")):
            return map(InputFile, paths)
        raise InputError(f"{self._source} is a folder with no .eml file. Name a file.")


def _is_mbox(source: InputFile) -> bool:
    start = source.first_bytes.removeprefix(codecs.BOM_UTF8).lstrip()
    return _SEPARATOR.match(f"\n{start.decode('latin-1')}") is not None


def _split(source: InputFile, limit: int) -> Iterator[bytes]:
    """A mail over the limit comes cut, a little over it. `mailbox` cannot cut, nor read gzip."""
    with source.open_bytes() as file:
        if source.suffix == ".eml" or not _is_mbox(source):
            yield file.read(limit + 1)
            return
        file.seek(len(codecs.BOM_UTF8) if source.first_bytes.startswith(codecs.BOM_UTF8) else 0)
        # Latin-1 keeps every byte, and gives one kind of line end.
        text = io.TextIOWrapper(file, "latin-1")
        mail, line_end = bytearray(), "\n"
        while block := text.read(_BLOCK_BYTES) + text.readline(_BLOCK_BYTES):
            # The last line end is held back, since a separator may start with it.
            block, line_end = line_end + block.removesuffix("\n"), "\n" * block.endswith("\n")
            for place, piece in enumerate(_SEPARATOR.split(block)):
                if place:
                    if mail.strip():
                        yield bytes(mail)
                    mail.clear()
                if len(mail) <= limit:
                    mail += _ESCAPED_FROM.sub(r"\n\1", piece).encode("latin-1")
        if mail.strip():
            yield bytes(mail)
