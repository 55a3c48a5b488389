import pytest

from langlane.policies.models import UNPREPARED
from tests import stand_ins
from tests.samples import LABELS


@pytest.fixture
def translated(monkeypatch):
    """Each text that the translator is given."""
    stand_ins.install(monkeypatch.setattr)
    seen = []

    def to_english(self, texts, language):
        seen.extend(texts)
        return [f"bug in {text}" for text in texts]

    monkeypatch.setattr(stand_ins.SecondWordTranslator, "to_english", to_english)
    return seen


def test_policies_share_a_translation_only_where_they_prepare_the_text_alike(
    site, client, translated
):
    rows = [{"text": text, "language": "te"} for text in ("<p>in markup</p>", "plain")]
    file = site.folder / site.write_rows("rows.jsonl", rows)
    prepared = client.build_policy(LABELS, "R1")

    client.classify(file, policy=prepared)
    raw = client.classify(file, policy=prepared.model_copy(update={"preparation": UNPREPARED}))

    assert [each.translation for each in raw] == ["bug in <p>in markup</p>", "bug in plain"]
    assert translated == ["in markup", "plain", "<p>in markup</p>"]
