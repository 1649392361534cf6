"""Edits a client's configuration file without losing anything, or else leaves it alone."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hipocampo import InvalidInput, replacing
from hipocampo.plugins.commands.connect import json_edits, jsonc_edits, toml_edits

LARGEST = 256 * 2**20
_BOM = "\ufeff"
_SYNTAXES = {"json": json_edits, "jsonc": jsonc_edits, "toml": toml_edits}


class LeftAlone(InvalidInput):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} was left alone: {cause}.")


class ConfigFile:
    def __init__(self, path: Path, syntax: str = "json") -> None:
        self.path, self._syntax = path, _SYNTAXES[syntax]
        try:
            self._bytes = self._read()
            self._text = self._bytes.decode()
            self.content: dict[str, Any] = self._syntax.parse(self._text.removeprefix(_BOM))
        except UnicodeDecodeError:
            raise LeftAlone(path, "it is not UTF-8 text") from None
        except RecursionError:
            raise LeftAlone(path, "it is nested too deeply") from None
        except (OSError, ValueError) as error:
            raise LeftAlone(path, error) from None
        if not isinstance(self.content, dict):
            raise LeftAlone(path, "it does not hold an object")

    def get(self, keys: Sequence[str]) -> Any:
        """The value that the keys lead to, or None."""
        value: Any = self.content
        for depth, key in enumerate(keys):
            if not isinstance(value, dict):
                raise LeftAlone(self.path, f"its {'.'.join(keys[:depth])} is not an object")
            if (value := value.get(key)) is None:
                break
        return value

    def put(self, keys: Sequence[str], value: Any) -> bool:
        """Set a value, or remove it with None, and tell whether that changed the file."""
        self.change(keys, value)
        return self.save()

    def change(self, keys: Sequence[str], value: Any) -> None:
        """Like `put`, but only `save` writes. Small changes leave the text between them alone."""
        if self.get(keys) != value:
            self._text, self.content = self._edited(keys, value)

    def save(self) -> bool:
        if (data := self._text.encode()) == self._bytes:
            return False
        try:
            if self.path.exists() and not os.access(self.path, os.W_OK):
                raise ValueError("it is read-only")
            self.path.resolve().parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path) as file:
                file.write(data)
                if self._read() != self._bytes:  # Running clients write to these files too.
                    raise ValueError("another program has just changed it, so try again")
        except (OSError, ValueError) as error:
            raise LeftAlone(self.path, error) from None
        self._bytes = data
        return True

    def _read(self) -> bytes:
        if not self.path.exists():
            return b""
        if not self.path.is_file():
            raise ValueError("it is not a file")
        if self.path.stat().st_size > LARGEST:
            raise ValueError(f"it is larger than {LARGEST // 2**20} MiB")
        return self.path.read_bytes()

    def _edited(self, keys: Sequence[str], value: Any) -> tuple[str, dict[str, Any]]:
        bom = _BOM if self._text.startswith(_BOM) else ""
        text, wanted = self._text.removeprefix(_BOM), nested(keys, value, self.content)
        newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        with suppress(ValueError, KeyError, TypeError):
            edited: str = self._syntax.edit(text.replace(newline, "\n"), self.content, wanted)
            # In TOML, removing a table's only subtable removes the table too.
            emptied = value is None and not wanted.get(keys[0])
            content = self._syntax.parse(edited)
            if content in (wanted, emptied and nested(keys[:1], None, wanted)):
                edited.encode()  # An escape for half of a character cannot be written out.
                return bom + edited.replace("\n", newline), content
        raise LeftAlone(self.path, "the change would alter other things in it")


def nested(keys: Sequence[str], value: Any, within: dict[str, Any]) -> dict[str, Any]:
    """A copy of `within` with the value set at the path `keys`. None removes that key."""
    key, *deeper = keys
    if deeper:
        return within | {key: nested(deeper, value, within.get(key) or {})}
    if value is None:
        return {name: each for name, each in within.items() if name != key}
    return within | {key: value}


def snippet(
    keys: Sequence[str], value: Any, syntax: str = "json", beside: Mapping[str, Any] = {}
) -> str:
    text: str = _SYNTAXES[syntax].dump(nested(keys, value, dict(beside)))
    return text


def write_private(path: Path, text: str) -> None:
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path, private=True) as file:
        file.write(text.encode())
