import json

from tests.replay.test_studies import PARCEL, PASSWORD
from tests.servers import wait_until


def test_from_feedback_to_a_new_route_while_the_workers_run(site):
    rows = [
        {"id": n, "text": f"{PASSWORD} {n}", "language": "te", "label": "delivery"}
        for n in range(21)
    ]
    site.write_rows("english.jsonl", [row | {"translation": PARCEL} for row in rows])
    site.run("init", "--labels", "labels.toml", "--policy", "R0", "--translations", "english.jsonl")
    site.start("worker", "all", env={"LANGLANE_AUDIT_RATE": "1"})
    site.run("enqueue", site.write_rows("rows.jsonl", rows[:20]))
    with site.client() as client:
        wait_until(lambda: any(trial.to_review == 20 for trial in client.lifecycle().trials()))
        site.run("audits", "--limit", 3, "--output", "audits.csv")
        assert PASSWORD in (site.folder / "audits.csv").read_text()
        assert "no proposal" in site.run("policy", "freeze", expect=2).stderr

        site.run("feedback", "rows.jsonl", "--complete")
        assert "lane of te" in site.run("policy", "propose").stdout
        site.run("policy", "freeze")
        site.run("policy", "activate")
        client.enqueue(rows[20:])

        [result] = wait_until(lambda: list(client.results(["20"])))
    assert (result.lane, result.label) == ("translate", "delivery")


def test_an_export_imports_elsewhere_unless_it_was_edited(embedded):
    embedded.run("init", "--labels", "labels.toml", "--policy", "R0")
    exported = embedded.run("policy", "export").stdout
    elsewhere = {"LANGLANE_HOME": "elsewhere"}

    edited = embedded.write("edited.json", exported.replace('"direct"', '"translate"', 1))
    assert "was edited" in embedded.run("policy", "import", edited, env=elsewhere, expect=2).stderr
    embedded.run(
        "policy", "import", embedded.write("p.json", exported.replace("\n", "\r\n")), env=elsewhere
    )

    assert json.loads(exported)["id"] in embedded.run("policy", "activate", env=elsewhere).stdout


def test_a_policy_whose_model_cannot_be_loaded_is_not_activated(embedded, tmp_path):
    with embedded.client() as client:
        active = client.init("labels.toml", "R0")
        broken = active.translators["te"].model_copy(update={"model": str(tmp_path / "gone")})
        changes = {"translators": {"te": broken}, "lanes": {"te": "translate"}}
        client.lifecycle().freeze(type(active).model_validate(active.model_dump() | changes))

        assert "was not activated" in embedded.run("policy", "activate", expect=2).stderr
        assert client.active_policy() == active
