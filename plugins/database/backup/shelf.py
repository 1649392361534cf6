"""The home's folder of backups: their names, their rotation, and the tombstones beside them."""

from __future__ import annotations

import time
from collections.abc import Callable, Set
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from hipocampo import HipocampoError, Tombstone, replacing

Occasion = Literal["manual", "daily", "migration", "restore"]

_ABANDONED_SECONDS = 60  # A backup that is being written grows all the time.


def file_name(occasion: Occasion) -> str:
    return f"hipocampo-{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}"[:-3] + f"Z-{occasion}.zip"


def age(path: Path) -> float:
    """The seconds since a backup was made. It is negative if the clock has since gone back."""
    # Rewriting or copying a file renews its mtime, so the time in its name counts too.
    stamp = path.name.removeprefix("hipocampo-").rpartition("-")[0]
    return time.time() - min(datetime.fromisoformat(stamp).timestamp(), path.stat().st_mtime)


class Shelf:
    def __init__(self, home: Path) -> None:
        self.folder = home / "backups"
        self._tombstones = self.folder / "tombstones.txt"

    def files(self, occasion: str = "*") -> list[Path]:
        """The backups made on this occasion, or on any, oldest first."""
        day, clock = "[0-9]" * 4 + "-[01][0-9]-[0-3][0-9]", "[0-9]" * 6 + ".???"
        return sorted(self.folder.glob(f"hipocampo-{day}T{clock}Z-{occasion}.zip"))

    def automatic(self) -> list[Path]:
        """The backups that Hipocampo made by itself."""
        return sorted(set(self.files()) - set(self.files("manual")))

    def latest(self, occasion: str = "*") -> Path | None:
        """The most recent backup, among those that are not dated in the future."""
        return min((path for path in self.files(occasion) if age(path) >= 0), key=age, default=None)

    def new_path(self, occasion: Occasion) -> Path:
        self._make_folder()
        self.remove_leftovers()
        return self.folder / file_name(occasion)

    def remove_leftovers(self) -> None:
        """Delete the half-written files of backups that were killed."""
        for leftover in self.folder.glob(".hipocampo-*.partial"):
            with suppress(FileNotFoundError):
                if abs(time.time() - leftover.stat().st_mtime) > _ABANDONED_SECONDS:
                    leftover.unlink()

    def keep_last(self, occasion: Occasion, count: int) -> None:
        """Delete older backups. Any dated in the future go first, so the true newest stays."""
        for path in sorted(self.files(occasion), key=lambda path: age(path) >= 0)[:-count]:
            path.unlink(missing_ok=True)

    def add_tombstones(self, tombstones: Set[Tombstone]) -> set[Tombstone]:
        """Keep tombstones where they outlive the database, and return all that are kept."""
        if not tombstones and not self._tombstones.exists():
            return set()
        return self._change_tombstones(lambda kept: kept | tombstones)

    def drop_tombstones(self, namespace: str) -> None:
        """Forget those of an erased namespace, which name it. Its own tombstone covers them."""
        self._change_tombstones(lambda kept: {each for each in kept if each.namespace != namespace})

    def _change_tombstones(
        self, change: Callable[[set[Tombstone]], set[Tombstone]]
    ) -> set[Tombstone]:
        from filelock import FileLock

        path = self._tombstones
        self._make_folder()
        with FileLock(path.with_suffix(".lock")):
            before = _read_tombstones(path) if path.exists() else set()
            if (kept := change(before)) != before:
                with replacing(path, private=True) as file:
                    for namespace, kind, digest in sorted(kept):
                        file.write(f"{digest.hex()}\t{namespace}\t{kind}\n".encode())
        return kept

    def _make_folder(self) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)


def _read_tombstones(path: Path) -> set[Tombstone]:
    try:
        rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()]
        return {Tombstone(space, kind, bytes.fromhex(digest)) for digest, space, kind in rows}
    except ValueError:
        raise HipocampoError(f"{path} is damaged. Delete it, and it is written anew.") from None
