"""Checks a help desk's `Language` column, which may be the contact's setting, against the text."""

import logging
from itertools import islice
from pathlib import Path

from langlane.intake.columns.choice import NO_COLUMN
from langlane.intake.columns.contents import SAMPLED_ROWS
from langlane.intake.message_file import MessageFile
from langlane.languages import UNDETERMINED
from langlane.messages import Row
from langlane.policies.models import Detection, Preparation
from langlane.text.preparation import prepare

# At this confidence the detector contradicts 0.2% of MASSIVE dev's short sentences.
_PLAINLY = Detection(min_confidence=0.7)
_JUDGED_CHARACTERS = 20_000
_SHOWN_ROWS = 3

logger = logging.getLogger(__name__)


def warn_of_other_languages(file: MessageFile, cache_dir: Path | None) -> None:
    """Only warns: the column is still believed."""
    if not file.may_have_contacts_language:
        return
    from langlane.router.detection import detect_languages

    preparation = Preparation()
    given, texts = [], []
    for row in islice(file, SAMPLED_ROWS):
        if isinstance(row, Row) and row.message.language:
            given.append((row.number, row.message.language))
            texts.append(prepare(row.message.text[:_JUDGED_CHARACTERS], preparation))
    detected = detect_languages(texts, _PLAINLY, cache_dir)
    differing = [
        f"row {number} says {language} and reads as {found}"
        for (number, language), found in zip(given, detected, strict=True)
        if found not in (language, UNDETERMINED)
    ]
    if differing:
        logger.warning(
            "%s: the column %r may be the contact's setting. In %s of %s rows checked, the text is "
            "plainly in another language: %s. The column is followed. To detect each text's "
            "language instead, pass --language-column %s.",
            file.name,
            file.columns.language,
            f"{len(differing):,}",
            f"{len(given):,}",
            ", ".join(differing[:_SHOWN_ROWS]),
            NO_COLUMN,
        )
