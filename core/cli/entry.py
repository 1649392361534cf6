"""Where the `hipocampo` process starts. It imports nothing slow before it has to."""

import gc
import sys

from hipocampo.core.cli import asking

_START_UP = 3.0  # seconds
_YOUNG = 10_000  # objects; a search makes thousands, and frees them itself
# Overlapping calls outlive the young collections, and Python's own 10 lets their garbage pile up.
_OLDER = 2
_M_ARENA_MAX = -8  # glibc's number for the most heaps that a process's threads may have
_HEAPS = 2


def run() -> None:
    if (status := asking.ask_a_server(sys.argv[1:])) is not None:
        sys.exit(status)
    _return_freed_memory()
    _put_off_collection()
    from hipocampo.core.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # Python would otherwise search every module for garbage as it exits.


def _put_off_collection() -> None:
    """Imports make many lasting objects and little garbage, so collecting then only costs time."""
    from threading import Timer

    def resume() -> None:
        gc.collect()
        gc.freeze()  # Later collections need not visit the modules again.
        gc.set_threshold(_YOUNG, _OLDER, _OLDER)
        gc.enable()

    gc.disable()
    timer = Timer(_START_UP, resume)
    timer.daemon = True
    timer.start()


def _return_freed_memory() -> None:
    """glibc keeps what each thread has freed, which in a busy server adds up to 200 MB."""
    import ctypes

    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.mallopt(_M_ARENA_MAX, _HEAPS)

        def after_a_full_collection(phase: str, details: dict[str, int]) -> None:
            if phase == "stop" and details["generation"] == 2:
                libc.malloc_trim(0)

        gc.callbacks.append(after_a_full_collection)
