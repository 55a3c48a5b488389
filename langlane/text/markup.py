"""Turns HTML into the plain text that a mail client would have sent in its place."""

import html
import re
from collections.abc import Mapping

from langlane.text.links import has_words

_BLOCKS = frozenset(
    """
    address article aside blockquote body center dd div dl dt fieldset figure footer form h1 h2 h3
    h4 h5 h6 header hr html li main nav ol p pre section table tr ul
    """.split()  # noqa: SIM905
)
_UNSEEN = frozenset({"script", "style", "title", "template", "svg", "xml"})
_INLINE = "a b big code em font head i o:p s small span strong sub sup td th u"
# Plain text has angle brackets too, and may name a tag: "the <table> is empty".
_SURE_SIGN = re.compile(
    rf"</(?:{'|'.join(sorted({*_BLOCKS, *_UNSEEN, *_INLINE.split()}))})\s?>|<br\s?/?>|<p>"
    r"|<(?:html|body|!doctype)[\s>]|<(?:img|div|p|span|meta|a|br|font)\s[a-z-]{2,20}+=",
    re.IGNORECASE,
)
_LAYOUT = re.compile(r"<(?:br|p|div|tr|li|html|body)[\s/>]", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}+|#[0-9]{1,7}+|#[xX][0-9A-Fa-f]{1,6}+);")
# An address in brackets is text, and so is a tag that would swallow the rest for want of its end.
_BRACKETED = re.compile(r"<(?=https?://|mailto:|[\w.+-]{1,64}+@)")
_NO_TAG = re.compile(r"<(?![\w:]++\s++[\w-]++=)")
_RAW_TEXT = ("script", "style", "title", "textarea", "iframe", "xmp", "plaintext", "noembed")
_QUOTE = re.compile(
    "gmail_quote|yahoo_quoted|protonmail_quote|tutanota_quote|zmail_extra|olk_src_body_section"
)
_SIGNATURE = re.compile("signature")
_HIDDEN = re.compile(r"display: ?none|visibility: ?hidden|mso-hide: ?all")
_WEB_LINK = re.compile(r"https?://[!-;=?-~]++")
_SPACE = re.compile(r"\s++")

_FED_CHARACTERS = 4096
# The parser searches its open elements for each end tag, so a deeper nest gets a new parser.
_DEEPEST = 300
_DEEPEST_QUOTE = 8


def without_markup(text: str) -> str:
    if "&lt;" in text and "<" not in text:
        # Some exports escape the whole body.
        text = _unescaped(text)
    if "<" not in text or not _SURE_SIGN.search(text):
        return _unescaped(text)
    # A subject may stand before the body.
    start = text.index("<")
    page = _Page(keeps_lines=not _LAYOUT.search(text))
    page.write_lines(_unescaped(text[:start]))
    _parse(_with_text_escaped(text[start:]), page)
    return page.text()


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _with_text_escaped(markup: str) -> str:
    tags, end, rest = markup.rpartition(">")
    markup = tags + end + _NO_TAG.sub("&lt;", rest)
    lowered = markup.lower()
    for name in _RAW_TEXT:
        if f"<{name}" in lowered and f"</{name}" not in lowered:
            markup = re.sub(f"<(?={name})", "&lt;", markup, flags=re.IGNORECASE)
    # The parser may drop what follows the end of the page, where gateways and people add text.
    return re.sub(r"(?i)</(?:body|html)>", "<br>", _BRACKETED.sub("&lt;", markup))


def _parse(markup: str, page: _Page) -> None:
    from lxml.etree import HTMLParser

    start = 0
    while start < len(markup):
        parser = HTMLParser(target=page, huge_tree=True, no_network=True)
        parser.feed("<body>")
        while start < len(markup) and len(page.open) < _DEEPEST:
            end = markup.find("<", start + _FED_CHARACTERS)
            end = len(markup) if end < 0 else end
            parser.feed(markup[start:end])
            start = end
        parser.close()


class _Page:
    """Receives the parser's events. Quotes get `>` marks, and a signature its `--` line."""

    def __init__(self, keeps_lines: bool) -> None:
        # For each open element: whether it is unseen, whether it keeps lines, and its quote depth.
        self.open = [(False, keeps_lines, 0)]
        self._lines: list[str] = []
        self._line: list[str] = []
        self._link = ""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        unseen, keeps_lines, depth = self.open[-1]
        names = f"{attributes.get('class', '')} {attributes.get('id', '')}".lower()
        unseen = unseen or tag in _UNSEEN or bool(_HIDDEN.search(attributes.get("style", "")))
        if not unseen:
            if tag == "br" or tag in _BLOCKS:
                self._break(always=tag == "br")
            if tag in _BLOCKS and _SIGNATURE.search(names):
                self.write_lines("--\n")
            if tag in ("td", "th"):
                self._line.append("\t")
            if tag == "a":
                self._link = attributes.get("href", "")
        is_quote = tag == "blockquote" or (tag in _BLOCKS and bool(_QUOTE.search(names)))
        self.open.append((unseen, keeps_lines or tag == "pre", depth + is_quote))

    def end(self, tag: str) -> None:
        if tag == "a":
            # Where a link leads may be the offence.
            if _WEB_LINK.fullmatch(self._link) and has_words("".join(self._line[-1:])):
                self._line.append(f" <{self._link}>")
            self._link = ""
        if tag in _BLOCKS and not self.open[-1][0]:
            self._break(always=False)
            if tag == "p":
                self._break(always=True)
        if len(self.open) > 1:
            self.open.pop()

    def data(self, text: str) -> None:
        unseen, keeps_lines, _ = self.open[-1]
        if not unseen:
            self.write_lines(text if keeps_lines else _SPACE.sub(" ", text))

    def close(self) -> None:
        self._break(always=False)
        del self.open[1:]

    def write_lines(self, text: str) -> None:
        first, *others = text.split("\n")
        self._line.append(first)
        for line in others:
            self._break(always=True)
            self._line.append(line)

    def text(self) -> str:
        return "\n".join(self._lines)

    def _break(self, always: bool) -> None:
        cells = "".join(self._line)
        self._line.clear()
        line = cells.strip()
        # The cell after a field's name has a paragraph of its own.
        if line and cells.rstrip(" ").endswith("\t") and "\t" not in line and not always:
            line = line.removesuffix(":") + ":"
        if line or always:
            self._lines.append("> " * min(self.open[-1][2], _DEEPEST_QUOTE) + line)
