"""Keeps card, account and phone numbers out of a model, whose n-grams could be chained back."""

import re
import sys
from functools import cache

LEAST_DIGITS = 7
_CHINESE_DIGITS = "〇零一二三四五六七八九"
# Spaces, dots, dashes, brackets and the like group a number. Commas and semicolons list several.
_GAP = r"(?:[^\w,;，；、]|_)*+"


def without_long_numbers(text: str) -> str:
    return _long_number().sub(" ", text)


@cache
def _long_number() -> re.Pattern[str]:
    # `\d` lacks raised and circled digits, which the n-grams read as plain ones.
    digits = "".join(filter(str.isdigit, map(chr, range(sys.maxunicode + 1))))
    digit = f"[{digits}{_CHINESE_DIGITS}]"
    return re.compile(f"{digit}(?:{_GAP}{digit}){{{LEAST_DIGITS - 1},}}+")
