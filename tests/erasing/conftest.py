import pytest

from tests import stand_ins
from tests.samples import LABELS


@pytest.fixture(params=["sqlite", "postgresql"])
def site(request, embedded):
    """Erasing is the database's affair, and workers stop far sooner without Redis."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgresql").new_database()
        embedded.variables["LANGLANE_DATABASE_URL"] = url
    return embedded


@pytest.fixture
def client(site, monkeypatch):
    """Of the default task in one database, and of another task in the other."""
    task = "default" if site.variables else "news"
    stand_ins.install(monkeypatch.setattr)
    with site.client(task=task, audit_rate=1) as client:
        client.init(LABELS, "R1")
        yield client
