"""Matches the languages that a user names with those that a benchmark has."""

from collections.abc import Sequence

from langlane.datasets.request import requested_language
from langlane.errors import InputError
from langlane.languages import language_name, parse_language

_MAX_LISTED_LANGUAGES = 60


def choose_languages(
    spellings: Sequence[str], present: Sequence[str], place: str
) -> dict[str, str]:
    """Upstream's name for each language asked for, by code."""
    forms = _forms_by_code(present)
    chosen: dict[str, str] = {}
    for spelling in spellings:
        code = requested_language(spelling)
        if code not in forms:
            listed = f": {', '.join(sorted(forms))}" if len(forms) <= _MAX_LISTED_LANGUAGES else ""
            raise InputError(
                f"{place} has no {language_name(code)} ({spelling}). "
                f"With --languages, choose among those that it has{listed}."
            )
        form = _closest(spelling.strip(), code, forms[code])
        if chosen.setdefault(code, form) != form:
            raise InputError(
                f"{chosen[code]} and {form} would both be routed as {code!r}. Run one at a time."
            )
    return chosen


def _forms_by_code(present: Sequence[str]) -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for name in present:
        try:
            code = parse_language(name)
        except InputError:
            continue
        if code is not None:
            forms.setdefault(code, []).append(name)
    return forms


def _closest(spelling: str, code: str, forms: Sequence[str]) -> str:
    """A language may come in two scripts: `zh` is `zho_Hans`, and `zh-TW` is `zho_Hant`."""
    from langcodes import tag_distance, tag_is_valid

    wanted = spelling.replace("_", "-").lower()
    tag = wanted if tag_is_valid(wanted) else code

    def distance(form: str) -> tuple[bool, int]:
        return form.replace("_", "-").lower() != wanted, tag_distance(tag, form)

    return min(forms, key=distance)
