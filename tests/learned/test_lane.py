import pytest
from sqlalchemy import update

from langlane.errors import InputError, ModelUnavailableError
from langlane.intake.labels_file import read_labels
from langlane.learning import prequential
from langlane.storage.policies.learning import LabelledRow
from langlane.storage.schema.evidence_tables import learned_models
from tests.learned.invented import invented
from tests.samples import LABELS
from tests.sites import ROOT

# Workers always run in the task `default`, and must serve any other alike.
OTHER_TASK = "news"


@pytest.mark.parametrize(
    ("site", "task"), [("embedded", "default"), ("distributed", OTHER_TASK)], indirect=["site"]
)
def test_learn_proposes_a_lane_that_every_worker_then_serves(site, task):
    site.run("init", "--labels", "labels.toml", "--policy", "R0", "--task", task)
    file = site.write_rows("rows.jsonl", [*invented(200), {"text": "odd", "label": "unheard of"}])

    printed = site.run("learn", file, "--task", task, expect=1)

    assert "200 labels" in printed.stdout
    assert "40 rows kept aside" in " ".join(printed.stdout.split())
    assert "row 201: label" in printed.stderr
    with site.client(task=task) as client:
        assert client.active_policy().lane_for("sw") == "direct"
        client.lifecycle().activate(client.lifecycle().freeze())
        new = invented(20, start=200)
        client.enqueue(new)
        site.run("worker", "router", "learned", "--drain", env={"LANGLANE_AUDIT_RATE": "0"})
        results = list(client.results())
    assert [(r.lane, r.label) for r in results] == [("learned", row["label"]) for row in new]
    assert all(0.5 < result.score <= 1 for result in results)


@pytest.mark.parametrize("task", ["default", OTHER_TASK])
def test_the_monitor_trains_on_corrections_and_tries_the_model_on_new_texts_only(embedded, task):
    with embedded.client(audit_rate=1, challengers="learned") as worker:
        client = worker.for_task(task)

        def send(rows, **origin):
            client.enqueue(rows)
            client.feedback(rows, **origin)
            worker.work(drain=True)
            return client.lifecycle().trials()

        client.init(LABELS, "R0")
        [trial] = send(invented(80))
        assert (trial.challenger, trial.rows, client.lifecycle().proposal()) == ("learned", 0, None)

        seen = [row | {"id": f"again-{row['id']}"} for row in invented(80)]
        [trial] = send(seen, complete=True)
        assert (trial.rows, trial.crossed, client.lifecycle().proposal()) == (0, False, None)

        [trial] = send(invented(60, start=80), complete=True)
        assert (trial.rows, trial.crossed) == (60, True)
        assert client.lifecycle().freeze().lane_for("sw") == "learned"

        assert len(send(invented(20, start=140))) == 2


def test_an_edited_model_is_not_activated_and_new_labels_retire_it(embedded):
    embedded.write_rows("rows.jsonl", invented(150))
    with embedded.client(task=OTHER_TASK) as client:
        client.init(LABELS, "R0")
        client.learn("rows.jsonl")
        lifecycle = client.lifecycle()
        lifecycle.activate(lifecycle.freeze(), check=False)

        assert client.revise_policy(renames={"bug": "crash"}).lane_for("sw") == "learned"
        assert client.revise_policy(LABELS | {"new": "a new topic"}).lane_for("sw") == "direct"
        with client.deployment.database.write() as connection:
            connection.execute(update(learned_models).values(body=b"other"))
        with pytest.raises(ModelUnavailableError, match="was edited"):
            lifecycle.activate()


def test_discover_tries_the_learned_lane_and_counts_its_labels(embedded):
    embedded.write_rows("rows.jsonl", invented(300))

    report = embedded.json(
        "discover",
        "rows.jsonl",
        "--labels",
        "labels.toml",
        "--lanes",
        "learned",
        "--task",
        OTHER_TASK,
    )

    assert (report["lanes"], report["threshold"]) == ({"sw": "learned"}, 20)
    assert (
        report["test"]["training_labels"]
        == report["discovery_labels"]
        == 300 - report["test"]["overall"]["n"]
    )
    assert report["test"]["overall"]["accuracy"] > 0.95 > report["direct"]["overall"]["accuracy"]


def test_no_sentence_is_scored_after_any_version_of_it_was_learned():
    rows = [
        LabelledRow(str(n), code, "", "", n % 10 > 0) for n in range(100) for code in ("de", "sw")
    ]

    scored = []
    for known, block in prequential.blocks(rows, seed=1):
        assert not {rows[row].key for row in known} & {rows[row].key for row in block}
        scored += block

    assert len(set(scored)) == len(scored) == 2 * (90 - 22)
    assert all(rows[row].is_representative for row in scored)


def test_a_multi_label_task_gives_sets_and_takes_them_in_any_spelling(embedded):
    texts = ["Click this link now to win free money!", "The meeting moved to Tuesday afternoon."]
    with embedded.client() as client:
        policy = client.init(ROOT / "examples" / "moderation-labels.toml", "R0")

        assert [result.label for result in client.classify(texts)] == ["spam", "none"]
        assert policy.label_named("Threat; HATE") == "hate,threat"
        assert policy.label_named("hate,other") is None
        [id_] = client.enqueue(texts[:1]).ids
        assert client.feedback([{"id": id_, "label": ["spam", "hate"]}]).recorded == 1


def test_a_multi_label_lane_is_learned(embedded):
    rows = [
        {"text": f"{a['text']} {b['text']}", "language": "sw", "label": [a["label"], b["label"]]}
        for a, b in zip(invented(240), invented(240, start=240), strict=True)
    ]
    labels = embedded.write(
        "multi.toml", "multi_label = true\n" + (embedded.folder / "labels.toml").read_text()
    )
    with embedded.client(task=OTHER_TASK) as client:
        client.init(labels, "R0")

        report = client.learn(embedded.write_rows("rows.jsonl", rows))

    assert report.held_out.accuracy > 0.9
    assert report.trials[0].crossed


@pytest.mark.parametrize(
    ("lines", "cause"),
    [("[thresholds]\nc = 0.2", "no label"), ('[thresholds]\na = "high"', "a number")],
)
def test_bad_thresholds_are_named(embedded, lines, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(embedded.write("bad.toml", f'[labels]\na = "x"\nb = "y"\n{lines}'))


def test_a_message_that_fits_no_label_is_out_of_scope(embedded):
    policy = embedded.write("policy.toml", 'base = "R0"\nmin_similarity = 0.25')
    with embedded.client() as client:
        results = client.classify(
            ["I forgot my password", "Tulips bloom in April."], LABELS, policy
        )

    assert [(r.out_of_scope, r.needs_review) for r in results] == [(False, False), (True, True)]
