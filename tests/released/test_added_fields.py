"""A field that is added to a policy changes no stored id. See docs/stored-data.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

import langlane
from langlane.policies.models import PolicyPart
from langlane.policies.policy import Policy
from tests.released.fixture import restore

# Each field that came after format 1, as "Class.field": its default, or REQUIRED in a new class.
# Stored policies leave that default out, so another one would change them under the same id.
# Before you list a field of Policy, see that its lane, `can_adopt` and `differences` know it.
ADDED_FIELDS = {
    "Detection.is_wary": False,
    "EncoderSpec.bridge": None,
    "EncoderSpec.prompt": "",
    "Policy.near_tie": 0.06,
    "Policy.top": 3,
    "Policy.wide_encoder": None,
}
REQUIRED = "required"


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        inner = [field.annotation for field in annotation.model_fields.values()]
        return {annotation}.union(*map(models_in, inner))
    return set().union(*map(models_in, get_args(annotation)))


def test_every_model_in_a_policy_is_a_policy_part():
    assert [model for model in models_in(Policy) if not issubclass(model, PolicyPart)] == []


def test_added_fields_keep_their_first_defaults():
    added = {
        f"{model.__name__}.{name}": (
            REQUIRED if field.is_required() else field.get_default(call_default_factory=True)
        )
        for model in models_in(Policy)
        for name, field in model.model_fields.items()
        if name not in model.format_1_fields
    }

    assert added == ADDED_FIELDS, "Read the comment on ADDED_FIELDS."


def test_the_apis_schema_lists_a_policys_fields():
    schema = Policy.model_json_schema(mode="serialization")

    assert schema["properties"].keys() == Policy.model_fields.keys()


@pytest.fixture
def later_version(embedded):
    """Runs a copy of the package in which the policy and each of its parts have a new field."""
    package = embedded.folder / "later" / "langlane"
    shutil.copytree(Path(langlane.__file__).parent, package)
    for model in models_in(Policy):
        path = package.parent / f"{model.__module__.replace('.', '/')}.py"
        header = re.compile(rf"^class {model.__name__}\(.*\):\n", re.M)
        source, count = header.subn(r"\g<0>    added: int = 7\n", path.read_text(encoding="utf-8"))
        assert count == 1
        path.write_text(source, encoding="utf-8")

    def run(code):
        done = subprocess.run(
            [sys.executable, "-c", PRELUDE + code],
            cwd=embedded.folder,
            env=os.environ | {"PYTHONPATH": str(package.parent)},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr

    return run


PRELUDE = """
import json, pathlib, langlane
from langlane.lanes.ways import way_id
from langlane.messages import Lane
client = langlane.Client()
assert client.active_policy().added == client.active_policy().labels[0].added == 7
"""
OLD_POLICIES_ARE_UNCHANGED = """
folder = pathlib.Path({folder!r})
for task, saved in json.loads((folder / "answers.json").read_bytes())["tasks"].items():
    for before in saved["policies"]:
        policy = client.deployment.policies.get(before["id"])
        assert policy.id == before["id"]
        for language, ways in before["ways"].items():
            for lane, saved_id in ways.items():
                assert way_id(policy, language, Lane(lane)) == saved_id
    file = folder / f"exported-{{task}}.json"
    imported = client.build_policy(policy=file)
    assert imported.id == saved["active_policy"]
    assert json.loads(client.export_policy(imported)) == json.loads(file.read_bytes())
"""
NEW_VALUES_ARE_KEPT = """
old = client.active_policy()
preparation = old.preparation.model_copy(update={"added": 0})
assert old.model_copy(update={"added": 7}).id == old.id
for change in ({"added": 0}, {"preparation": preparation}):
    new = old.model_copy(update=change)
    client.lifecycle().freeze(new)
    pathlib.Path("new.json").write_text(client.export_policy(new), encoding="utf-8")
    assert new.id != old.id
    for read in (client.deployment.policies.get(new.id), client.build_policy(policy="new.json")):
        assert (read.id, read.added, read.preparation) == (new.id, new.added, new.preparation)
assert way_id(new, "de") != way_id(old, "de")
"""


def test_new_fields_change_no_stored_id_and_no_export(embedded, later_version):
    release = restore(embedded)

    later_version(OLD_POLICIES_ARE_UNCHANGED.format(folder=str(release.folder)))


def test_a_new_field_that_is_set_is_hashed_stored_and_exported(embedded, later_version):
    restore(embedded)

    later_version(NEW_VALUES_ARE_KEPT)
