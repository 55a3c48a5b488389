"""Which encoding a user's file, or a mail's part, is in."""

from functools import partial
from itertools import islice
from typing import IO

_BLOCK_BYTES = 8192
_JUDGED_BLOCKS = 24


def find_encoding(file: IO[bytes]) -> str | None:
    """None if the bytes are not text."""
    # chardet judges by the start, and an export may open with thousands of English rows.
    start = file.read(_BLOCK_BYTES)
    file.seek(0)
    blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
    sample = b"".join(islice((block for block in blocks if not block.isascii()), _JUDGED_BLOCKS))
    # For one stray byte, chardet took each of 32 UTF-8 files for a legacy one, and so garbled
    # every accent. charset-normalizer, cchardet and chardetng did so with 11 to 32 of them.
    text = sample.decode(errors="replace")
    strays = text.count("\ufffd") - sample.count("\ufffd".encode())
    if sample and len(text) - len(text.encode("ascii", "ignore")) >= 2 * strays:
        return "utf-8-sig"
    import chardet

    return chardet.detect(sample or start, prefer_superset=True)["encoding"]
