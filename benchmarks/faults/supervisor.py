"""Restarts dead workers, as systemd or Docker would."""

import threading
from collections.abc import Mapping
from pathlib import Path

from tests.sites import Site

RESTART_DELAY_S = 0.2


class Supervised:
    """One `langlane worker ROLE`, with a log of its own."""

    def __init__(
        self, folder: Path, role: str, settings: Mapping[str, object], stand_ins: bool
    ) -> None:
        folder.mkdir()
        self.role = role
        self.unasked_exits = 0
        self._site = Site(folder, **settings)
        self._stand_ins = stand_ins
        self._log = folder / "background.log"
        self._log.touch()
        self._killed = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Supervised:
        self._start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()
        self._site.__exit__()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def is_serving(self) -> bool:
        return self.process.poll() is None and "Serving" in self.log[self._log_start :]

    def kill(self) -> None:
        process, self._killed = self.process, True
        process.kill()
        process.wait()

    def _start(self) -> None:
        self._log_start = len(self.log)
        self.process = self._site.start("worker", self.role, stand_ins=self._stand_ins)

    def _watch(self) -> None:
        while not self._stop.wait(RESTART_DELAY_S):
            if self.process.poll() is not None:
                self.unasked_exits += not self._killed
                self._killed = False
                self._start()
