"""Times the dashboard's pages and /metrics with many stored messages, in both deployments."""

import argparse
import statistics
import time

from sqlalchemy import Text, cast, func, insert, select

from benchmarks.sites import DEPLOYMENTS, open_site
from langlane.storage.metrics import counters
from langlane.storage.schema.tables import messages, results
from tests.evidence.traffic import TRUTH, random_outcomes
from tests.evidence.traffic import messages as with_outcomes
from tests.samples import LABELS
from tests.servers import wait_until
from tests.web.conftest import http, sign_in, start_server

LANGUAGES = ("te", "bn", "am", "fr", "de", "es", "pl", "tr")
PATHS = (
    *("/queues", "/languages", "/policies", "/review", "/review?kind=unsure", "/messages"),
    *("/messages?q=nothing+has+this", "/messages?language=sw", "/message?id=5000", "/metrics"),
)


def double(connection):
    """Copies every message and result in SQL, which is quicker than sending them."""
    shift = connection.scalar(select(func.max(messages.c.id)))
    changes = {
        messages: {"id": messages.c.id + shift, "key": cast(messages.c.id + shift, Text)},
        results: {name: results.c[name] + shift for name in ("position", "message_id")},
    }
    for table, changed in changes.items():
        connection.execute(
            insert(table).from_select(
                list(table.c), select(*(changed.get(c.name, c) for c in table.c))
            )
        )
    counters.take_positions(
        connection, shift, {("default", name): shift for name in ("accepted", "done")}
    )


def measure(site, size):
    with site.client() as client:
        client.init(LABELS, "R0")
        _, url = start_server(site, LANGLANE_AUDIT_RATE="1", LANGLANE_CHALLENGERS="translate")
        rows = [
            row
            for code in LANGUAGES
            for row in with_outcomes(random_outcomes(500, 0.2, 0.15), code)
        ]
        client.feedback(dict.fromkeys(client.enqueue(rows).ids, TRUTH), complete=True)
        wait_until(
            lambda: sum(trial.rows for trial in client.lifecycle().trials()) == len(rows), 600
        )
        while client.status().messages.done < size:
            with client.deployment.database.write() as connection:
                double(connection)
        with client.deployment.database.write() as connection:
            connection.exec_driver_sql("ANALYZE" if client.settings.database_url else "SELECT 1")
        print(f"{client.status().messages.done:,} messages")
    with http(url) as browser:
        sign_in(browser)
        for path in PATHS:
            times = []
            for _ in range(5):
                started = time.perf_counter()
                assert browser.get(path).status_code == 200
                times.append(time.perf_counter() - started)
            print(f"  {path:32}{statistics.median(times) * 1000:5.0f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    options = parser.parse_args()
    for name in DEPLOYMENTS:
        with open_site(name) as site:
            print(name, end=": ")
            measure(site, options.messages)


if __name__ == "__main__":
    main()
