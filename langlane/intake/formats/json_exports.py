"""What help desks and chat services put around a message in JSON."""

import re
from typing import Any

_ENVELOPES = ("ticket", "helpdesk_ticket")
# Objects whose members become a row's own columns.
UNWRAPPED = (*_ENVELOPES, "fields")

_SERVICE_TYPE = re.compile(
    "service|system|announce|like|follow|delete|undo|call|.*(join|leave|pinned).*", re.IGNORECASE
)
_INLINE_NODES = ("text", "mention", "emoji", "inlineCard", "status", "date")


def unwrap(row: dict[str, Any]) -> dict[str, Any]:
    if len(row) == 1:
        [(name, inner)] = row.items()
        return inner if name in _ENVELOPES and isinstance(inner, dict) else row
    if "key" in row and isinstance(fields := row.get("fields"), dict):
        # Jira. Its CSV export calls the key so too, and both then give the same ids.
        own = {name: cell for name, cell in row.items() if name not in ("fields", "id", "key")}
        return {"Issue key": row["key"], "Issue id": row.get("id"), **own, **fields}
    return row


def is_service_record(cells: dict[str, Any], *, has_text: bool) -> bool:
    """A join, a pin or a boost, which nobody wrote. A picture with no caption is none."""
    subtype = cells.get("subtype")
    if has_text:
        # Slack words these itself.
        return isinstance(subtype, str) and subtype.endswith(("_join", "_leave"))
    kind = cells.get("type")
    return bool(cells.get("reblog") or (isinstance(kind, str) and _SERVICE_TYPE.fullmatch(kind)))


def is_rich_text(cell: object) -> bool:
    """Jira Cloud gives a description as a tree, in the Atlassian Document Format."""
    return isinstance(cell, dict) and cell.get("type") == "doc"


def plain_text(cell: object) -> object:
    """The text of a tree, or of a list of pieces. Any other cell is given back."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list):
        return _pieces_text(cell)
    return _node_text(cell).strip() if is_rich_text(cell) else cell


def _pieces_text(pieces: list[object]) -> object:
    """Telegram cuts a text wherever its style changes. Bare strings alone are paragraphs."""
    texts = []
    for piece in pieces:
        if isinstance(piece, str):
            texts.append(piece)
        # With an id, it is a whole message.
        elif isinstance(piece, dict) and "id" not in piece and isinstance(piece.get("text"), str):
            text = piece["text"]
            # A link that hides behind its words may be the spam.
            texts.append(f"{text} ({piece['href']})" if piece.get("href") else text)
        else:
            return pieces
    return "\n".join(texts).strip() if texts == pieces else "".join(texts)


def _node_text(node: object) -> str:
    if not isinstance(node, dict):
        return ""
    if node.get("type") in _INLINE_NODES:
        return str(node.get("text", ""))
    children = node.get("content")
    text = "".join(map(_node_text, children)) if isinstance(children, list) else ""
    return text if text.endswith("\n") else f"{text}\n"
