"""Uses a release as a person would, and saves its database and its answers as a test fixture.

Unpack the release, put it first on the path, and name a new folder:

    mkdir ../release && git archive COMMIT | tar -x -C ../release
    PYTHONPATH=../release .venv/bin/python tests/released/make_fixture.py tests/released/COMMIT

The encoders are the real ones, and the translator is a phrasebook. All labels are model-labelled.
Adapt the script to the release that is being saved, and never make a saved folder again.
"""

import contextlib
import gzip
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from sqlalchemy import MetaData, select, text

import langlane
from langlane import Client
from langlane.errors import ConfigError
from langlane.inference import loaded_models
from langlane.inference.encoders.int8.encoder import Int8Encoder
from langlane.lanes.ways import way_id
from langlane.messages import Lane
from langlane.migrations import VERSION_TABLE, schema_version
from langlane.storage.api_keys import Right

TASKS = ("default", "shop", "forum")
LABELS = {
    "billing": "a problem with an invoice, a payment or a refund",
    "login": "cannot sign in, forgot the password, account locked",
    "delivery": "a parcel is late, lost or has not been delivered",
    "bug": "the app crashes or shows an error",
}
# An invented language, so that translating and learning both beat the direct encoder.
WORDS = {"billing": "zorvak", "login": "plimtu", "delivery": "kweshi", "bug": "drunga"}
GERMAN = {
    "Ich habe mein Passwort vergessen.": "I have forgotten my password.",
    "Erstattet den Betrag auf IBAN DE89 3704 0044.": "Refund the amount to IBAN DE89 3704 0044.",
    "Erstattet den Betrag auf [entfernt].": "Refund the amount to [removed].",
    "Meine Karte 4111 1111 wurde doppelt belastet.": "My card 4111 1111 was charged twice.",
    "Die App stürzt beim Start ab.": "The app crashes on start.",
    "Mein Paket ist nicht angekommen.": "My parcel has not arrived.",
}
PASSWORD, WITH_IBAN, WITHOUT_IBAN, WITH_CARD, CRASH, PARCEL = GERMAN
IMPORTED = {
    "Nimesahau nenosiri langu.": "I have forgotten my password.",
    "Kifurushi changu hakijafika.": "My parcel has not arrived.",
}
BREAKS_THE_ENCODER = "The encoder fails on this text."
DEFAULT_POLICY = """
base = "R0"
min_similarity = 0.05
translators = ["imported:agency", "Helsinki-NLP/opus-mt-de-en", "Helsinki-NLP/opus-mt-bn-en"]
[lanes]
de = "translate"
sw = "translate"
"""
FORUM_LABELS = """
multi_label = true
[labels]
spam = "advertising, scams or links to win money"
insult = "insults another person"
"""
FORUM_POLICY = """
base = "R0"
languages = ["en", "de"]
translators = "Helsinki-NLP/opus-mt-de-en"
"""


class Phrasebook:
    def to_english(self, texts, language):
        meanings = {word: LABELS[label] for label, word in WORDS.items()}
        return [GERMAN.get(each) or meanings.get(each.split()[0], each) for each in texts]


def install_models():
    loaded_models.TranslatorPool.get = lambda self, spec: Phrasebook()
    loaded_models.LoadedModels.prepare_translator = lambda self, spec: None
    encode = Int8Encoder.encode

    def encode_or_fail(self, texts):
        if BREAKS_THE_ENCODER in texts:
            raise FloatingPointError
        return encode(self, texts)

    Int8Encoder.encode = encode_or_fail


def message(id_, content, language=None):
    return {"id": id_, "text": content, "language": language}


def invented(numbers, language):
    rows = []
    for number in numbers:
        chance = random.Random(number)
        label = chance.choice(list(WORDS))
        filler = ["".join(chance.choices("aeioulmnrst", k=5)) for _ in range(3)]
        content = " ".join([WORDS[label], *filler])
        rows.append(message(f"{language}-{number}", content, language) | {"label": label})
    return rows


def write(name, content):
    Path(name).write_text(content, encoding="utf-8")
    return name


def send_labelled(client, rows):
    client.enqueue([message(row["id"], row["text"], row["language"]) for row in rows])
    client.feedback(rows, complete=True)
    client.work(drain=True)


def use_translation(client):
    """Results of every kind, a replaced text, and a trial that has led to an open proposal."""
    rows = "".join(f"sw\t{source}\t{english}\n" for source, english in IMPORTED.items())
    client.import_translations(write("agency.tsv", "language\ttext\ttranslation\n" + rows))
    client.init(LABELS)
    client.init(LABELS, write("support.toml", DEFAULT_POLICY))
    client.enqueue(
        [
            message("direct", "You charged my card twice and I want a refund.") | {"plan": "pro"},
            message("japanese", "アプリを開くとエラーが出てクラッシュします。"),
            message("translated", PASSWORD, "de"),
            message("replaced", WITH_IBAN, "de"),
            message("imported", next(iter(IMPORTED)), "sw"),
            message("fallback", "Programu haifunguki.", "sw"),
            message("failed", BREAKS_THE_ENCODER, "en"),
        ]
    )
    client.work(drain=True)
    client.requeue()
    client.enqueue([message("replaced", WITHOUT_IBAN, "de")], update=True)
    client.work(drain=True)
    client.feedback({"direct": "billing", "fallback": "bug"})
    client.classify([{"text": WITH_CARD, "language": "de"}])
    send_labelled(client, invented(range(32), "bn"))


def use_learning(client):
    """An active learned policy with a renamed label, and two policies to roll back to."""
    client.init(LABELS, "R0", translators=["Helsinki-NLP/opus-mt-de-en"])
    rows = invented(range(100, 170), "te")
    client.learn(write("rows.jsonl", "\n".join(map(json.dumps, rows))))
    lifecycle = client.lifecycle()
    lifecycle.activate(lifecycle.freeze())
    send_labelled(client, invented(range(200, 210), "te"))
    lifecycle.propose(client.revise_policy(renames={"bug": "crash"}))
    lifecycle.activate(lifecycle.freeze())


def use_several_labels(client):
    client.init(write("forum-labels.toml", FORUM_LABELS), write("forum.toml", FORUM_POLICY))
    client.enqueue([message("spam", "Click this link now to win free money!")])
    client.work(drain=True)


def leave_pending(default, shop):
    default.enqueue([message("on-english", CRASH, "de")])
    default.work(["router", "translate"], drain=True)
    default.enqueue([message("on-translate", PARCEL, "de")])
    default.enqueue([message("on-direct", "Mon colis n'est toujours pas arrivé.", "fr")])
    shop.enqueue([message("on-learned", "plimtu sorel manit", "te")])
    default.work(["router"], drain=True)
    default.enqueue([message("on-route", "I cannot sign in to my account.")])
    return {
        "default": {
            "on-english": {"lane": "translate", "label": "bug"},
            "on-translate": {"lane": "translate"},
            "on-direct": {"lane": "direct", "label": "delivery"},
            "on-route": {"lane": "direct", "label": "login"},
        },
        "shop": {"on-learned": {"lane": "learned", "label": "login"}},
    }


def learned_labels(client):
    rows = invented(range(300, 312), "te")
    sent = [{"text": row["text"], "language": row["language"]} for row in rows]
    return [
        row | result.model_dump(mode="json", include={"lane", "label", "score"})
        for row, result in zip(sent, client.classify(sent), strict=True)
    ]


def policy_answers(stored):
    ways = {
        language: {lane: way_id(stored.policy, language, lane) for lane in Lane}
        for language in ("bn", "de", "en", "sw", "te")
    }
    return {"id": stored.policy.id, "is_frozen": stored.frozen_at is not None, "ways": ways}


def task_answers(client):
    lifecycle, status = client.lifecycle(), client.status()
    proposal = lifecycle.proposal()
    stored = client.deployment.policies.of_task(client.settings.task)
    return {
        "active_policy": status.policy,
        "policies": [policy_answers(each) for each in stored],
        "log": [entry.model_dump(mode="json") for entry in lifecycle.log()],
        "counts": status.messages.model_dump(),
        "queue_depths": {queue: its.depth for queue, its in status.queues.items()},
        "results": [result.model_dump(mode="json") for result in client.results()],
        "trials": [trial.model_dump(mode="json") for trial in lifecycle.trials()],
        "proposal": proposal and proposal.model_dump(mode="json"),
    }


def rollbacks(client):
    """Changes the database, so it runs once that is saved."""
    returned_to = []
    with contextlib.suppress(ConfigError):
        while True:
            returned_to.append(client.lifecycle().rollback(check=False).id)
    return returned_to


def save_rows(connection, folder):
    """A line for each row, as SQL holds it. Bytes go into files of their own."""
    metadata = MetaData()
    metadata.reflect(connection)
    lines = []
    for name, table in sorted(metadata.tables.items()):
        if name == VERSION_TABLE:
            continue
        rows = connection.execute(select(table).order_by(*table.primary_key)).mappings()
        for number, row in enumerate(map(dict, rows)):
            for column, value in row.items():
                if isinstance(value, bytes):
                    row[column] = f"{name}-{number}-{column}.bin"
                    (folder / row[column]).write_bytes(value)
            lines.append(json.dumps({"table": name, "row": row}, ensure_ascii=False) + "\n")
    (folder / "rows.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode()))


def make_fixture(client, folder):
    clients = {task: client.for_task(task) for task in TASKS}
    default, shop, forum = clients.values()
    database = client.deployment.database
    use_translation(default)
    use_learning(shop)
    use_several_labels(forum)
    answers = {"learned_labels": learned_labels(shop), "pending": leave_pending(default, shop)}
    answers["api_key"] = default.keys.create("help-desk", [Right.SUBMIT, Right.OBSERVE])
    # Its task gets no later result, so no worker ever calls it.
    answers["webhook"] = forum.webhooks.add("http://127.0.0.1:9/results")._asdict()
    answers["tasks"] = {task: task_answers(its) for task, its in clients.items()}
    for task, its in clients.items():
        exported = its.export_policy(its.active_policy())
        (folder / f"exported-{task}.json").write_text(exported, encoding="utf-8")
    with database.read() as connection:
        save_rows(connection, folder)
        answers["schema"] = schema_version(connection)
        last_ids = connection.execute(text("SELECT name, seq FROM sqlite_sequence")).all()
        answers["last_ids"] = dict(last_ids)
    for task, its in clients.items():
        answers["tasks"][task]["rollbacks"] = rollbacks(its)
    content = json.dumps(answers, indent=1, ensure_ascii=False) + "\n"
    (folder / "answers.json").write_text(content, encoding="utf-8")


def main():
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir()
    print(f"Using {Path(langlane.__file__).parent}")
    # The policy log and the feedback name the user.
    os.environ["LOGNAME"] = "admin"
    install_models()
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        Client(audit_rate=1, max_attempts=2, retry_delay_s=0) as client,
    ):
        make_fixture(client, folder)


if __name__ == "__main__":
    main()
