from starlette.testclient import TestClient

from langlane.inference import presence
from langlane.web.app import create_app
from tests import stand_ins
from tests.evidence.traffic import send
from tests.samples import LABELS
from tests.web.conftest import KEY, sign_in


def test_the_languages_page_and_the_api_say_what_holds_audits_back(embedded, monkeypatch):
    stand_ins.install(monkeypatch.setattr)
    with embedded.client(task="news", audit_budget=1, api_key=KEY) as client:
        wide = client.init(LABELS, "R0").wide
        monkeypatch.setattr(presence, "stamp_of", lambda spec, _: None if spec == wide else ())
        send(client, "r" * 104, complete=False)
        browser = TestClient(create_app(client))
        sign_in(browser)

        page = browser.get("/languages").text
        status, policies = (
            browser.get(path, headers={"Authorization": f"Bearer {KEY}"}).json()["audits"]
            for path in ("/v1/status", "/v1/policies")
        )

    pull = f"langlane models pull {wide.model} --task news"
    assert "translate in te are paused until 5 of 104 waiting disagreements are answered" in page
    assert f"(1,900 MB). To try it, run <code>{pull}</code>" in page
    assert (status["paused"][0]["to_answer"], status["missing"][0]["command"]) == (5, pull)
    assert status == policies
