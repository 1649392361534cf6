"""Words PostgreSQL's errors for a user, with the remedy where one is known."""

from __future__ import annotations

import psycopg

from hipocampo.core.errors import DatabaseError

_REMEDIES = {
    "42501": "Have an administrator grant that, or create the schema `hipocampo` for this role "
    "and the extensions vector and pg_trgm.",
    "42P01": "Run `hipocampo repair`.",
    "53100": "Free some disk space and try again.",
}
# These states have other causes too, so the error's source file must also match.
_MISSING_EXTENSION = ("0A000", "58P01")
_INSTALL = "Install the extension on the server: Hipocampo needs pgvector 0.8 and pg_trgm."


def refusal(error: psycopg.Error) -> DatabaseError:
    problem = error.diag.message_primary or str(error)
    remedy = _REMEDIES.get(error.sqlstate or "", "")
    if error.sqlstate in _MISSING_EXTENSION and error.diag.source_file == "extension.c":
        remedy = _INSTALL
    return DatabaseError(f"The database refused: {problem}. {remedy}".strip())
