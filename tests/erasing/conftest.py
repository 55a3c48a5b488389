import pytest

from tests import stand_ins
from tests.samples import LABELS


@pytest.fixture
def client(site, monkeypatch):
    """Of the default task in one deployment, and of another task in the other."""
    task = "default" if site.variables else "news"
    stand_ins.install(monkeypatch.setattr)
    with site.client(task=task, audit_rate=1) as client:
        client.init(LABELS, "R1")
        yield client
