"""How long a lone live message takes behind a bulk backlog, with the real encoder.

A message's time runs from just before the call to `enqueue` until its result is stored. Messages
are sent at a steady pace, whether or not the earlier ones are done.
"""

import argparse
import signal
import tempfile
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import numpy as np
from sqlalchemy import select

from benchmarks.throughput import LABELS, processor, read_texts
from langlane.storage.messages.admission import has_current_result
from langlane.storage.schema.tables import messages, results
from tests.servers import PostgreSQL, Redis, wait_until
from tests.sites import Site

GAP_S = 0.15


def measure(site: Site, roles: list[str], backlog: list[str], live: list[str]) -> str:
    with site.client() as client:
        client.init(LABELS, "R0")
        for role in roles:
            site.start("worker", role)
        client.enqueue(["This one loads the models."])
        wait_until(lambda: client.status().messages.done)
        client.enqueue(backlog)
        sent_at = {}
        for number, text in enumerate(live):
            sent_at[f"live-{number}"] = time.time()
            client.enqueue([{"id": f"live-{number}", "text": text}])
            time.sleep(GAP_S)
        wait_until(lambda: len(list(client.results(sent_at))) == len(live), timeout_s=600)
        left = client.status().messages.pending
        finished = select(messages.c.key, results.c.finished_at).where(
            has_current_result(), messages.c.key.in_(sent_at)
        )
        with client.deployment.database.read() as connection:
            latencies = [at - sent_at[key] for key, at in connection.execute(finished)]
    p50, p95, most = np.percentile(latencies, [50, 95, 100])
    return f"p50 {p50:.2f} s, p95 {p95:.2f} s, most {most:.2f} s, {left:,} still waiting"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="files of messages")
    parser.add_argument("--text-column", default="text")
    parser.add_argument("--backlog", type=int, default=50_000)
    parser.add_argument("--live", type=int, default=100)
    options = parser.parse_args()
    # So that the servers and workers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    count = options.backlog + options.live
    found = cycle(read_texts(options.files, options.text_column, count))
    # Equal texts in one batch would be encoded only once.
    texts = [f"{next(found)} {number}" for number in range(count)]
    backlog, live = texts[: options.backlog], texts[options.backlog :]
    print(f"{len(live)} live messages behind {len(backlog):,}, on {', '.join(processor())}")
    for name, roles in (("embedded", ["all"]), ("Redis and PostgreSQL", ["router", "direct"])):
        with ExitStack() as stack:
            urls = {}
            if name != "embedded":
                urls["broker_url"] = stack.enter_context(Redis()).url
                urls["database_url"] = stack.enter_context(PostgreSQL()).new_database()
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            site = stack.enter_context(Site(folder, **urls))
            print(f"{name}: {measure(site, roles, backlog, live)}", flush=True)


if __name__ == "__main__":
    main()
