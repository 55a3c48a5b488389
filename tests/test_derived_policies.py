import pytest

from langlane.messages import Lane
from langlane.policies.models import LearnedSpec
from langlane.policies.policy import Evidence
from tests.samples import LABELS

T5 = ["google/flan-t5-base"]
ENCODERS = {"direct_encoder", "english_encoder"}
ROUTES = {"name", "lanes", "default_lane", "translators"}


def won(language, lane):
    counts = {"rows": 90, "fixes": 20, "regressions": 1, "log_e": 8.0, "threshold": 20}
    return Evidence(language=language, lane=lane, against=Lane.DIRECT, source="audits", **counts)


@pytest.fixture
def client(embedded):
    """Its active policy has no field at its default."""
    file = embedded.write(
        "mine.toml",
        'base = "R1"\nlanguages = ["de", "sw"]\nmin_similarity = 0.2\n[preparation]\n'
        "strip_links = false",
    )
    with embedded.client(task="news") as client:
        client.init(LABELS, file)
        used = {
            "evidence": (won("sw", Lane.TRANSLATE),),
            "learned": {"de": LearnedSpec(model="0" * 32, labels=40, min_probability=0.4)},
            "detection": client.active_policy().detection.model_copy(
                update={"min_confidence": 0.3}
            ),
        }
        client.init(policy=client.revise_policy(renames={"bug": "crash"}).model_copy(update=used))
        yield client


def changed_fields(old, new):
    return {name for name in type(old).model_fields if getattr(new, name) != getattr(old, name)}


@pytest.mark.parametrize(
    ("asked", "may_change"),
    [
        ({"exact": True}, ENCODERS | {"translators"}),
        ({"translators": T5}, {"translators"}),
        ({"policy": "R2"}, ROUTES),
        ({"policy": "R3", "exact": True}, ROUTES | ENCODERS),
    ],
)
def test_a_derived_policy_changes_only_what_was_asked_for(client, asked, may_change):
    old = client.active_policy()

    new = client.init(**asked)

    assert set() < changed_fields(old, new) <= may_change
    assert new.label_named("bug") == "crash"


@pytest.mark.parametrize("asked", [{"translators": T5}, {"policy": "R2"}])
def test_other_translators_keep_the_precision(client, asked):
    client.init(exact=True)

    new = client.init(**asked)

    assert new.direct_encoder.runtime == "torch-fp32"
    assert {spec.runtime for spec in new.translators.values()} == {"ctranslate2-fp32"}


def test_a_language_that_a_preset_moves_loses_its_evidence(client):
    new = client.init(policy="R0")

    assert (new.lane_for("sw"), new.evidence, new.renamed) == ("direct", (), {"bug": "crash"})


def test_a_policy_file_decides_its_own_keys_and_keeps_the_rest(client, embedded):
    old = client.active_policy()

    new = client.init(policy=embedded.write("other.toml", 'base = "R2"'))

    assert (new.min_similarity, new.detection.languages) == (None, ())
    assert (new.renamed, new.evidence) == (old.renamed, old.evidence)
    assert new.learned == {}, "its model was trained on texts that were prepared otherwise"


def test_giving_the_labels_again_keeps_the_renames_that_still_apply(client):
    assert client.init(client.active_policy().labels, translators=T5).renamed == {"bug": "crash"}
    assert client.init(LABELS).renamed == {}
