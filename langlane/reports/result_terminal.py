"""Results as a table on the terminal."""

import re
from collections.abc import Iterable
from itertools import batched

from langlane.messages import Result

# Control codes, and the marks that reorder the rest of a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ROWS_PER_TABLE = 500
_EXCERPT_CHARACTERS = 200


def print_tables(results: Iterable[Result]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    for page in batched(results, _ROWS_PER_TABLE, strict=False):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, expand=True)
        table.add_column("id", overflow="fold", max_width=16)
        for name in ("language", "lane", "label", "score"):
            table.add_column(name, overflow="fold", max_width=32)
        table.add_column("text", ratio=1, overflow="fold")
        for result in page:
            table.add_row(*(Text("\n".join(map(_printable, cell))) for cell in _summary(result)))
        console.print(table)


def _summary(result: Result) -> list[list[str]]:
    """The lines of each cell in a terminal row."""
    texts = [cell for cell in result.input.values() if isinstance(cell, str)]
    # A result does not say which column held the text. The longest one is the best guess.
    text = result.input.get("text") or max(texts, key=len, default="")
    notes = [f"-> {result.translation}"] if result.translation else []
    notes += [result.error] if result.error else []
    return [
        [result.id or ""],
        [result.language or ""],
        [result.lane or "", *(["fallback"] if result.fallback else [])],
        [result.label or f"({result.status})"],
        ["" if result.score is None else f"{result.score:.2f}"],
        [line for line in (str(text), *notes) if line.strip()],
    ]


def _printable(text: str) -> str:
    excerpt = " ".join(_UNPRINTABLE.sub(" ", text[:_EXCERPT_CHARACTERS]).split())
    return f"{excerpt}..." if len(text) > _EXCERPT_CHARACTERS else excerpt
