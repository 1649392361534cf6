"""Where the `hipocampo` process starts. It imports nothing slow before it has to."""

import gc
import sys

from hipocampo.core.cli import asking

_START_UP = 3.0  # seconds
_YOUNG = 10_000  # objects; a search makes thousands, and frees them itself
# Overlapping calls outlive the young collections, and Python's own 10 lets their garbage pile up.
_OLDER = 2


def run() -> None:
    if (status := asking.ask_a_server(sys.argv[1:])) is not None:
        sys.exit(status)
    from hipocampo.core.cli.heap import return_freed_memory

    return_freed_memory()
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
