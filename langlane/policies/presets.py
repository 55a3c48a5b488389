"""The starting policy, and the papers' fixed lists R0 to R3."""

from collections.abc import Iterable
from enum import StrEnum

from langlane.messages import Lane
from langlane.policies.encoder_languages import DIRECT_LANGUAGES, WIDE_LANGUAGES, lacks
from langlane.policies.models import DIRECT_ENCODER, WIDE_ENCODER

# The union of the papers' tiers for SIB-200 and MASSIVE, which never disagree.
TIERS = {
    "high": ("en", "fr", "de", "es", "zh", "pt"),
    "mid": ("ar", "tr", "ja", "pl", "nl", "ro"),
    "low": ("sw", "bn", "te", "am", "af"),
}


class Preset(StrEnum):
    STARTING = "starting"
    R0 = "R0"
    R1 = "R1"
    R2 = "R2"
    R3 = "R3"

    @classmethod
    def named(cls, name: str) -> Preset | None:
        return next((preset for preset in cls if preset.lower() == name.strip().lower()), None)

    @property
    def default_lane(self) -> Lane:
        return Lane.TRANSLATE if self is Preset.R3 else Lane.DIRECT

    def lanes(self, translatable: Iterable[str]) -> dict[str, Lane]:
        """A lane for every language that an encoder, the papers or a translator knows."""
        translatable = set(translatable)
        known = translatable.union(DIRECT_LANGUAGES, *TIERS.values())
        if self is Preset.STARTING:
            return {code: _first_lane(code) for code in sorted(known | WIDE_LANGUAGES)}
        translated = {
            Preset.R0: set(),
            Preset.R1: set(TIERS["low"]),
            Preset.R2: {*TIERS["low"], *TIERS["mid"]},
            Preset.R3: known,
        }[self]
        return {
            code: Lane.TRANSLATE if code in translated else Lane.DIRECT for code in sorted(known)
        }


def _first_lane(language: str) -> Lane:
    # What is tagged as Latin is placeholder text or a mistake, and is worth no download.
    if not lacks(DIRECT_ENCODER, language) or language == "la":
        return Lane.DIRECT
    return Lane.TRANSLATE if lacks(WIDE_ENCODER, language) else Lane.WIDE
