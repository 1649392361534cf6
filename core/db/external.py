"""The database that a URL names."""

from __future__ import annotations

import psycopg
from psycopg.conninfo import conninfo_to_dict

from hipocampo.core.errors import ConfigError
from hipocampo.core.progress import Progress


class ExternalServer:
    """A PostgreSQL that somebody else runs."""

    def __init__(self, url: str) -> None:
        try:
            parts = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        except psycopg.Error:
            parts = {"port": "unreadable"}
        # An unescaped @ or / would put part of the password in a field that errors quote.
        spilt = "@" in parts.get("host", "").split("/")[0][1:] or "@" in parts.get("dbname", "")
        if spilt or parts.get("port", "").strip("0123456789,"):
            raise ConfigError(
                "The database URL is not valid. Write postgresql://user:password@host/database, "
                "with any @ or / in the password as %40 or %2F."
            )
        self._url = url

    def ensure(self, progress: Progress) -> str:
        return self._url

    def release(self) -> None:
        pass
