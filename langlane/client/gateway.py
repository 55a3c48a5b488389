"""Lets many small requests share one commit, and one query for their results."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from langlane.admission.rows import GivenRows, KeyedRow, MessageSource
from langlane.admission.submission import INTERACTIVE_ROWS, Fate, commit
from langlane.client.client import Client
from langlane.messages import Rejection, Result
from langlane.storage.messages.admission import Call, Scope
from langlane.storage.messages.results import results_by_key
from langlane.storage.metrics import counters
from langlane.storage.queue.batches import Priority

MOST_MERGED_ROWS = 256
_PAUSE_S, _LONGEST_GATHERING_S, _CROWDED_S = 0.004, 0.03, 0.5
# Results are looked for often while they are expected at once, and less often after that.
_POLL_S, _SLOW_POLL_S, _EXPECTED_S = 0.004, 0.05, 0.5


class _Sending(NamedTuple):
    task: str
    updates: bool
    rows: Sequence[KeyedRow | Rejection]
    answer: Future[list[Fate]]


class _Watch(NamedTuple):
    task: str
    missing: set[str]
    found: dict[str, Result]
    notify: Callable[[], object]


class Gateway:
    def __init__(self, client: Client) -> None:
        self._deployment, self._wake = client.deployment, client.deployment.wake
        self._sendings: SimpleQueue[_Sending] = SimpleQueue()
        self._watches: dict[int, _Watch] = {}
        self._watched = threading.Event()
        self._watched_at = self._crowded_until = 0.0
        for loop in (self._commit_for_ever, self._collect_for_ever):
            threading.Thread(target=loop, name="langlane-gateway", daemon=True).start()

    async def send(self, task: str, messages: MessageSource, updates: bool) -> list[Fate]:
        """Returns after the commit."""
        rows = list(GivenRows(messages).keyed())
        sending = _Sending(task=task, updates=updates, rows=rows, answer=Future())
        # From here on it cannot be cancelled, so a caller who leaves spoils no one's commit.
        sending.answer.set_running_or_notify_cancel()
        self._sendings.put(sending)
        return await asyncio.wrap_future(sending.answer)

    async def results(self, task: str, keys: Sequence[str], timeout_s: float) -> dict[str, Result]:
        """Those that are stored within the time."""
        complete, loop = asyncio.Event(), asyncio.get_running_loop()
        watch = _Watch(task, set(keys), {}, lambda: loop.call_soon_threadsafe(complete.set))
        self._watches[id(watch)] = watch
        self._watched_at = time.monotonic()
        self._watched.set()
        try:
            async with asyncio.timeout(timeout_s if keys else 0):
                await complete.wait()
        except TimeoutError:
            pass
        finally:
            del self._watches[id(watch)]
        return watch.found.copy()

    def _commit_for_ever(self) -> None:
        while True:
            taken = self._gather()
            alike = defaultdict(list)
            for each in taken:
                # A large request is a call of its own, and small ones overtake it.
                alike[
                    each.task, each.updates, id(each) if len(each.rows) > INTERACTIVE_ROWS else 0
                ].append(each)
            for (task, updates, is_large), sendings in alike.items():
                priority = Priority.BULK if is_large else Priority.INTERACTIVE
                self._commit(
                    Call(Scope(task), priority, updates, self._deployment.settings.max_backlog),
                    sendings,
                )

    def _gather(self) -> list[_Sending]:
        """A lone request goes at once. Under load, wait for a pause, as each batch has a cost."""
        taken = [self._sendings.get()]
        is_busy = self._watches or time.monotonic() < self._crowded_until
        deadline = time.monotonic() + _LONGEST_GATHERING_S
        with suppress(Empty):
            while sum(len(each.rows) for each in taken) < MOST_MERGED_ROWS:
                wait_s = min(_PAUSE_S, deadline - time.monotonic()) if is_busy else 0
                taken.append(self._sendings.get(timeout=max(wait_s, 0)))
        if len(taken) > 1:
            self._crowded_until = time.monotonic() + _CROWDED_S
        return taken

    def _commit(self, call: Call, sendings: list[_Sending]) -> None:
        try:
            rows = [row for each in sendings for row in each.rows]
            fates = commit(self._deployment, self._wake, call, rows)
        # The requests report it. This thread must outlive any fault.
        except Exception as error:
            for each in sendings:
                each.answer.set_exception(error)
            return
        remaining = iter(fates)
        for each in sendings:
            each.answer.set_result([next(remaining) for _ in each.rows])

    def _collect_for_ever(self) -> None:
        position = -1
        while self._watched.wait():
            self._watched.clear()
            has_new_watches = True
            while watches := [each for each in list(self._watches.values()) if each.missing]:
                try:
                    with self._deployment.database.read() as connection:
                        before, position = position, counters.last_position(connection)
                    if has_new_watches or position != before:
                        self._collect(watches)
                # The waiting requests time out. This thread must outlive any fault.
                except Exception:
                    position = -1
                time.sleep(
                    _POLL_S if time.monotonic() < self._watched_at + _EXPECTED_S else _SLOW_POLL_S
                )
                if has_new_watches := self._watched.is_set():
                    self._watched.clear()

    def _collect(self, watches: list[_Watch]) -> None:
        for task in {each.task for each in watches}:
            its_own = [each for each in watches if each.task == task]
            keys = set[str]().union(*(each.missing for each in its_own))
            stored = results_by_key(self._deployment.database, Scope(task), keys)
            for each in its_own:
                each.found.update({key: stored[key].result for key in each.missing & stored.keys()})
                each.missing.difference_update(stored)
                if not each.missing:
                    each.notify()
