"""A copy of an xlsx file for openpyxl, which sets no limits and refuses some valid files."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZipFile

from lxml import etree
from openpyxl.xml.constants import ARC_STYLE, REL_NS, SHEET_MAIN_NS

from langlane.errors import InputError
from langlane.intake.formats.input_file import InputFile, refuse_bomb

_BLOCK_BYTES = 1 << 16
_UNREAD_FOLDERS = ("docProps/", "customXml/")
# Excel's "Strict Open XML" is the same format in other namespaces.
_STRICT_NAMESPACES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": SHEET_MAIN_NS.encode(),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": REL_NS.encode(),
}


@contextmanager
def checked_copy(source: InputFile) -> Iterator[IO[bytes]]:
    with source.open_bytes() as file, ZipFile(file) as archive, TemporaryFile() as copy:
        if not any(name.endswith("workbook.xml") for name in archive.namelist()):
            raise InputError(
                f"{source.name} is a zip archive, but no xlsx workbook. "
                "Unpack it, or save it as xlsx or CSV."
            )
        # zipfile never gives more of a part than its declared size.
        parts = archive.infolist()
        refuse_bomb(source.name, source.size, sum(part.file_size for part in parts))
        for part in parts:
            refuse_bomb(source.name, part.compress_size, part.file_size)
        with ZipFile(copy, "w") as target:
            for name in archive.namelist():
                if not name.endswith((".xml", ".rels")) or name.startswith(_UNREAD_FOLDERS):
                    continue
                blocks = _checked_blocks(archive, name)
                with target.open(name, "w", force_zip64=True) as written:
                    written.writelines(_number_formats(blocks) if name == ARC_STYLE else blocks)
        yield copy


class _NoEntities:
    """A parser's target that builds nothing, so that libxml2 only applies its limits."""

    def doctype(self, *_: object) -> None:
        raise ValueError("it declares XML entities")

    def close(self) -> None:
        pass


def _checked_blocks(archive: ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as part:
        etree.parse(part, etree.XMLParser(target=_NoEntities()))
        part.seek(0)
        head = part.read(_BLOCK_BYTES)
        for strict, usual in _STRICT_NAMESPACES.items():
            head = head.replace(b'"' + strict, b'"' + usual)
        yield head
        while block := part.read(_BLOCK_BYTES):
            yield block


def _number_formats(styles: Iterator[bytes]) -> Iterator[bytes]:
    """Exporters write fonts and fills that Excel takes and openpyxl refuses."""
    root = etree.fromstring(b"".join(styles))
    root[:] = [*root.iterfind("{*}numFmts"), *root.iterfind("{*}cellXfs")]
    etree.strip_elements(root, "{*}alignment", "{*}protection")
    yield etree.tostring(root)
