"""What Redis and PostgreSQL carry with the model taken out, beside plain Celery, at each size.

Each size gets a new database and new workers, with default settings and language detection on. Its
time runs from the first commit of `langlane enqueue` until the last result is stored.
"""

import argparse
import json
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil
from sqlalchemy import func, select

from benchmarks import plain_celery
from benchmarks.throughput import peak_memory_mb, processor
from langlane import Client
from langlane.storage.metrics import counters
from langlane.storage.schema import tables
from tests.samples import LABELS, TICKETS
from tests.servers import PostgreSQL, Redis, wait_until
from tests.sites import Site

# The last one has only the shadow runs to do.
WORKERS = {
    "router": ["router"],
    "direct": ["direct"],
    "other roles": ["translate", "english", "learned", "monitor"],
}
STRETCH = 100_000

Process = subprocess.Popen[bytes]


def make_texts(count: int) -> Iterator[str]:
    return (f"{TICKETS[number % len(TICKETS)]['text']} #{number}" for number in range(count))


def cpu_s(process: Process) -> float:
    """With its children, living or not."""
    parent, total = psutil.Process(process.pid), 0.0
    for each in (parent, *parent.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def watch(process: Process) -> tuple[float, float]:
    """Waits for its end. Returns its CPU seconds and peak memory."""
    memory_mb = 0.0
    while psutil.Process(process.pid).status() != psutil.STATUS_ZOMBIE:
        # A process that is exiting has no memory to show.
        with suppress(IndexError):
            memory_mb = peak_memory_mb(process)
        time.sleep(0.05)
    spent_s = cpu_s(process)
    if process.wait():
        raise RuntimeError(f"{process.args} failed.")
    return spent_s, memory_mb


def median_s(call: Callable[[], object], times: int) -> float:
    moments = [time.perf_counter()]
    for _ in range(times):
        call()
        moments.append(time.perf_counter())
    return statistics.median(end - start for start, end in pairwise(moments))


def wait_for_results(client: Client, count: int) -> None:
    while True:
        with client.deployment.database.read() as connection:
            if counters.last_position(connection) >= count:
                return
        time.sleep(0.2)


def rates(client: Client, count: int) -> tuple[float, list[float]]:
    """Messages a second: over all, and for each stretch of results."""
    marks = [*range(STRETCH, count, STRETCH), count]
    finished = select(tables.results.c.finished_at).where(tables.results.c.position.in_(marks))
    with client.deployment.database.read() as connection:
        start = connection.scalar(select(func.min(tables.messages.c.enqueued_at)))
        ends = sorted(connection.scalars(finished))
    steps = pairwise(zip([0, *marks], [start, *ends], strict=True))
    return count / (ends[-1] - start), [(m - n) / (to - at) for (n, at), (m, to) in steps]


def measure(site: Site, client: Client, servers: dict[str, Process], count: int) -> float:
    with (site.folder / "messages.jsonl").open("w") as file:
        for number, text in enumerate(make_texts(count)):
            print(json.dumps({"id": f"m{number}", "text": text}), file=file)
    client.init(LABELS, "R0")
    workers = {name: site.start("worker", *its, stand_ins=True) for name, its in WORKERS.items()}
    wait_until(lambda: all(queue.workers for queue in client.status().queues.values()))

    before = {name: cpu_s(process) for name, process in (workers | servers).items()}
    spent_s, memory_mb = {}, {}
    spent_s["enqueue"], memory_mb["enqueue"] = watch(site.start("enqueue", "messages.jsonl"))
    wait_for_results(client, count)
    spent_s |= {name: cpu_s(its) - before[name] for name, its in (workers | servers).items()}
    memory_mb |= {name: peak_memory_mb(process) for name, process in workers.items()}
    if client.status().messages.done != count:
        raise RuntimeError("Some messages failed.")
    for worker in workers.values():
        worker.kill()

    overall, stretches = rates(client, count)
    print(f"\n{count:,} messages: {overall:,.0f} a second")
    print(f"each {STRETCH:,}:", *(f"{rate:,.0f}" for rate in stretches))
    print(f"CPU until the last result: {sum(spent_s.values()) / count * 1e6:.0f} µs a message")
    query_s, command_s = median_s(client.status, 21), median_s(lambda: site.run("status"), 3)
    print(f"status: {query_s * 1000:.1f} ms, and {command_s:.2f} s as a command", flush=True)
    spent_s["results"], memory_mb["results"] = watch(site.start("results", "--output", "out.jsonl"))
    print(f"{'':12}{'CPU µs a message':>18}{'peak MB':>9}")
    for name, seconds in spent_s.items():
        memory = f"{memory_mb[name]:.0f}" if name in memory_mb else ""
        print(f"{name:12}{seconds / count * 1e6:18.1f}{memory:>9}", flush=True)
    return overall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--peer-messages", type=int, default=3000)
    options = parser.parse_args()
    # So that the servers and workers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{psutil.cpu_count()} cores of {', '.join(processor())}")
    with Redis() as redis, PostgreSQL() as postgresql:
        servers = {"PostgreSQL": postgresql.process, "Redis": redis.process}
        peer_texts = list(make_texts(options.peer_messages))
        for count in options.sizes:
            urls = {"broker_url": redis.url, "database_url": postgresql.new_database()}
            with (
                tempfile.TemporaryDirectory() as folder,
                Site(Path(folder), **urls) as site,
                site.client() as client,
            ):
                rate = measure(site, client, servers, count)
            with redis.client() as broker:
                broker.flushall()
            peer = plain_celery.messages_per_s(redis.url, postgresql.new_database(), peer_texts)
            print(f"plain Celery: {peer:,.0f} a second, so {rate / peer:.1f} times that")
            print(f"load average: {psutil.getloadavg()[0]:.1f}", flush=True)


if __name__ == "__main__":
    main()
