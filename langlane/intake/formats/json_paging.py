"""Tells whether a saved reply of an API is only a part of what was asked for."""

import re
from collections.abc import Mapping

from langlane.intake.formats.json_pages import Keys
from langlane.intake.records import column_key

# Objects that describe the page. Elsewhere a `total` may be a sum of money.
_ABOUT_THE_PAGE = re.compile(
    r"(response)?meta(data)?|pag(e|es|ing|ination|einfo)|links|cursors?|info|summary|total"
)
_NEXT = re.compile(
    r"(@odata\.)?next(page|records)?(url|uri|link|token|cursor|offset)?|after(url|cursor)?"
    r"|continuation(token)?"
)
_HAS_MORE = re.compile(r"(has)?more(results|records|items|pages)?|hasnext(page)?")
_IS_LAST = re.compile(r"done|(is)?last(page)?|endofstream")
_TOTAL_ROWS = re.compile(r"total(count|items|size|entries|elements|results|records|rows|hits)?")
_COUNT = re.compile(r"(@odata\.)?count")
_TOTAL_PAGES = re.compile(r"totalpages|pagecount|(num)?pages|lastpage")


def sign_of_more(values: Mapping[Keys, object], list_keys: Keys, rows: int, pages: int) -> str:
    """What says that rows are missing, among the last page's values. Empty if nothing does."""
    link, is_last = "", False
    for keys, value in values.items():
        if not _is_about_the_page(keys[:-1], list_keys):
            continue
        name = ".".join(keys)
        # Elasticsearch gives `total.value`.
        key = column_key(keys[-2] if keys[-1] == "value" and len(keys) > 1 else keys[-1])
        if isinstance(value, bool):
            if _HAS_MORE.fullmatch(key) or _IS_LAST.fullmatch(key):
                is_last = value == bool(_IS_LAST.fullmatch(key))
                if not is_last:
                    return f"{name!r} is {str(value).lower()}"
        elif _NEXT.fullmatch(key):
            link = link or (f"{name!r} is set" if value else "")
        elif isinstance(value, int | str) and str(value).isdecimal():
            counts_rows = _TOTAL_ROWS.fullmatch(key) or _COUNT.fullmatch(key)
            if (counts_rows and int(value) > rows) or (
                _TOTAL_PAGES.fullmatch(key) and int(value) > pages
            ):
                return f"{name!r} is {int(value):,}"
    # Some services give a link to the next page even on the last.
    return "" if is_last else link


def _is_about_the_page(parents: Keys, list_keys: Keys) -> bool:
    return all(key in list_keys or _ABOUT_THE_PAGE.fullmatch(column_key(key)) for key in parents)
