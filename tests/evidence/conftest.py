import pytest

from tests import stand_ins
from tests.samples import LABELS


@pytest.fixture(params=[("embedded", "news"), ("distributed", "default")], ids="-".join)
def site(request):
    """Each deployment under another task's name, which tries both names at no extra cost."""
    deployment, task = request.param
    site = request.getfixturevalue(deployment)
    site.variables["LANGLANE_TASK"] = task
    # The traffic's texts say what this lane answers, and thresholds are those of a first trial.
    site.variables["LANGLANE_CHALLENGERS"] = "translate"
    return site


@pytest.fixture
def audited(site, monkeypatch):
    """A task under R0 in which every message is audited."""
    stand_ins.install(monkeypatch.setattr)
    with site.client(audit_rate=1) as client:
        client.init(LABELS, "R0")
        yield client
