import csv
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import GERMAN, TICKETS
from tests.servers import free_port, wait_until

R0 = ("--labels", "labels.toml", "--policy", "R0")
R3 = ("--labels", "labels.toml", "--policy", "R3", "--translator", "google/flan-t5-base")
ROOT = Path(__file__).parent.parent


def test_classify_gives_one_result_for_each_row_in_order(site):
    rows = [*TICKETS, {"id": "blank", "text": " "}, TICKETS[0], {"id": "de", "text": "Other"}]

    results = site.rows("classify", site.write_rows("in.jsonl", rows), *R0, expect=1)

    assert [(r["id"], r["language"], r["label"]) for r in results[:4]] == [
        (ticket["id"], ticket["id"], ticket["label"]) for ticket in TICKETS
    ]
    assert [r["input"] for r in results] == rows
    assert [r["status"] for r in results[4:]] == ["rejected", "done", "rejected"]
    assert results[4]["error"] == "row 5: text: is empty"
    assert "row 7: the id 'de' was already sent" in results[6]["error"]


def test_a_german_ticket_is_translated_by_workers_in_their_own_processes(site):
    site.run("init", *R3)
    shared = "LANGLANE_BROKER_URL" in site.variables
    roles = ["router", "direct", "wide", "translate", "english", "learned"] if shared else ["all"]
    workers = [site.start("worker", role) for role in roles]
    site.run("enqueue", site.write_rows("in.jsonl", TICKETS[:2]))
    with site.client() as client:
        wait_until(lambda: client.status().messages.done == 2, timeout_s=600)
        wait_until(lambda: all(queue.workers for queue in client.status().queues.values()))

    german, english = site.rows("results")
    assert (german["language"], german["lane"], german["label"]) == ("de", "translate", "login")
    assert "password" in german["translation"]
    assert (english["lane"], english["translation"], english["label"]) == (
        "translate",
        None,
        "billing",
    )
    status = site.json("status")
    assert status["messages"] == {"pending": 0, "done": 2, "failed": 0, "fallback": 0}
    assert status["queues"]["translate"]["wait_p99_s"] >= 0
    assert status["queues"]["direct"]["wait_p99_s"] is None
    for worker in workers:
        worker.terminate()
    assert [worker.wait() for worker in workers] == [0] * len(workers)
    assert "Passwort" not in (site.folder / "background.log").read_text()


def test_classify_reads_stdin_and_writes_a_table(embedded):
    embedded.run("classify", "-", *R0, "--output", "out.csv", stdin=f"{GERMAN}\n{GERMAN}\n")

    with (embedded.folder / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["text"], row["langlane_label"]) for row in rows] == [(GERMAN, "login")] * 2
    assert rows[0]["langlane_id"] != rows[1]["langlane_id"]


def test_resending_a_file_without_ids_is_safe_and_merges_no_equal_texts(embedded):
    embedded.run("init", *R0)
    monday = embedded.write("monday.txt", "Thanks\nThanks\nWhere is my parcel?\n")
    tuesday = embedded.write("tuesday.txt", "Thanks\nI cannot sign in\n")

    assert embedded.run("enqueue", monday).stdout.startswith("3 accepted, 0 sent before")
    assert embedded.run("enqueue", monday).stdout.startswith("0 accepted, 3 sent before")
    assert embedded.run("enqueue", tuesday).stdout.startswith("2 accepted, 0 sent before")
    embedded.run("worker", "all", "--drain")
    embedded.run("results", "--output", "out.tsv")

    lines = (embedded.folder / "out.tsv").read_text(encoding="utf-8-sig").splitlines()
    assert [line.split("\t")[0] for line in lines[:3]] == ["text", "Thanks", "Thanks"]
    assert len(lines) == 6


def test_policy_and_model_commands_describe_the_active_policy(embedded):
    embedded.run("init", "--labels", "labels.toml")

    shown = embedded.json("policy", "show")
    assert (shown["lanes"]["sw"], shown["lanes"]["de"]) == ("wide", "direct")
    assert [(p["id"], p["active"]) for p in embedded.json("policy", "list")] == [
        (shown["id"], True)
    ]
    assert shown["id"] in embedded.run("policy", "show", shown["id"][:6]).stdout
    assert all(model["commercial_use"] for model in embedded.json("models", "list"))
    assert "non-commercial" in embedded.run("models", "list", "--policy", "R1").stdout
    assert embedded.run("models", "pull").stdout.count("is ready") == 2


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (("classify", "absent.csv", *R0), {}, "absent.csv"),
        (("classify", "in.jsonl", *R0, "--text-column", "body"), {}, "body"),
        (("classify", "in.jsonl"), {}, "--labels"),
        (("classify", "in.jsonl", "--labels", "bad.toml"), {}, "bad.toml"),
        (("classify", "in.jsonl", *R0[:3], "bad.toml"), {}, "bad.toml"),
        (("classify", "in.jsonl", *R0[:3], "R9"), {}, "R9"),
        (("classify", "in.jsonl", *R0, "--translator", "./absent"), {}, "./absent"),
        (("enqueue", "in.jsonl"), {}, "langlane init"),
        (("worker", "cook"), {}, "Unknown role 'cook'"),
        (("status",), {"THREADS": "many"}, "threads"),
        (("status",), {"DATABASE_URL": "postgresql://a:secret@127.0.0.1:{}/b"}, "the database"),
        (("worker", "all"), {"BROKER_URL": "amqp://:secret@127.0.0.1:{}"}, "broker URL"),
    ],
)
def test_what_cannot_run_says_why_in_one_line(embedded, arguments, variables, cause):
    embedded.write_rows("in.jsonl", TICKETS)
    embedded.write("bad.toml", "[labels\n")
    env = {f"LANGLANE_{name}": value.format(free_port()) for name, value in variables.items()}

    done = embedded.run(*arguments, env=env, expect=2)

    [line] = done.stderr.splitlines()
    assert cause in line
    assert "secret" not in line


def test_a_run_with_cached_models_tries_no_connection_and_imports_no_torch(embedded):
    tickets = embedded.write_rows("in.jsonl", TICKETS[:2])
    embedded.run("classify", tickets, *R3)
    embedded.write(
        "sitecustomize.py",
        "import sys\n"
        "def watch(event, arguments):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo') or (\n"
        "        event == 'import' and arguments[0] == 'torch'\n"
        "    ):\n"
        "        print('CAUGHT', event, file=sys.stderr)\n"
        "sys.addaudithook(watch)\n"
        "print('WATCHING', file=sys.stderr)\n",
    )
    env = {"PYTHONPATH": str(embedded.folder), "LANGLANE_HOME": "second"}

    done = embedded.run("classify", tickets, *R3, env=env)

    assert "password" in done.stdout
    assert "WATCHING" in done.stderr
    assert "CAUGHT" not in done.stderr


def test_the_demo_labels_every_ticket_and_translates_or_says_why_not(embedded):
    demo = [sys.executable, ROOT / "examples" / "demo.py"]

    output = subprocess.run(demo, capture_output=True, text=True, check=True).stdout

    by_default, _, translated = output.partition("German and French again")
    summary = by_default.strip().splitlines()[-1]
    tickets, languages, right = (int(word) for word in summary.split() if word.isdigit())
    assert tickets >= 40
    assert languages >= 10
    assert right >= 0.9 * tickets
    assert by_default.count(" wide ") >= 4
    assert "fallback" not in by_default
    assert translated.count("-> ") >= 4 or "could not be downloaded" in translated
