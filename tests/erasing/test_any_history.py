"""Whatever was done with a text, nothing of it is left once it is erased or replaced."""

import itertools
import json

import numpy as np
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from langlane.inference.learned.model import LearnedModel
from langlane.inference.learned.ngrams import Ngrams
from langlane.messages import text_digest
from langlane.statistics.sampling import text_key
from langlane.storage.schema.evidence_tables import learned_models
from tests import stand_ins
from tests.erasing.searching import dump, files_holding
from tests.samples import LABELS

# Translated, direct, and with no translator, which gives `requeue` a fallback to redo.
LANGUAGES = {"a": "te", "b": "de", "c": "xh"}
OTHER_ROWS = [
    {"id": f"x{n}", "text": f"{label} {label} filler {n}", "language": "te", "label": label}
    for n, label in enumerate(3 * list(LABELS))
]
COPYING = ["work", "classify_file", "classify_file_without_ids", "feedback", "learn_without_ids"]
STEPS = [*COPYING, "enqueue", "update", "requeue", "erase", "classify_list", "learn"]


class History:
    """One task's tickets, and the texts that must be gone."""

    def __init__(self, client, folder, numbers):
        self.client, self.folder, self.numbers = client, folder, numbers
        self.tickets, self.gone = {}, []

    def _new(self, id_):
        number = next(self.numbers)
        text = f"bug login Quaxx{number}z card 4111 9073 5826 {number:04}"
        return {"id": id_, "text": text, "language": LANGUAGES[id_]}

    def _file(self, rows):
        path = self.folder / f"{next(self.numbers)}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def _rows(self, **changes):
        return [row | {"label": "login"} | changes for row in self.tickets.values()]

    def enqueue(self, id_):
        self.client.enqueue([self.tickets.setdefault(id_, self._new(id_))])

    def update(self, id_):
        if id_ in self.tickets:
            self.gone.append(self.tickets[id_]["text"])
        self.tickets[id_] = self._new(id_)
        self.client.enqueue([self.tickets[id_]], update=True)

    def erase(self, id_):
        assert self.client.erase(id_) == self.tickets.keys() & {id_}
        if id_ in self.tickets:
            self.gone.append(self.tickets.pop(id_)["text"])

    def work(self, _):
        self.client.work(drain=True)

    def feedback(self, id_):
        self.client.feedback({id_: "login"}, complete=True)

    def requeue(self, _):
        self.client.requeue()

    def classify_list(self, id_):
        passing = self._new(id_) | {"id": None}
        self.client.classify([passing, *self._rows()])
        self.gone.append(passing["text"])

    def classify_file(self, _):
        self.client.classify(self._file([*self._rows(), OTHER_ROWS[0]]))

    def classify_file_without_ids(self, _):
        self.client.classify(self._file([*self._rows(id=None), OTHER_ROWS[0]]))

    def learn(self, _):
        self.client.learn(str(self._file([*OTHER_ROWS, *self._rows()])))

    def learn_without_ids(self, _):
        self.client.learn(str(self._file([*OTHER_ROWS, *self._rows(id=None)])))

    def check_nothing_is_left(self):
        audit_key = self.client.deployment.policies.serving(self.client.settings.task).audit_key
        tables = dump(self.client)
        for text in self.gone:
            word = text.split()[2]
            for trace in (word, text_digest(text)[:16], text_key(audit_key, text)):
                assert [name for name, content in tables.items() if trace in content] == []
            assert files_holding(self.client, word) == []


def learned_ngrams(client):
    with client.deployment.database.read() as connection:
        models = map(LearnedModel.from_bytes, connection.scalars(select(learned_models.c.body)))
        return np.concatenate(
            [head.vocabulary.hashes for model in models for head in model.heads.values()]
        )


def test_no_table_keeps_a_text_that_was_erased_or_replaced(site, monkeypatch):
    stand_ins.install(monkeypatch.setattr)
    numbers = itertools.count()

    @settings(
        max_examples=6,
        derandomize=True,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.lists(
            st.tuples(st.sampled_from(STEPS), st.sampled_from(list(LANGUAGES))),
            min_size=10,
            max_size=14,
        )
    )
    @example([(step, "a") for step in [*COPYING, "update", *COPYING, "learn", "erase"]])
    def run(steps):
        client = deployment.for_task(f"task{next(numbers)}")
        client.init(LABELS, "starting")
        history = History(client, site.folder, numbers)
        for step, id_ in [*(("enqueue", id_) for id_ in LANGUAGES), *steps, ("work", None)]:
            already_gone = len(history.gone)
            getattr(history, step)(id_)
            if len(history.gone) > already_gone:
                history.check_nothing_is_left()
        history.check_nothing_is_left()
        assert {result.id for result in client.results()} == history.tickets.keys()
        for id_ in LANGUAGES:
            history.erase(id_)
        history.check_nothing_is_left()

    with site.client(audit_rate=1) as deployment:
        run()

        of_the_card = np.setdiff1d(
            Ngrams.of(["9073 5826"]).hashes, Ngrams.of(["9 0 7 3 5 8 2 6 11 10"]).hashes
        )
        assert not np.isin(of_the_card, learned_ngrams(deployment)).any()
