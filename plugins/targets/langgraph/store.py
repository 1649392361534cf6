"""LangGraph's `BaseStore`, on one of Hipocampo's namespaces."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, Self

from anyio import to_thread
from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    get_text_at_path,
    validate_op_namespace,
)

from hipocampo import ConfigError, Hipocampo, HipocampoError, InvalidInput, Memories, Operation
from hipocampo.plugins.targets.langgraph import NAME, encoding, erasing, reading, writing
from hipocampo.plugins.targets.langgraph.encoding import Path

_WHOLE = "$"

log = logging.getLogger(__name__)


class HipocampoStore(BaseStore):
    """A store that keeps values exactly, and searches their text as Hipocampo searches memories.

    It takes the `Memories` to work on, or the keywords from which to make a kernel of its own.
    """

    supports_ttl = True

    def __init__(
        self,
        memories: Memories | None = None,
        /,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        min_score: float = 0.0,
        **settings: Any,
    ) -> None:
        if index and "embed" in index:
            raise ConfigError(
                "index: Hipocampo embeds with its own model, so give only `fields` here. "
                "The setting `embedder` chooses another."
            )
        if not 0 <= min_score <= 1:
            raise InvalidInput("min_score: must be from 0 to 1, like the scores of a store.")
        if memories:
            self._owner = Hipocampo(memories.kernel, **settings)
        else:
            self._owner = Hipocampo(**{"namespace": NAME} | settings)
        self.memories = memories or self._owner.of()
        if NAME not in self.memories.kernel.database.migrations:
            raise ConfigError(f"The store needs its plugin: `hipocampo plugins enable {NAME}`.")
        self.ttl_config = ttl
        self._fields = (index or {}).get("fields") or [_WHOLE]
        self._min_score = min_score
        self._closed = threading.Event()
        if minutes := (ttl or {}).get("sweep_interval_minutes"):
            threading.Thread(target=self._sweep_every, args=[minutes], daemon=True).start()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads see none of the batch's puts."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        changes = {
            encoding.digest(op.namespace, op.key): self._entry(op)
            for op in ops
            if isinstance(op, PutOp)
        }
        results = [self._answer(op) for op in ops]
        if changes:
            self.memories.write(partial(writing.write, changes=changes), Operation("put", NAME))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await to_thread.run_sync(self.batch, list(ops))

    def erase(self, namespace_prefix: Sequence[str]) -> int:
        """Remove the items under a prefix for good, with their history, and count them."""
        if isinstance(namespace_prefix, str) or not namespace_prefix:
            raise InvalidInput("Give a tuple of one or more labels, such as ('users', 'ana').")
        validate_op_namespace(SearchOp(prefix := tuple(namespace_prefix)))
        count = erasing.erase_under(self.memories, prefix, notices := list[str]())
        _warn(notices)
        return count

    def sweep_ttl(self) -> int:
        """Remove the items that have expired or were deleted for good, and count them."""
        count = erasing.sweep(self.memories, notices := list[str]())
        _warn(notices)
        return count

    def close(self) -> None:
        """Stop sweeping, and close the kernel if the store made it."""
        self._closed.set()
        self._owner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _entry(self, op: PutOp) -> writing.Entry | None:
        if op.value is None:
            return None
        paths = self._fields if op.index is None else op.index or []
        if isinstance(paths, str | bool):
            raise InvalidInput("index: must be a list of fields, False or None.")
        select = partial(_texts, paths) if paths else None
        return writing.prepare(self.memories, op.namespace, op.key, op.value, select, op.ttl)

    def _answer(self, op: Op) -> Result:
        if isinstance(op, PutOp):
            return None
        if isinstance(op, GetOp):
            if not (found := reading.get(self.memories.sql, op.namespace, op.key)):
                return None
            self._refresh(op, [found])
            return Item(**found.item)
        if not isinstance(op, SearchOp | ListNamespacesOp):
            raise InvalidInput(f"A store has no operation {type(op).__name__}.")
        if min(op.limit, op.offset) < 0:
            raise InvalidInput("limit and offset: must not be negative.")
        return self._search(op) if isinstance(op, SearchOp) else self._list_namespaces(op)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        selection = reading.Selection(self.memories, op.namespace_prefix, op.filter or {})
        if op.query and op.query.strip():
            found = selection.search(op.query, op.limit, op.offset, self._min_score)
        else:
            found = selection.page(op.limit, op.offset)
        self._refresh(op, found)
        return [SearchItem(**each.item, score=each.score) for each in found]

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Path]:
        conditions = op.match_conditions or ()
        start = next((each.path for each in conditions if each.match_type == "prefix"), ())
        paths = reading.paths(self.memories.sql, tuple(takewhile("*".__ne__, start)))
        matching = (path for path in paths if all(_matches(path, each) for each in conditions))
        return sorted({path[: op.max_depth] for path in matching})[op.offset :][: op.limit]

    def _refresh(self, op: GetOp | SearchOp, found: Sequence[reading.Found]) -> None:
        if op.refresh_ttl and not self.memories.read_only:
            reading.refresh(self.memories.sql, found)

    def _sweep_every(self, minutes: float) -> None:
        stopping = self.memories.kernel.jobs.stopping
        while not self._closed.wait(60 * minutes) and not stopping.is_set():
            try:
                self.sweep_ttl()
            except HipocampoError as error:
                log.warning("Expired items were not erased. %s", error)


def _texts(paths: Sequence[str], value: dict[str, Any]) -> list[str]:
    return [
        text
        for path in paths
        for text in (writing.whole_text(value) if path == _WHOLE else get_text_at_path(value, path))
    ]


def _matches(path: Path, condition: MatchCondition) -> bool:
    size = len(condition.path)
    if size > len(path):
        return False
    part = path[:size] if condition.match_type == "prefix" else path[len(path) - size :]
    return all(wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True))


def _warn(notices: Iterable[str]) -> None:
    for notice in notices:
        log.warning("%s", notice)
