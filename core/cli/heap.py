"""Makes glibc give freed memory back. Left alone, it keeps some 200 MB in a busy server."""

import ctypes
import gc
import sys

# These are the numbers of `mallopt`'s parameters in malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE = 2 * 2**20  # bytes


def return_freed_memory() -> None:
    """Call this before other threads start, since each would take a heap of its own."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        return
    libc.mallopt(_M_ARENA_MAX, 2)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGE)  # A large block then leaves no hole in a heap.
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE)

    def after_a_full_collection(phase: str, details: dict[str, int]) -> None:
        if phase == "stop" and details["generation"] == 2:
            libc.malloc_trim(0)

    gc.callbacks.append(after_a_full_collection)
