"""What a sync knows of imported records, so that an import here follows those made elsewhere."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from hipocampo import Catalogue, Draft, Memory, Service, Sql

PERSONAL = "personal"
"""A memory whose metadata has this as true is one person's, and never goes to a team's folder."""
# People and spreadsheets write the key and its value in several ways.
_KEYS = (PERSONAL, PERSONAL.title(), PERSONAL.upper())
_TRUE = tuple(
    spelt
    for word in ("true", "yes", "verdadero", "sí", "si", "1", "x", "y", "s")
    for spelt in (word, word.title(), word.upper())
)
_IS_TRUE = " OR ".join(f"btrim(metadata ->> '{key}') IN {_TRUE}" for key in _KEYS)
PERSONAL_IN_SQL = f"coalesce({_IS_TRUE}, false)"


def is_personal(metadata: Mapping[str, Any]) -> bool:
    return any(str(metadata.get(key)).strip(" ") in _TRUE for key in _KEYS)


class Synced(Protocol):
    """A memory that other machines may have too."""

    @property
    def memory(self) -> Memory:
        """As it now stands here."""

    @property
    def is_as_imported(self) -> bool:
        """Whether an import, on any machine, wrote what it now says."""

    @property
    def is_superseded(self) -> bool:
        """Whether it has a successor on any machine. That one may never have come here."""

    @property
    def is_undone(self) -> bool:
        """Whether it is deleted only because the import that added it was undone."""

    def has_said(self, draft: Draft) -> bool:
        """Whether it says this, or once did, whichever copy of the source that came from."""


class SyncedRecords(Protocol):
    """In place of a duplicate or an earlier copy, each method gives the memory that took over."""

    def of_keys(
        self, sql: Sql, catalogue: Catalogue, keys: Collection[int]
    ) -> Mapping[int, Synced]:
        """Those of these memories that a sync has seen."""

    def begun_as(
        self, sql: Sql, catalogue: Catalogue, drafts: Mapping[bytes, Draft]
    ) -> Mapping[bytes, Synced | None]:
        """The memory that each of these records became on any machine, or None if it is erased.

        The keys are the caller's own. A record that is not known is left out.
        """


SYNCED = Service[SyncedRecords]("synced_records")
