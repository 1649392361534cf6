"""Resources and categories: the rows that say where memories came from and how they are filed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import ClassVar, Protocol, TypeVar

from pydantic import BaseModel

from hipocampo import Draft, Memory, Service, Sql, fields, times


class Row(BaseModel, extra="forbid", frozen=True, defer_build=True):
    kind: ClassVar[str]
    """The name of this type of row in an export."""
    _named_in_memories: ClassVar[str]
    _named_in_versions: ClassVar[str]
    """SQL conditions that hold where a row of the kernel's table refers to `%(id)s`."""

    id: fields.Label
    name: fields.Text
    description: fields.Text = ""

    @classmethod
    def named_by(cls, draft: Draft) -> list[str]:
        """The ids of the rows of this kind that a memory refers to."""
        raise NotImplementedError

    @classmethod
    def unused(cls, sql: Sql, ids: Iterable[str], *erased_keys: int) -> set[str]:
        """Those of these ids that no version of any memory refers to, except the erased ones."""
        others = "WHERE namespace = %(namespace)s AND key <> ALL(%(keys)s) AND"
        query = f"""SELECT EXISTS (SELECT FROM hipocampo.memories {others} {cls._named_in_memories})
                    OR EXISTS (SELECT FROM hipocampo.versions {others} {cls._named_in_versions})"""
        keys = list(erased_keys)
        return {each for each in set(ids) if not sql.value(query, id=each, keys=keys)}

    @classmethod
    def used_only_by(cls, sql: Sql, versions: Sequence[Memory]) -> set[str]:
        """The ids that these versions of memories refer to, and no other memory does."""
        named = (id for each in versions for id in cls.named_by(each))
        return cls.unused(sql, named, *{each.key for each in versions})


class Resource(Row, frozen=True):
    """A source of memories. They name it in their metadata, as `resource_id`."""

    kind = "resource"
    _named_in_memories = "metadata ->> 'resource_id' = %(id)s"
    _named_in_versions = "memory -> 'metadata' ->> 'resource_id' = %(id)s"

    url: fields.Text = ""
    extra: fields.Metadata = {}
    created_at: fields.Moment = None

    @classmethod
    def named_by(cls, draft: Draft) -> list[str]:
        return [str(named)] if (named := draft.metadata.get("resource_id")) else []


def placeless(draft: Draft) -> Draft:
    """An imported memory without what differs between two copies of its source.

    That is the resource, whose id comes from the path, and the time when a file was last written.
    """
    if "resource_id" not in draft.metadata:
        return draft
    metadata = {name: value for name, value in draft.metadata.items() if name != "resource_id"}
    at = draft.happened_at
    may_be_the_files = at and "file" in metadata and not times.is_day(at)
    return draft.replace(metadata=metadata, happened_at=None if may_be_the_files else at)


class Category(Row, frozen=True):
    kind = "category"
    _named_in_memories = "categories @> ARRAY[%(id)s::text]"
    _named_in_versions = "memory -> 'categories' ? %(id)s"

    @classmethod
    def named_by(cls, draft: Draft) -> list[str]:
        return draft.categories


ROWS: dict[str, type[Row]] = {each.kind: each for each in (Category, Resource)}
R = TypeVar("R", bound=Row)


class RowStore(Protocol):
    """Keeps the rows of every namespace. `sql` gives the namespace and the transaction."""

    def find(self, sql: Sql, model: type[R], ids: Collection[str] | None = None) -> list[R]:
        """The rows with these ids, or else all rows of the kind, in the order of their ids."""

    def add(self, sql: Sql, row: Row) -> None:
        """Store a row whose id is free."""

    def remove(self, sql: Sql, model: type[R], ids: Collection[str]) -> list[R]:
        """Delete these rows and return them."""

    def in_use(self, sql: Sql, model: type[Row], ids: Collection[str]) -> set[str]:
        """Those of these ids that a memory still needs, and that an undo must therefore leave."""


ROW_STORE = Service[RowStore]("rows")
