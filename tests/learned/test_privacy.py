import numpy as np
import pytest
from sqlalchemy import select

from langlane.inference.learned.model import LearnedModel
from langlane.inference.learned.ngrams import Ngrams
from langlane.storage.policies import learning
from langlane.storage.schema.evidence_tables import trained_texts
from tests.learned.invented import invented
from tests.samples import LABELS

NUMBERS = [
    "5189736",
    "5162 7385 9617 2839",
    "DE89 3756 1928",
    "+91 (587) 263-1978",
    "58.21.97.36",
    "587\N{NON-BREAKING HYPHEN}261\N{NO-BREAK SPACE}9",
    "٥١٨٩ ٧٣٦٢",
    "५१८९७३६२",
    "５１８９－７３６",
    "⑤①⑧⑨⑦③⑥",
    "五一八九七三六",
]


@pytest.fixture
def client(embedded):
    with embedded.client(task="news") as client:
        client.init(LABELS, "R0")
        yield client


def stored_model(client, site, rows):
    report = client.learn(site.write_rows("rows.jsonl", rows))
    with client.deployment.database.read() as connection:
        return learning.load_model(connection, report.model)


def test_a_stored_model_holds_no_part_of_a_long_number(client, embedded):
    rows = [
        row | {"text": f"{row['text']} 404 is {NUMBERS[n % len(NUMBERS)]}"}
        for n, row in enumerate(invented(44))
    ]

    model = LearnedModel.from_bytes(stored_model(client, embedded, rows))

    stored = model.heads["sw"].vocabulary.hashes
    without_digits = ["".join(c for c in number if not c.isnumeric()) for number in NUMBERS]
    of_numbers = np.setdiff1d(Ngrams.of(NUMBERS).hashes, Ngrams.of(without_digits).hashes)
    assert not np.isin(of_numbers, stored).any()
    assert np.isin(Ngrams.of(["404"]).hashes, stored).all()


def test_the_landmarks_and_weights_do_not_depend_on_a_long_number(client, embedded):
    def with_card(card):
        return [row | {"text": f"{row['text']} {card}"} for row in invented(20)]

    first = stored_model(client, embedded, with_card("5162 7385 9617 2839"))

    assert stored_model(client, embedded, with_card("4000-1234-5678-9010")) == first


def test_a_trained_text_leaves_only_a_short_mark(client, embedded):
    texts = [row["text"] for row in invented(30)]

    stored_model(client, embedded, invented(20))

    with client.deployment.database.read() as connection:
        assert {len(mark) for mark in connection.scalars(select(trained_texts.c.text_key))} == {6}
        assert len(learning.learned_texts(connection, "news", texts[15:])) == 5
        assert learning.learned_texts(connection, "not set up", texts) == set()


def test_a_refit_replaces_the_model_of_a_language_whose_rows_were_all_erased(client, embedded):
    stored_model(client, embedded, invented(100) + invented(20, start=100, language="yo"))
    lifecycle = client.lifecycle()
    before = lifecycle.activate(lifecycle.freeze(), check=False).learned["sw"]
    client.erase([row["id"] for row in invented(100)])

    report = client.learn(refit=True)

    assert lifecycle.freeze().learned["sw"].model == report.model != before.model
