"""One mail as a row. HTML and quoted replies are passed on as they are."""

import email
import email.policy
from email.message import Message
from io import BytesIO

from langlane.decoding import find_encoding
from langlane.intake.formats.mail_stubs import is_stub
from langlane.intake.records import Record
from langlane.messages import Rejection

COLUMNS = ["id", "date", "from", "to", "subject", "body"]
# Attachments follow the text, so the rest of a larger mail need not be read.
MAX_MAIL_BYTES = 8_000_000

_HEADERS = ("message-id", "date", "from", "to", "subject")
_MAX_HEADER_CHARACTERS = 4000
_FORWARD_MARK = "\n\n----- Forwarded message -----"
_MAX_MULTIPARTS = 64
_TOO_MANY_PARTS = f"has more nested parts than the limit of {_MAX_MULTIPARTS}"
# Mail programs name the old standard, and write its extension.
_SUPERSETS = {
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "euc-kr": "cp949",
    "shift_jis": "cp932",
}


def read_mail(number: int, content: bytes) -> Record | Rejection:
    is_cut = len(content) > MAX_MAIL_BYTES
    if content.lower().count(b"\ncontent-type: multipart/") > _MAX_MULTIPARTS:
        return Rejection(number, _TOO_MANY_PARTS)
    try:
        mail = email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip())
        own, forwarded = _text_parts(mail), _forwarded_parts(mail)
        parts = own or forwarded
        *_, last = mail.walk()
    except RecursionError:
        return Rejection(number, _TOO_MANY_PARTS)
    if not mail.keys():
        return Rejection(number, "is not a mail: it has no headers")
    written = {name.lower(): value for name, value in reversed(list(mail.raw_items()))}
    message_id, *others = (_header_text(written.get(name, "")) for name in _HEADERS)
    cells = dict(zip(COLUMNS, [message_id.strip("<>"), *others, ""], strict=True))
    if is_cut and (not parts or parts[-1] is last):
        cause = f"its text does not end within the limit of {MAX_MAIL_BYTES:,} bytes"
        return Rejection(number, cause, cells["id"] or None, cells)
    if any(part.get_content_type() == "multipart/encrypted" for part in mail.walk()):
        return Rejection(number, "is encrypted", cells["id"] or None, cells)
    cells["body"] = "\n".join(map(_part_text, parts))
    if own and forwarded:
        # The note may be only "FYI", so an attached mail is given as an inline forward would be.
        cells["body"] += "\n".join([_FORWARD_MARK, *map(_part_text, forwarded)])
    return Record(number, cells)


def _text_parts(part: Message) -> list[Message]:
    """What a mail program would show."""
    if part.get_content_disposition() == "attachment":
        return []
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        inner = [found for child in _children(part) if (found := _text_parts(child))]
        if part.get_content_subtype() == "alternative":
            return _best_alternative(inner)
        return [each for found in inner for each in found]
    is_text = part.get_content_type() in ("text/plain", "text/html") and not part.get_filename()
    return [part] if is_text and _payload(part).strip() else []


def _best_alternative(alternatives: list[list[Message]]) -> list[Message]:
    """Plain text comes before HTML, unless it only stands in for it."""
    plain = next((each for each in alternatives if each[0].get_content_subtype() == "plain"), [])
    html = next((each for each in alternatives if each[0].get_content_subtype() != "plain"), [])
    if plain and html:
        plain_text, html_text = ("\n".join(map(_part_text, each)) for each in (plain, html))
        return html if is_stub(plain_text, html_text) else plain
    return plain or html


def _forwarded_parts(mail: Message) -> list[Message]:
    attached = (part for part in mail.walk() if part.get_content_type() == "message/rfc822")
    return [text for part in attached for inner in _children(part) for text in _text_parts(inner)]


def _children(part: Message) -> list[Message]:
    return [child for child in part.get_payload() if isinstance(child, Message)]


def _payload(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _part_text(part: Message) -> str:
    text = _decode(_payload(part), part.get_content_charset("ascii"))
    return text.replace("\r\n", "\n").strip()


def _header_text(written: str) -> str:
    text = _decode(written[:_MAX_HEADER_CHARACTERS].encode(errors="surrogateescape"), "utf-8")
    text = " ".join(text.split())
    # Read as free text, so that a malformed address cannot fail the mail.
    return str(email.policy.default.header_factory("subject", text)) if "=?" in text else text


def _decode(content: bytes, declared: str) -> str:
    try:
        return content.decode(_SUPERSETS.get(declared, declared))
    except LookupError, ValueError:
        return content.decode(find_encoding(BytesIO(content)) or "utf-8", "replace")
