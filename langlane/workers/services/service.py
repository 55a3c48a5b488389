"""Work that has no queue: it is found by looking, again and again."""

import logging
import threading
from collections.abc import Callable

from langlane.errors import LanglaneError

log = logging.getLogger(__name__)

RETRY_S = 1.0


class Service:
    """Calls `step` without a pause while it finds work, and every `idle_s` while it does not."""

    def __init__(self, name: str, step: Callable[[], bool], idle_s: float) -> None:
        self.name = name
        self._step = step
        self._idle_s = idle_s
        self._stepping = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"langlane-{name}", daemon=True)

    def __enter__(self) -> Service:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def step(self) -> bool:
        with self._stepping:
            return self._step()

    def _run(self) -> None:
        worked, last_problem = True, ""
        while not self._stop.wait(RETRY_S if last_problem else 0 if worked else self._idle_s):
            try:
                worked, last_problem = self.step(), ""
            # Nothing may end this thread. Another library's error may quote a message.
            except Exception as error:
                problem = str(error) if isinstance(error, LanglaneError) else type(error).__name__
                if problem != last_problem:
                    log.warning("The %s will try again. %s", self.name, problem)
                worked, last_problem = False, problem
