"""Which encoding some bytes are in."""

import chardet

SAMPLE_BYTES = 200_000


def find_encoding(sample: bytes) -> str | None:
    """None if the bytes are not text."""
    # chardet rules UTF-8 out at the first stray byte, which would garble every other accent.
    text = sample.decode(errors="replace")
    strays = text.count("\ufffd") - sample.count("\ufffd".encode())
    if not sample.isascii() and len(text) - len(text.encode("ascii", "ignore")) >= 2 * strays:
        return "utf-8-sig"
    return chardet.detect(sample, max_bytes=SAMPLE_BYTES, prefer_superset=True)["encoding"]
