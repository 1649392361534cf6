"""Reads settings from flags, the environment, the user's plugins.toml and the shipped one."""

from __future__ import annotations

import os
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BaseModel, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from hipocampo.core.assembly.zones import check_zone
from hipocampo.core.errors import ConfigError, describe_invalid
from hipocampo.core.memory.fields import Namespace

SHIPPED_FILE = files("hipocampo") / "plugins.toml"

AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Step(BaseModel, extra="forbid", frozen=True):
    """One phase of a pipeline, which runs only while confidence is under `run_below`."""

    phase: str
    run_below: float | None = Field(None, ge=0, le=100)

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_name(cls, value: Any) -> Any:
        return {"phase": value} if isinstance(value, str) else value


class Settings(BaseSettings):
    """The kernel's own settings. Any other table holds the options of plugins' offers."""

    model_config = SettingsConfigDict(
        env_prefix="HIPOCAMPO_", env_nested_delimiter="__", env_ignore_empty=True, extra="allow"
    )

    home: AbsolutePath
    config: AbsolutePath
    cache: AbsolutePath = Field(default_factory=lambda: platformdirs.user_cache_path("hipocampo"))
    database_url: SecretStr | None = None
    pool_size: int = Field(8, ge=2, le=200)
    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    timezone: Annotated[str, AfterValidator(check_zone)] | None = None
    namespace: Namespace
    database: str
    embedder: str
    pipeline: str
    scorer: str
    target: str
    transport: str
    plugins: dict[str, bool]
    pipelines: dict[str, list[Step]]
    order: dict[str, list[str]] = {}

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        flags = sources["init_settings"]

        def users_file() -> dict[str, Any]:
            return read_config(flags()["config"])

        def shipped_file() -> dict[str, Any]:
            return tomllib.loads(SHIPPED_FILE.read_text("utf-8"))

        return flags, sources["env_settings"], users_file, shipped_file


def read_config(path: Path) -> dict[str, Any]:
    """The tables of one plugins.toml, or none if the file does not exist."""
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig") if path.exists() else "")
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"Cannot read {path}: {error}") from None
    for name in tables.keys() & {"home", "config"}:
        raise ConfigError(f"{path} cannot set {name!r}. Use HIPOCAMPO_{name.upper()}.")
    return tables


def locate_files(**flags: Any) -> dict[str, Path]:
    """The home and the user's plugins.toml, which is never sought in the working directory."""
    home, config = (
        flags.get(name) or os.environ.get(f"HIPOCAMPO_{name.upper()}")
        for name in ("home", "config")
    )
    home = Path(home or platformdirs.user_data_path("hipocampo")).expanduser().absolute()
    if not config:
        return {"home": home, "config": home / "plugins.toml"}
    config = Path(config).expanduser().absolute()
    if not config.is_file():
        raise ConfigError(f"The configuration file {config} does not exist.")
    return {"home": home, "config": config}


def load_settings(**flags: Any) -> Settings:
    """Read every source. `flags` are settings or option tables, and override the rest."""
    places = locate_files(**flags)
    given = {name: value for name, value in flags.items() if value is not None}
    given.update(places)
    # Other empty variables count as unset, but this one would mix two people's memories.
    if "namespace" not in given and os.environ.get("HIPOCAMPO_NAMESPACE") == "":
        raise ConfigError("HIPOCAMPO_NAMESPACE is empty. Name a namespace, or unset it.")
    try:
        return Settings(**given)
    except ValidationError as error:
        problem = describe_invalid(error)
    except ValueError as error:  # A variable should hold JSON and does not.
        problem = str(error)
    raise ConfigError(f"Bad setting, in {places['config']} or the environment. {problem}")
