"""A caller that sends messages in calls of all sizes, and repeats a call only if it was refused."""

import json
import random
import threading

from benchmarks.faults.workload import Rows
from langlane import Client
from langlane.errors import ServerError
from tests.servers import Redis

CALL_SIZES = (1, 8, 60, 150, 300)
PAUSE_S = 0.03
RETRY_S = 0.25


class Feeder:
    """With `stream`, half of the calls go through the `ingest` role."""

    def __init__(self, client: Client, stream: Redis | None, rows: Rows, seed: int) -> None:
        self.allowed = self.sent = self.refused_calls = 0
        self._client, self._stream, self._rows = client, stream, rows
        self._chance = random.Random(seed)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._feed, daemon=True)

    def __enter__(self) -> Feeder:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(10)

    def _feed(self) -> None:
        while not self._stop.wait(PAUSE_S):
            if self.sent < self.allowed:
                end = min(self.sent + self._chance.choice(CALL_SIZES), self.allowed)
                self._send(self._rows[self.sent : end])
                self.sent = end

    def _send(self, rows: Rows) -> None:
        if self._stream and self._chance.random() < 0.5:
            self._stream.push(self._client.settings.ingest_queue, map(json.dumps, rows))
            return
        while True:
            try:
                self._client.enqueue(rows)
                return
            except ServerError:
                self.refused_calls += 1
                if self._stop.wait(RETRY_S):
                    return
