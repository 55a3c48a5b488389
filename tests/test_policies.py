import json

import pytest
from sqlalchemy import update

from langlane.errors import ConfigError, LanglaneError
from langlane.messages import Lane
from langlane.policies.policy import Policy, content_hash
from langlane.storage.schema import tables
from tests.samples import LABELS

LOW = ["af", "am", "bn", "sw", "te"]
MID = ["ar", "ja", "nl", "pl", "ro", "tr"]


@pytest.fixture
def client(embedded):
    with embedded.client() as client:
        yield client


@pytest.mark.parametrize(("name", "translated"), [("R0", []), ("r1", LOW), ("R2", LOW + MID)])
def test_the_papers_policies_translate_their_tiers(client, name, translated):
    policy = client.build_policy(LABELS, name)

    assert policy.languages_on(Lane.TRANSLATE) == sorted(translated)
    assert policy.lane_for("tlh") is Lane.DIRECT


def test_r3_translates_all_but_doubtful_text_with_the_papers_models(client):
    policy = client.build_policy(LABELS, "R3")

    assert {policy.lane_for(code) for code in ("en", "de", "tlh")} == {Lane.TRANSLATE}
    assert policy.lane_for("und") is Lane.DIRECT
    assert policy.translators["bn"].model == "Helsinki-NLP/opus-mt-bn-en"
    assert policy.translators["te"].model == "facebook/nllb-200-distilled-600M"


def test_the_starting_policy_sends_wide_what_the_encoder_was_not_trained_on(client):
    policy = client.build_policy(LABELS)

    assert {policy.lane_for(code) for code in LOW} == {Lane.WIDE}
    assert {policy.lane_for(code) for code in ("la", "en", "zh", "yue", "no", "nn", "tlh")} == {
        Lane.DIRECT
    }
    assert not any("nllb" in translator.model for translator in policy.translators.values())


def test_the_id_follows_the_content(client):
    policy = client.build_policy(LABELS, "R1")
    others = [
        client.build_policy(LABELS | {"bug": "a crash"}, "R1"),
        client.build_policy(LABELS, "R1", exact=True),
        client.build_policy(LABELS, "R1", translators=["google/flan-t5-base"]),
        policy.model_copy(update={"default_lane": Lane.TRANSLATE}),
    ]

    assert client.build_policy(LABELS, "R1").id == policy.id
    assert Policy.model_validate_json(policy.model_dump_json()).id == policy.id
    assert len({policy.id, *(other.id for other in others)}) == 5


def test_a_policy_that_was_edited_in_the_database_is_refused(client, embedded):
    policy = client.init(LABELS, "R0")
    with client.deployment.database.write() as connection:
        edited = policy.model_dump(mode="json") | {"default_lane": "translate"}
        connection.execute(update(tables.policies).values(body=edited))

    with embedded.client() as reader, pytest.raises(ConfigError, match="was edited"):
        reader.active_policy()


def test_an_export_with_an_unknown_field_is_from_a_newer_version_or_is_bad(client, embedded):
    content = client.build_policy(LABELS, "R0").model_dump(mode="json") | {"of_tomorrow": 1}
    newer = embedded.write("newer.json", json.dumps(content | {"id": content_hash(content)}))
    edited = embedded.write("edited.json", json.dumps(content | {"id": "0" * 16}))

    with pytest.raises(ConfigError, match=r"newer langlane.*of_tomorrow.*Upgrade"):
        client.build_policy(policy=newer)
    with pytest.raises(ConfigError, match="Bad exported policy"):
        client.build_policy(policy=edited)


def test_a_policy_file_changes_its_base(client, embedded):
    file = embedded.write(
        "mine.toml",
        'base = "r1"\nlanguages = ["de", "Swahili"]\n[lanes]\nGerman = "Translate"\nsw = "direct"\n'
        '[labels]\nyes = "agrees"\nno = "disagrees"\n',
    )

    policy = client.build_policy(policy=file)

    assert policy.name == "mine"
    assert policy.languages_on(Lane.TRANSLATE) == ["af", "am", "bn", "de", "te"]
    assert policy.detection.languages == ("de", "sw")
    assert [label.name for label in policy.labels] == ["yes", "no"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[lanes]\nde = "sideways"', "lanes.de: Input should be"),
        ('[lanes]\nGermish = "direct"', "Germish"),
        ('[lanes]\nde = "direct"\nGerman = "translate"', "already has another lane"),
        ('bases = "R1"', "bases: unknown name"),
        ('translators = "google/flan-t5-base"\n[lanes]\nsw = "translate"', "translates sw"),
    ],
)
def test_a_bad_policy_file_names_the_cause(client, embedded, content, cause):
    with pytest.raises(LanglaneError, match=cause):
        client.build_policy(LABELS, embedded.write("bad.toml", content))
