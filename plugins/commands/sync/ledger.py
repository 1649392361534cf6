"""What this store knows of one folder: the files that it has taken in, and what they hold."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from hipocampo import Sql, labels
from hipocampo.plugins.commands.sync.records import Erased, Record, hashed, root_of
from hipocampo.plugins.commands.sync.scope import Scope

_WORTH_ANALYSING = 400  # memories
_HERE = "namespace = %(namespace)s AND folder = %(folder)s"


class Line(NamedTuple):
    name: str
    digest: str
    depth: int

    @classmethod
    def of(cls, record: Record | Erased) -> Line:
        if isinstance(record, Erased):
            return cls(record.memory, "", 0)
        return cls(record.memory, record.digest(), len(record.edits))

    def continues_in(self, edits: Sequence[str]) -> bool:
        return 0 < self.depth <= len(edits) and self.digest.startswith(edits[self.depth - 1])


def known_folders(sql: Sql) -> list[Any]:
    return sql.all(
        "SELECT * FROM hipocampo.sync_folders WHERE namespace = %(namespace)s ORDER BY path, folder"
    )


def other_user(sql: Sql, path: Path) -> str | None:
    """Another namespace of this store that sends all its projects to this folder."""
    name: str | None = sql.value(
        """SELECT min(namespace) FROM hipocampo.sync_folders
           WHERE path = %(path)s AND project IS NULL
           HAVING NOT bool_or(namespace = %(namespace)s)""",
        path=str(path),
    )
    return name


def note_erasure(sql: Sql) -> None:
    sql.run(
        "UPDATE hipocampo.sync_folders SET erasures = erasures + 1 WHERE namespace = %(namespace)s"
    )


def analyse_on_growth(sql: Sql, before: int, after: int) -> None:
    """Plans made for small tables would slow a large sync down, and autovacuum comes too late."""
    if after >= _WORTH_ANALYSING and after.bit_length() > before.bit_length():
        tables = ("memories", "passages", "sync_links", "sync_lines")
        sql.script(f"ANALYZE (SKIP_LOCKED) {', '.join(f'hipocampo.{each}' for each in tables)}")


@dataclass(frozen=True)
class Ledger:
    sql: Sql
    path: Path
    scope: Scope

    @classmethod
    def of_row(cls, sql: Sql, row: Any) -> Ledger:
        return cls(sql, Path(row.path), Scope(frozenset(row.kinds), row.project))

    @property
    def folder(self) -> str:
        return hashed(str(self.path), labels.key(self.scope.project or ""))

    def open(self) -> None:
        """Register the folder. If other kinds of memory travel now, all are looked at again."""
        kinds = sorted(self.scope.kinds)
        row = {
            "folder": self.folder,
            "path": str(self.path),
            "project": self.scope.project,
            "kinds": kinds,
            "joined_at": datetime.now(UTC),
        }
        self.sql.insert("hipocampo.sync_folders", [row], "ON CONFLICT DO NOTHING")
        if self.row().kinds != kinds:
            self.set(kinds=kinds, revision=0, serial=0)

    def row(self) -> Any:
        return self.sql.one(
            f"SELECT * FROM hipocampo.sync_folders WHERE {_HERE}", folder=self.folder
        )

    def set(self, **columns: Any) -> None:
        changes = ", ".join(f"{name} = %({name})s" for name in columns)
        self._run(f"UPDATE hipocampo.sync_folders SET {changes} WHERE {_HERE}", **columns)

    def forget(self) -> None:
        self._run(f"DELETE FROM hipocampo.sync_folders WHERE {_HERE}")

    def unread(self, listed: dict[Path, str]) -> list[Path]:
        """The files to read. What was known of one that has changed or gone is dropped."""
        stamps = {self._file(path): stamp for path, stamp in listed.items()}
        rows = self._all(f"SELECT file, stamp, kinds FROM hipocampo.sync_files WHERE {_HERE}")
        current = {
            row.file
            for row in rows
            if row.stamp and row.stamp == stamps.get(row.file) and self.scope.kinds <= {*row.kinds}
        }
        self._drop([row.file for row in rows if row.file not in current])
        return [path for path in listed if self._file(path) not in current]

    def add_lines(self, path: Path, lines: Iterable[Line]) -> None:
        file = {"folder": self.folder, "file": self._file(path)}
        kinds = {"kinds": sorted(self.scope.kinds)}
        self.sql.insert("hipocampo.sync_files", [file | kinds], "ON CONFLICT DO NOTHING")
        rows = (file | line._asdict() | {"root": root_of(line.name)} for line in lines)
        self.sql.insert("hipocampo.sync_lines", rows, "ON CONFLICT DO NOTHING")

    def taken_in(self, stamps: dict[Path, str | None]) -> None:
        self.sql.run_each(
            f"UPDATE hipocampo.sync_files SET stamp = %(stamp)s WHERE {_HERE} AND file = %(file)s",
            (
                {"folder": self.folder, "file": self._file(path), "stamp": stamp}
                for path, stamp in stamps.items()
            ),
        )

    def lines(self, roots: Iterable[str]) -> list[Line]:
        rows = self._all(
            f"""SELECT DISTINCT name, digest, depth FROM hipocampo.sync_lines
                WHERE {_HERE} AND root = ANY(%(roots)s)""",
            roots=list(roots),
        )
        return [Line(*row) for row in rows]

    def held_among(self, keys: Sequence[int]) -> list[int]:
        """Those of these memories that the folder is known to have."""
        rows = self._all(
            f"""SELECT key FROM hipocampo.sync_links
                WHERE namespace = %(namespace)s AND key = ANY(%(keys)s) AND root IN (
                    SELECT root FROM hipocampo.sync_lines WHERE {_HERE} AND depth > 0)""",
            keys=list(keys),
        )
        return [row.key for row in rows]

    def erased(self) -> list[str]:
        """The names that the folder marks as erased."""
        rows = self._all(f"SELECT name FROM hipocampo.sync_lines WHERE {_HERE} AND depth = 0")
        return [row.name for row in rows]

    def pass_over(self, roots: Sequence[str]) -> None:
        self._run(
            f"""UPDATE hipocampo.sync_lines SET passed = true
                WHERE {_HERE} AND root = ANY(%(roots)s)""",
            roots=roots,
        )

    def read_again(self, roots: Sequence[str]) -> None:
        """These memories travel again, so the files that were passed over for them count now."""
        self._run(
            f"""UPDATE hipocampo.sync_files SET stamp = NULL WHERE {_HERE} AND file IN (
                    SELECT file FROM hipocampo.sync_lines
                    WHERE {_HERE} AND passed AND root = ANY(%(roots)s))""",
            roots=roots,
        )

    def _drop(self, files: list[str]) -> None:
        if not files:
            return
        # The folder may now lack a state, so sending goes back to the first that these files held.
        self._run(
            f"UPDATE hipocampo.sync_folders SET serial = least(serial, %(first)s) WHERE {_HERE}",
            first=self.sql.value(
                f"""SELECT min(serial) - 1 FROM hipocampo.sync_links
                    WHERE namespace = %(namespace)s AND root IN (
                        SELECT root FROM hipocampo.sync_lines
                        WHERE {_HERE} AND file = ANY(%(files)s))""",
                folder=self.folder,
                files=files,
            ),
        )
        self._run(
            f"DELETE FROM hipocampo.sync_files WHERE {_HERE} AND file = ANY(%(files)s)", files=files
        )

    def _file(self, path: Path) -> str:
        return hashed(os.fspath(path).removeprefix(os.fspath(self.path)))

    def _run(self, statement: str, **params: Any) -> None:
        self.sql.run(statement, folder=self.folder, **params)

    def _all(self, query: str, **params: Any) -> list[Any]:
        return self.sql.all(query, folder=self.folder, **params)
