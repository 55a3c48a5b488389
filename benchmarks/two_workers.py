"""Times two direct workers on one core each beside one, on Redis and PostgreSQL.

Messages are enqueued and routed first, so that the two are not charged for sharing cores with that.
"""

import argparse
import os
import signal
import statistics
import time
from pathlib import Path

from benchmarks.sites import DISTRIBUTED, open_site
from benchmarks.throughput import LABELS, read_texts
from langlane.messages import Queue
from langlane.storage.queue.jobs import JobStore
from tests.servers import wait_until


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="files of messages")
    parser.add_argument("--text-column", default="text")
    parser.add_argument("--limit", type=int, default=4096, help="texts for each worker in a round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    texts = iter(read_texts(options.files, options.text_column, 3 * options.rounds * options.limit))
    with open_site(DISTRIBUTED, threads=1, audit_rate=0) as site, site.client() as client:
        client.init(LABELS, "R0")
        site.start("worker", "router")
        cores = os.sched_getaffinity(0)

        def start_on(core):
            os.sched_setaffinity(0, {core})
            worker = site.start("worker", "direct")
            os.sched_setaffinity(0, cores)
            return worker

        def rate(*workers):
            wait_until(lambda: client.status().queues["direct"].workers == len(workers))
            for worker in workers:
                worker.send_signal(signal.SIGSTOP)
            count = client.enqueue(
                [next(texts) for _ in range(len(workers) * options.limit)]
            ).accepted
            wait_until(lambda: not client.status().queues["route"].depth)
            started = time.perf_counter()
            for worker in workers:
                worker.send_signal(signal.SIGCONT)
            while jobs.any_on([Queue.DIRECT]):
                time.sleep(0.1)
            return count / (time.perf_counter() - started)

        first, rounds = start_on(min(cores)), []
        jobs = JobStore(client.deployment.database, lease_s=1)
        for _ in range(options.rounds):
            alone, second = rate(first), start_on(max(cores))
            rounds.append((alone, rate(first, second)))
            second.send_signal(signal.SIGTERM)
            second.wait()
    each = ", ".join(f"{one:.0f} and {two:.0f}" for one, two in rounds)
    ratio = statistics.median(two / one for one, two in rounds)
    print(f"Two workers do {ratio:.2f}x one ({each} messages/s).")


if __name__ == "__main__":
    main()
