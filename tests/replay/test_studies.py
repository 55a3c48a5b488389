import dataclasses
import random

import pytest
from sklearn.metrics import f1_score
from sqlalchemy import func, select

from langlane.datasets import DatasetRequest
from langlane.datasets.dataset import Split
from langlane.replay.discovery import DiscoveryOptions, discover
from langlane.replay.scoring import macro_f1
from langlane.replay.study import Study, StudyRequest
from langlane.replay.sweep import SweepOptions, sweep
from langlane.storage.schema import tables
from tests.servers import wait_until

PARCEL, PASSWORD = "My parcel has not arrived", "I forgot my password"
OPTIONS = ("rows.jsonl", "--labels", "labels.toml", "--translations", "english.jsonl")


def write_case(site, count=30):
    """Translation fixes every Telugu row, and breaks every French one."""
    rows, english = [], []
    for n in range(count):
        split = "test" if n % 3 == 0 else "train"
        for language, text, translation in (
            ("te", f"{PASSWORD} {n}", PARCEL),
            ("fr", f"{PARCEL} {n}", PASSWORD),
            ("en", f"{PARCEL} {n}", None),
        ):
            rows.append({"text": text, "language": language, "label": "delivery", "split": split})
            if translation:
                english.append({"language": language, "text": text, "translation": translation})
    site.write_rows("rows.jsonl", rows)
    site.write_rows("english.jsonl", english)


def open_study(site, client):
    data = DatasetRequest("rows.jsonl", labels=site.folder / "labels.toml")
    return Study(client, StudyRequest(data, translations=site.folder / "english.jsonl"))


def count(client, table):
    with client.deployment.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_macro_f1_is_scikit_learns():
    choose = random.Random(0).choices
    truth, predicted = choose("abcd", k=200), choose("bcdef", k=200)

    assert macro_f1(truth, predicted) == pytest.approx(f1_score(truth, predicted, average="macro"))


def test_replay_reports_the_sweep_and_keeps_out_of_live_results(site, client):
    write_case(site)

    policies = site.json("replay", *OPTIONS, "--regroup", "French=low", "--html", "r.html")[
        "policies"
    ]

    assert list(policies) == ["R0", "R1", "R2", "R3", "multilingual-only", "translation-only"]
    overall = {name: scores["overall"] for name, scores in policies.items()}
    assert [(s["fixed"], s["regressed"]) for s in overall.values()][:4] == [
        (0, 0),
        (10, 0),
        (10, 0),
        (10, 10),
    ]
    assert (overall["R1"]["n"], overall["R1"]["accuracy"]) == (30, 1)
    assert overall["R1"]["translated_share"] == pytest.approx(1 / 3)
    assert overall["R1"]["mcnemar_p"] == pytest.approx(2 / 2**10)
    assert policies["R1"]["tiers"]["low"]["delta_macro_f1"] == 1
    assert policies["R1"]["regrouped_tiers"]["low"]["n"] == 20
    assert not policies["R1"]["translation_timed"]
    assert "<svg" in (site.folder / "r.html").read_text()
    # Six policies, but each row went through each of its two lanes once.
    assert count(client, tables.results) == 60
    assert client.status().messages.done == 0
    assert client.active_policy() is None


def test_repeats_run_again_and_give_deviations(embedded):
    write_case(embedded)
    with embedded.client() as client:
        report = sweep(open_study(embedded, client), SweepOptions(["R1"], repeats=3))

        assert count(client, tables.results) == 30 + 10 + 2 * 30
    assert report.policies["R1"].overall.macro_f1_sd == 0
    assert report.policies["R1"].overall.mean_latency_sd_s > 0


def test_live_translation_is_timed_apart_from_classifying(embedded):
    embedded.write("de.csv", "text,label\nIch habe mein Passwort vergessen.,login\n")
    live = ("de.csv", "--labels", "labels.toml", "--translator", "google/flan-t5-base")

    r3 = embedded.json("replay", *live, "--policy", "R3", "--reuses", "4")["policies"]["R3"]

    scores = r3["languages"]["de"]
    translate_s = scores["mean_latency_s"] - scores["cached_latency_s"]
    assert (r3["translation_timed"], scores["translated_share"]) == (True, 1)
    assert translate_s > 0
    assert scores["effective_latency_s"] == {
        "4": pytest.approx(scores["cached_latency_s"] + translate_s / 4)
    }


def test_a_killed_replay_resumes(embedded):
    write_case(embedded, count=3000)
    command = ("replay", *OPTIONS, "--policy", "R0")
    with embedded.client() as client:
        process = embedded.start(*command, env={"LANGLANE_LEASE_S": "1"})
        wait_until(lambda: count(client, tables.results))
        process.kill()
        process.wait()
        assert count(client, tables.results) < 3000

        assert embedded.json(*command)["policies"]["R0"]["overall"]["n"] == 3000
        assert count(client, tables.results) == 3000


def test_a_replay_never_falls_back(embedded):
    write_case(embedded)
    embedded.write("english.jsonl", '{"language": "te", "text": "other", "translation": "x"}')

    [line] = embedded.run("replay", *OPTIONS, expect=2).stderr.splitlines()

    assert "te: imported:english" in line
    assert "lacks 10 of the texts" in line
    assert "fr: no listed translator" in line
    assert (
        embedded.json("replay", *OPTIONS, "--without", "fr,te")["policies"]["R3"]["overall"]["n"]
        == 10
    )


def test_discover_selects_what_translation_helps_and_freezes_it(site, client):
    write_case(site)

    report = site.json("discover", *OPTIONS)

    assert report["threshold"] == 40
    assert report["lanes"] == {"en": "direct", "fr": "direct", "te": "translate"}
    assert report["trials"][1]["crossing"] == {"rows": 8, "fixes": 8, "regressions": 0}
    assert report["orderings_agreeing"] == 50
    assert report["test"]["overall"]["accuracy"] == 1
    assert report["gain"] == pytest.approx({"accuracy": 1 / 3, "low": 1 / 3, "high": 1 / 3})
    assert report["comparisons"]["translation only"]["overall"]["regressed"] == 10
    assert sum(trial["rows"] for trial in report["trials"]) == 40
    [evidence] = site.json("policy", "show", report["policy"])["evidence"]
    assert (evidence["language"], evidence["fixes"]) == ("te", 8)
    replayed = site.json("replay", "rows.jsonl", "--policy", report["policy"])
    assert replayed["policies"][report["policy"]]["overall"]["accuracy"] == 1


def test_the_policy_is_frozen_before_any_test_row_is_read(embedded):
    write_case(embedded)
    with embedded.client() as client:
        study = open_study(embedded, client)
        read, stored_by_then = study.dataset.read, []

        def watched(split):
            if split is Split.TEST:
                stored_by_then.append(
                    [e.policy.id for e in client.deployment.policies.of_task("default")]
                )
            return read(split)

        study.dataset = dataclasses.replace(study.dataset, read=watched)

        assert discover(study, DiscoveryOptions()).policy in stored_by_then[0]


def test_a_repeated_text_is_one_piece_of_evidence(embedded):
    texts = [(f"{PASSWORD} {n % 10}", "train") for n in range(40)] + [
        (f"{PASSWORD} 0", "test")
    ] * 30
    rows = [
        {"text": text, "language": "te", "label": "delivery", "split": its} for text, its in texts
    ]
    embedded.write_rows("rows.jsonl", rows)
    embedded.write_rows("english.jsonl", [row | {"translation": PARCEL} for row in rows])

    report = embedded.json("discover", *OPTIONS)

    assert (report["trials"][0]["fixes"], report["discovery_labels"]) == (10, 10)
    assert (report["test"]["overall"]["fixed"], report["test"]["overall"]["mcnemar_p"]) == (30, 1)
    assert report["repeated_across_splits"] == 30
