"""Times `feedback` and the monitor for each label, behind histories of several sizes."""

import argparse
import tempfile
import time

import numpy as np

from langlane import Client
from langlane.statistics.progress import Kind
from langlane.storage.bulk import BulkInsert
from langlane.storage.database import chunks
from langlane.storage.evidence import trials
from langlane.storage.schema.evidence_tables import pairs
from tests import stand_ins
from tests.evidence.traffic import TRUTH, random_outcomes, send
from tests.samples import LABELS

LABELS_TIMED = 300


def add_history(client, size):
    """Written straight into SQL, then counted by the monitor. The challenger is a little worse."""
    choices = (Kind.FIX, Kind.REGRESSION, Kind.AGREED)
    kinds = np.random.default_rng(0).choice(choices, size, p=(0.15, 0.25, 0.6)).tolist()
    with client.deployment.database.write() as connection:
        [trial] = trials.open_trials(connection, client.settings.task)
        shared = {"trial_id": trial.id, "call": 0, "draw": 0, "rank": 0}
        rows = (
            shared | {"message_id": -at, "text_key": str(at), "position": at, "kind": kind}
            for at, kind in enumerate(kinds, 2)
        )
        for chunk in chunks(rows, 50_000):
            BulkInsert(pairs, list(chunk[0])).execute(connection, chunk)
        trial.compared, trial.changed_from = size + 1, 2
        trial.save(connection)
    client.lifecycle().catch_up()


def label(client, ids, truth=TRUTH):
    started = time.perf_counter()
    for id_ in ids:
        client.feedback({id_: truth}, complete=True)
        client.lifecycle().catch_up()
    return (time.perf_counter() - started) / len(ids)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100_000, 1_000_000])
    stand_ins.install()
    for size in parser.parse_args().sizes:
        with (
            tempfile.TemporaryDirectory() as home,
            Client(home=home, audit_rate=1, challengers="translate") as client,
        ):
            client.init(LABELS, "R0")
            first = send(client, "r")
            add_history(client, size)
            ids = [
                id_
                for each in random_outcomes(LABELS_TIMED // 50, 0.4, 0.6)
                for id_ in send(client, each * 50, complete=False)
            ]
            each_s, oldest_s = label(client, ids), label(client, first, "billing")
            assert client.lifecycle().trials()[0].rows == size + 1 + len(ids)
            print(f"{size:>9,} pairs: {each_s * 1000:.1f} ms a label; oldest: {oldest_s:.1f} s")


if __name__ == "__main__":
    main()
