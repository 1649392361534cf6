"""Keeps out all that was said in a project before it was erased, even if it was never stored.

An erase leaves a tombstone for the project's name and for each of its signs: a hash, and the time.
Stores keep these for good, so the way in which one is made must never change.
"""

from __future__ import annotations

import hashlib
import math
import struct
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from hipocampo import Memories, Memory, Tombstones, Writer, labels
from hipocampo.services.conversations import Exchange
from hipocampo.services.projects import PROJECTS

KIND = "erased-project"
_HASH_AND_TIME = struct.Struct(">32sd")
_CACHED_FOLDERS = 1024


def note(writer: Writer, project: str) -> None:
    namer = writer.registry.service(PROJECTS)
    signs = {_of_name(project), *(namer.signs_of_project(writer.sql, project) if namer else ())}
    now = writer.now.timestamp()
    Tombstones(writer.sql, KIND).add(_HASH_AND_TIME.pack(_hash(each), now) for each in signs)


class ErasedProjects:
    def __init__(self, memories: Memories, tombstones: Iterable[bytes]) -> None:
        self._memories, self._namer = memories, memories.kernel.registry.service(PROJECTS)
        self._times = _times(tombstones)
        self._of_folder = lru_cache(_CACHED_FOLDERS)(self._look_up)

    def covers(self, exchange: Exchange, at: datetime | None) -> bool:
        """Whether it may have been said before its project was erased."""
        if not self._times:
            return False
        erased = self._of_folder(exchange.folder, exchange.remote, exchange.project)
        return (at.timestamp() if at else -math.inf) < erased

    def _look_up(self, folder: str, remote: str, project: str) -> float:
        signs = set[str]()
        if folder and self._namer:
            project = self._namer.of_folder(self._memories, folder, remote, remember=False)
            signs = self._namer.signs_of_folder(self._memories, folder, remote)
        signs |= {_of_name(project)} if project else set()
        return max((self._times.get(_hash(each), -math.inf) for each in signs), default=-math.inf)


def covers_memory(tombstones: Iterable[bytes], memory: Memory) -> bool:
    """Whether an exported exchange was said before its project was erased."""
    erased = _times(tombstones).get(_hash(_of_name(memory.project or "")), -math.inf)
    return bool(memory.project) and memory.time.timestamp() < erased


def _times(tombstones: Iterable[bytes]) -> dict[bytes, float]:
    """They are sorted, so that the latest erase of a project is the one that counts."""
    return dict(sorted(map(_HASH_AND_TIME.unpack, tombstones)))


def _of_name(project: str) -> str:
    return f"project:{labels.key(project)}"


def _hash(sign: str) -> bytes:
    return hashlib.sha256(sign.encode(errors="replace")).digest()
