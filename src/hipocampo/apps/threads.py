"""Makes the async form of a synchronous method, so that each operation is written once."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


def in_thread(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """An async method that runs `method` on a worker thread, under asyncio or Trio."""

    @wraps(method)
    async def run(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        from anyio import to_thread

        own: Callable[..., T] = getattr(self, method.__name__)  # A subclass may override it.
        return await to_thread.run_sync(partial(own, *args, **kwargs))

    return run
