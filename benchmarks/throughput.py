"""Times the whole pipeline beside its own bare encoder and the fastest peer's, in one run.

The pipeline's time runs from the call to `enqueue` until the last result is stored, with real
worker processes, language detection on, no repeated texts and models loaded.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.sites import DEPLOYMENTS, EMBEDDED, open_site
from langlane import Client
from langlane.inference.encoders.loading import load_encoder
from langlane.inference.model_store import fetch
from langlane.intake.message_file import Columns, MessageFile
from langlane.messages import Lane, Queue, Row
from langlane.router.routing import languages_of
from langlane.storage.metrics.status import count_messages
from langlane.storage.policies.learning import load_model, store_model
from langlane.storage.queue.batches import Priority
from langlane.storage.queue.jobs import JobStore
from tests.servers import wait_until

ROOT = Path(__file__).parent.parent
LABELS = ROOT / "examples" / "support-labels.toml"
PEER_PYTHON = ROOT / ".venv-peer" / "bin" / "python"
IN_HAND = 1024
WARM_UP_TEXTS = 64


def read_texts(files, column, limit):
    rows = (row for file in files for row in MessageFile(file, Columns(text=(column,))))
    texts = list(dict.fromkeys(row.message.text for row in rows if isinstance(row, Row)))
    random.Random(0).shuffle(texts)
    return texts[:limit]


def processor():
    facts = dict(
        map(str.strip, line.split(":", 1))
        for line in Path("/proc/cpuinfo").read_text().splitlines()
        if ":" in line
    )
    instruction_set = "avx512_vnni" if "avx512_vnni" in facts["flags"] else "avx2"
    return f"{facts['model name']} (family {facts['cpu family']})", instruction_set


def timed(work):
    def seconds(texts):
        started = time.perf_counter()
        work(texts)
        return time.perf_counter() - started

    return seconds


def peer_command(python, spec, cache):
    arguments = [
        fetch(spec, cache),
        cache / "benchmark-peer" / Path(spec.model).name,
        processor()[1],
    ]
    return [python, ROOT / "benchmarks" / "peer.py", *arguments]


def start_peer(stack, python, spec, cache):
    peer = stack.enter_context(
        subprocess.Popen(
            peer_command(python, spec, cache),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
    )

    def seconds(texts):
        print(json.dumps(texts), file=peer.stdin, flush=True)
        return float(peer.stdout.readline())

    return seconds


def learned_policy(home):
    """Returns what gives a deployment the policy that was discovered there, with its model."""
    with Client(home=home) as source, source.deployment.database.read() as connection:
        stored = source.deployment.policies.of_task(source.settings.task)
        policy = next(each.policy for each in stored if each.policy.name == "discovered")
        body = load_model(connection, next(iter(policy.learned.values())).model)

    def install(client):
        with client.deployment.database.write() as connection:
            store_model(connection, body)
        client.init(policy=policy)

    return install


def start_pipeline(stack, deployment, lane, install):
    """Returns the timer, and the process that holds the lane's encoder."""
    site = stack.enter_context(open_site(deployment))
    client = stack.enter_context(site.client())
    install(client)
    others = (queue.value for queue in Queue if queue not in (lane, Queue.ROUTE))
    roles = ["all"] if deployment == EMBEDDED else [lane.value, "router", *others]
    workers = [site.start("worker", role) for role in roles]
    wait_until(lambda: all(queue.workers for queue in client.status().queues.values()))
    jobs = JobStore(client.deployment.database, lease_s=1)

    def label(texts):
        assert client.enqueue(texts).accepted == len(texts)
        started = time.perf_counter()
        # Each look costs the workers' cores, so there are few until the end is near.
        while jobs.any_on(list(Queue), Priority.BULK):
            with client.deployment.database.read() as connection:
                left = count_messages(connection, client.settings.task).pending
            expected_s = (
                (time.perf_counter() - started) * (left - IN_HAND) / max(len(texts) - left, 1)
            )
            time.sleep(min(max(expected_s / 2, 0.03), 0.4))

    def seconds(texts):
        before = client.status().messages.done
        elapsed_s = timed(label)(texts)
        assert client.status().messages.done == before + len(texts)
        # Shadow runs start now, and must not be charged to the next contestant.
        wait_until(lambda: not jobs.any_on(list(Queue)), timeout_s=3600)
        return elapsed_s

    return seconds, workers[0]


def memory_mb(process, field):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


@contextmanager
def own_memory(process):
    """Samples what is the process's alone. Mapped files are shared, and can be dropped."""
    samples, stop = [], threading.Event()

    def sample():
        while not stop.wait(0.2):
            samples.append(memory_mb(process, "RssAnon"))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        stop.set()
        sampler.join()


def routed_wide(texts, policy, cache):
    """Any others would take the cheaper direct lane, and flatter the result."""
    languages = languages_of([(text, None) for text in texts], policy, cache)
    pairs = zip(texts, languages, strict=True)
    return [text for text, language in pairs if policy.lane_for(language) is Lane.WIDE]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="files of messages")
    parser.add_argument("--text-column", default="text")
    parser.add_argument("--limit", type=int, default=3060, help="texts in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer-python", default=PEER_PYTHON)
    parser.add_argument("--learned", help="the LANGLANE_HOME of a `discover --lanes learned`")
    parser.add_argument("--wide", action="store_true", help="what the default policy sends wide")
    options = parser.parse_args()
    texts = read_texts(options.files, options.text_column, None)

    with ExitStack() as stack:
        client = stack.enter_context(
            Client(home=stack.enter_context(tempfile.TemporaryDirectory()))
        )
        resources = client.deployment.resources
        policy = client.build_policy(LABELS, "starting" if options.wide else "R0")
        lane, spec, install = (
            Queue.DIRECT,
            policy.direct_encoder,
            partial(Client.init, policy=policy),
        )
        if options.wide:
            lane, spec = Queue.WIDE, policy.wide
            texts = routed_wide(texts, policy, resources.cache_dir)
        elif options.learned:
            lane, install = Queue.LEARNED, learned_policy(Path(options.learned))
        texts = texts[: options.limit * options.rounds]
        portions = [texts[start :: options.rounds] for start in range(options.rounds)]
        timers = {
            "peer": start_peer(stack, options.peer_python, spec, resources.cache_dir),
            "own encoder": timed(load_encoder(spec, resources).encode),
        }
        for name in DEPLOYMENTS:
            timers[name], worker = start_pipeline(stack, name, lane, install)
        own_mb = stack.enter_context(own_memory(worker))
        for timer in timers.values():
            timer([f"{text} (warm-up)" for text in texts[:WARM_UP_TEXTS]])
        # The contestants take turns, so that a machine whose speed drifts favours none.
        rounds = [
            {name: len(portion) / timer(portion) for name, timer in timers.items()}
            for portion in portions
        ]
        peak_mb = memory_mb(worker, "VmHWM")

    print(
        f"{len(portions[0]):,} texts a round, {resources.threads} cores of {', '.join(processor())}"
    )
    print(f"{'':22}{'messages/s':>11}{'x peer':>8}{'cost over own encoder':>23}   each round")
    for name in timers:
        rate = statistics.median(rates[name] for rates in rounds)
        ratio = statistics.median(rates[name] / rates["peer"] for rates in rounds)
        cost = statistics.median(rates["own encoder"] / rates[name] - 1 for rates in rounds)
        shown_cost = "" if name in ("peer", "own encoder") else f"{cost:+.1%}"
        each = " ".join(f"{rates[name]:.0f}" for rates in rounds)
        print(f"{name:22}{rate:11.0f}{ratio:8.2f}{shown_cost:>23}   {each}")
    print(f"The {lane} worker's peak: {max(own_mb):.0f} MB of its own, {peak_mb:.0f} MB with files")


if __name__ == "__main__":
    main()
