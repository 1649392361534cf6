"""A source's records after they are checked, and before they are stored."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hipocampo import Draft, Memory
from hipocampo.services import export_jsonl
from hipocampo.services.conversations import ConversationStore
from hipocampo.services.synced import SyncedRecords


@dataclass
class Entry:
    """A checked record."""

    draft: Draft
    digest: bytes
    origin: bytes | None
    id: str
    """The id that it has in its source."""
    place: str
    marks: set[bytes]
    """The hashes that are looked up among the tombstones of erased memories."""
    former_origin: bytes | None = None
    former_digest: bytes | None = None
    """The digest under which it may have been imported: read otherwise, renamed or since edited."""
    former_id: str = ""
    """The earlier memory, if another machine imported it, so that it has no digest here."""
    replaces_version: int = 0
    """A version of that earlier memory which holds no edit by the user."""
    is_part: bool = False
    is_overtaken: bool = False
    """Whether an import elsewhere has reworded its memory, so that it counts as new here."""
    has_title: bool = False
    """Whether the text starts with a line that only says where the record stands."""
    wants_id: bool = False
    saved_at: datetime | None = None
    replaced_by: str = ""
    supersedes: Sequence[str] = ()
    fingerprints: Sequence[bytes] = ()
    """A live memory with one of these fingerprints already says the same."""
    versions: Sequence[Memory] = ()
    """Every version of a restored memory. It is empty for other records."""
    twins: Sequence[bytes] = ()
    """The digests of the source's earlier memories that began with the very same save."""

    def follow(self, former: Entry | None) -> None:
        """Be known also as `former`, which is an earlier release's reading of the same record."""
        if former and former.digest != self.digest:
            self.former_digest = former.digest
            self.marks |= former.marks

    @property
    def all_marks(self) -> set[bytes]:
        return {self.digest, self.former_digest or self.digest, *self.marks}

    @property
    def references(self) -> set[str]:
        return {self.replaced_by} if self.replaced_by else export_jsonl.references(self.versions)

    @property
    def status(self) -> str:
        if self.versions:
            return self.versions[-1].status
        return "retired" if self.replaced_by else "live"


class Earlier(NamedTuple):
    """A record that was imported before, with the present state of its memory."""

    digest: bytes | None
    """None if another machine imported it, and a sync brought it here."""
    id: str
    version: int


@dataclass
class Batch:
    entries: list[Entry] = field(default_factory=list)
    referenced: list[Entry] = field(default_factory=list)
    """Entries of other batches to which these refer."""
    same_source: bool = False
    """Whether the entries' former origins name the same source as they did before."""
    leaving: list[Earlier] = field(default_factory=list)
    """The parts that are no longer in their file."""
    conversations: ConversationStore | None = None
    """It recognises the exchanges among restored memories."""
    other_sources: Sequence[str] = ()
    synced: SyncedRecords | None = None
    """The resources under which another machine may have imported the same records."""


def hashed(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="backslashreplace")).digest()
