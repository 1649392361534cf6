"""Loads a model on a thread of its own, so that a caller can stop waiting while it goes on."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

from hipocampo.core.errors import Unavailable
from hipocampo.core.progress import Progress

if TYPE_CHECKING:
    from hipocampo.core.kernel import Kernel

SERVER_PATIENCE = 30.0
"""Seconds from the start of a load, after which a server's callers no longer wait for it."""
STALL_PATIENCE = 9.0
"""Seconds for which a step that counts its progress, such as a download, may stand still."""
RETRY_PATIENCE = 1.0
"""Seconds to wait for a load that follows a failed one, and will probably fail as slowly."""
_LOOK_EVERY = 0.1


class Loading:
    """Runs one load, for which all callers wait. After a failure, the next caller starts anew."""

    def __init__(self, kernel: Kernel, load: Callable[[Progress], None], name: str) -> None:
        self._kernel, self._load, self._name = kernel, load, name
        self._lock = threading.Lock()
        self._outcome: Future[None] | None = None
        self._started = 0.0
        self._failure = ""
        self._report: tuple[str, int, int | None] = ("", 0, None)
        self._stalled_at = math.inf

    @property
    def done(self) -> bool:
        outcome = self._outcome
        return outcome is not None and outcome.done() and not outcome.exception()

    def wait(self, patient: bool = False) -> None:
        """Return once the model is loaded. Unless `patient`, give up if it takes too long."""
        with self._lock:
            if self._outcome is None or (self._outcome.done() and self._outcome.exception()):
                self._outcome, self._started = Future(), time.monotonic()
                self._report, self._stalled_at = ("", 0, None), math.inf
                threading.Thread(target=self._run, args=[self._outcome], daemon=True).start()
            outcome = self._outcome
        while not outcome.done():
            if not patient and (reason := self._reason_to_leave()):
                raise Unavailable(reason)
            wait([outcome], _LOOK_EVERY)
        outcome.result()

    def forget_failure(self) -> None:
        self._failure = ""

    def _reason_to_leave(self) -> str:
        now = time.monotonic()
        if now > self._stalled_at:
            return (
                f"{self._report[0]} has stalled. "
                "Check the network and any proxy, then run `hipocampo init`."
            )
        if self._kernel.serving and now > self._started + SERVER_PATIENCE:
            return f"The {self._name} is still loading."
        if self._failure and now > self._started + RETRY_PATIENCE:
            return f"{self._failure} Another attempt is under way."
        return ""

    def _run(self, outcome: Future[None]) -> None:
        try:
            self._load(self._progress)
        except Exception as error:
            self._failure = str(error)
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    def _progress(self, step: str, done: int = 0, total: int | None = None) -> None:
        if self._kernel.jobs.stopping.is_set():  # This ends a download that nobody needs now.
            raise Unavailable(f"Hipocampo was closed while the {self._name} was loading.")
        if (step, done, total) != self._report:
            self._report = step, done, total
            unfinished = total is not None and done < total
            self._stalled_at = time.monotonic() + STALL_PATIENCE if unfinished else math.inf
        self._kernel.progress(step, done, total)
