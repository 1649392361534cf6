"""Every setting and option in force, with its source, in a form that is safe to show."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from hipocampo.core.assembly.registry import Registry, variable_prefix
from hipocampo.core.assembly.settings import Settings, locate_files, read_config
from hipocampo.core.errors import ConfigError

HIDDEN = "**********"

_SECRET_WORD = r"(?:key|token|secret|password|passwd|passphrase|credential|cookie|auth\w*|header)s?"
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}$", re.IGNORECASE)
_SECRET_ASSIGNMENT = re.compile(rf"({_SECRET_WORD}\s*=).*", re.IGNORECASE | re.DOTALL)
_BY_ENTRY = ("plugins", "pipelines", "order")

Path = tuple[str, ...]


@dataclass(frozen=True)
class Setting:
    value: Any
    source: str


def in_force(
    flags: Mapping[str, Any], settings: Settings | None, registry: Registry | None
) -> dict[str, Setting]:
    """Every setting by its dotted name. If the kernel cannot start, some are left out."""
    places = locate_files(**flags)
    users = read_config(places["config"]) if settings else {}
    variables = [name.upper() for name, value in os.environ.items() if value]
    values: dict[Path, Any] = {(name,): str(path) for name, path in places.items()}
    values.update(_settings(settings) if settings else ())
    values.update(_options(registry) if registry else ())

    def source(path: Path) -> str:
        variable = f"HIPOCAMPO_{'__'.join(path)}".upper()
        if len(path) == 3:
            variable = variable_prefix(*path[:2]) + path[2].upper()
        if path[0] in flags:
            return "flag"
        if variable in variables or _in_json_variable(path):
            return "environment"
        return "user file" if _holds(users, path) else "shipped"

    return {".".join(path): Setting(value, source(path)) for path, value in values.items()}


def hide(name: str, value: Any) -> Any:
    """Mask what a name marks as secret, and the parts of any URL that may hold a secret."""
    if isinstance(value, str | list | dict) and value and _SECRET_NAME.search(name):
        return HIDDEN
    if isinstance(value, dict):
        return {key: hide(key, each) for key, each in value.items()}
    if isinstance(value, list):
        return [hide(name, each) for each in value]
    if not isinstance(value, str):
        return value
    scheme, separator, rest = value.partition("://")
    if separator:
        user, at, place = rest.rpartition("@")
        # With a ? before the last @, there is no telling where the password ends.
        place = "" if "?" in user else re.sub(r"(?s)([?#]).+|(/t/)[^/]+", rf"\1\2{HIDDEN}", place)
        value = f"{scheme}://{HIDDEN + at if at else ''}{place}"
    return _SECRET_ASSIGNMENT.sub(rf"\1{HIDDEN}", value)


def _settings(settings: Settings) -> Iterator[tuple[Path, Any]]:
    values = _dump(settings)
    if settings.database_url:
        values["database_url"] = _database(settings.database_url.get_secret_value())
    for pipeline, steps in settings.pipelines.items():
        values["pipelines"][pipeline] = [
            step.phase if step.run_below is None else step.model_dump() for step in steps
        ]
    for name, value in values.items():
        if name in _BY_ENTRY:
            yield from (((name, entry), each) for entry, each in value.items())
        else:
            yield (name,), value


def _options(registry: Registry) -> Iterator[tuple[Path, Any]]:
    for kind, name in registry.offered_by:
        if registry.offers(kind)[name].options.model_fields:
            try:
                values = _dump(registry.options(kind, name))
            except ConfigError as error:  # A required option of an unused part is not set.
                yield (kind, name), str(error)
            else:
                yield from (((kind, name, option), each) for option, each in values.items())


def _dump(model: BaseModel) -> dict[str, Any]:
    values = model.model_dump(mode="json", include=set(type(model).model_fields))
    return {name: each if name in _BY_ENTRY else hide(name, each) for name, each in values.items()}


def _database(url: str) -> str:
    """Describe which database a URL names, and hide everything else in it."""
    from psycopg.conninfo import conninfo_to_dict

    from hipocampo.core.db.external import ExternalServer

    try:
        ExternalServer(url)
    except ConfigError as error:
        return f"{HIDDEN} ({error})"
    parts = conninfo_to_dict(url)
    shown = ("host", "hostaddr", "port", "dbname", "user", "sslmode", "service")
    return " ".join(f"{name}={parts[name] if name in shown else HIDDEN}" for name in parts)


def _holds(tables: Any, path: Path) -> bool:
    for name in path:
        if not isinstance(tables, dict) or name not in tables:
            return False
        tables = tables[name]
    return True


def _in_json_variable(path: Path) -> bool:
    """A whole table may come in one variable, such as HIPOCAMPO_PLUGINS='{"ui": false}'."""
    return len(path) == 2 and f'"{path[1]}"' in os.environ.get(f"HIPOCAMPO_{path[0].upper()}", "")
