"""OpenCode's SQLite database in versions 1 and 2, and the JSON of `opencode export`."""

from __future__ import annotations

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from hipocampo import InvalidInput
from hipocampo.plugins.transcripts.base import (
    SUBAGENT,
    UNREADABLE,
    Format,
    existing,
    folder_from,
    start_of,
)
from hipocampo.plugins.transcripts.streaming import MAX_RECORD, Object, objects
from hipocampo.plugins.transcripts.turns import Turn
from hipocampo.plugins.transcripts.values import blocks, mapping, moment, text, texts
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import Detail, LeftOut, Position

_EXPORT = re.compile(r'\s*\{\s*"(info|messages)"\s*:.*?"(id|sessionID)"\s*:\s*"ses_', re.DOTALL)
_VERSION_1 = {"session", "message", "part"}
_VERSION_2 = {"session_v2", "session_message"}
# Tool output stays in the database: only the kind of such a part is fetched.
_PARTS = f"""
    SELECT CASE WHEN substr(data, 1, 15) = '{{"type":"tool",' THEN '{{"type":"tool"}}'
                WHEN substr(data, 1, 15) = '{{"type":"file",' THEN '{{"type":"file"}}'
                ELSE substr(data, 1, {MAX_RECORD}) END
    FROM part WHERE message_id = ? ORDER BY id"""


class OpenCode(Format):
    def history(self) -> list[Path]:
        folder = folder_from("XDG_DATA_HOME", ".local/share") / "opencode"
        if named := os.environ.get("OPENCODE_DB"):
            return existing(folder / named)
        return existing(*sorted(folder.glob("opencode*.db")))

    def recognise(self, path: Path) -> bool:
        with suppress(*UNREADABLE, sqlite3.Error):
            if _is_database(path):
                with _connect(path) as database:
                    tables = _tables(database)
                return tables >= _VERSION_1 or tables >= _VERSION_2
        return bool(_EXPORT.match(start_of(path)))

    def details(self, path: Path, start: int = 0) -> Iterator[Detail]:
        if not _is_database(path):
            # The session's own fields may stand before its messages or after them.
            headers = (
                e for e in objects(path, "messages") if isinstance(e, dict) and "parts" not in e
            )
            session = next((each["info"] for each in headers if "info" in each), None)
            yield from _session(mapping(session), objects(path, "messages"))
            return
        try:
            with _connect(path) as database:
                yield from _database(database, path.stat().st_size)
        except sqlite3.Error as error:
            raise InvalidInput(f"The database cannot be read: {error}.") from None


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _connect(path: Path) -> closing[sqlite3.Connection]:
    # A database with no log is closed. Unless it is called immutable, SQLite would create one.
    path = path.resolve()
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "mode=ro&immutable=1"
    database = sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)
    database.row_factory = sqlite3.Row
    return closing(database)


def _tables(database: sqlite3.Connection) -> set[str]:
    return {
        row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    }


def _database(database: sqlite3.Connection, size: int) -> Iterator[Detail]:
    tables = _tables(database)
    sessions: dict[str, Object] = {}
    for table in sorted(tables & {"session", "session_v2"}):
        for row in map(dict, database.execute(f"SELECT * FROM {table}")):
            names = ("id", "directory", "parent_id", "time_created")
            sessions[row["id"]] = {name: row.get(name) for name in names}
    newest_first = sorted(sessions.values(), key=lambda each: -(each["time_created"] or 0))
    for number, session in enumerate(newest_first):
        yield Position(size * number // len(sessions))
        # A migrated session is in both sets of tables, and goes on only in the newer.
        is_new = "session_message" in tables and bool(
            database.execute(
                "SELECT 1 FROM session_message WHERE session_id = ? AND type = 'user' LIMIT 1",
                [session["id"]],
            ).fetchone()
        )
        if is_new or tables >= _VERSION_1:
            yield from _session(session, (_version_2 if is_new else _version_1)(database, session))


def _version_1(database: sqlite3.Connection, session: Object) -> Iterator[Object | LeftOut]:
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY 2, 1"
    for message_id, created, data in database.execute(query, [session["id"]]):
        try:
            info = {"time": {"created": created}, **_parsed(data), "id": message_id}
            parts = [_parsed(row[0]) for row in database.execute(_PARTS, [message_id])]
        except InvalidInput as error:
            yield LeftOut(str(error), f"message {message_id}", damaged=True)
        else:
            yield {"info": info, "parts": parts}


def _version_2(database: sqlite3.Connection, session: Object) -> Iterator[Object | LeftOut]:
    query = """SELECT id, type, data FROM session_message
               WHERE session_id = ? AND type IN ('user', 'assistant', 'synthetic') ORDER BY seq"""
    for message_id, kind, data in database.execute(query, [session["id"]]):
        try:
            yield _parsed(data) | {"id": message_id, "type": kind}
        except InvalidInput as error:
            yield LeftOut(str(error), f"message {message_id}", damaged=True)


def _parsed(data: str) -> Object:
    try:
        return mapping(json.loads(data))
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput("The message is not JSON.") from None


def _session(session: Object, messages: Iterable[Object | LeftOut]) -> Iterator[Detail]:
    if session.get("parent_id") or session.get("parentID"):
        yield LeftOut(SUBAGENT.reason, text(session.get("id")))
        return
    folder = text(session.get("directory") or mapping(session.get("location")).get("directory"))
    turn = Turn()
    for message in messages:
        if isinstance(message, LeftOut):
            yield from turn.interrupted_by(message)
            continue
        info = mapping(message.get("info", message))
        content = message.get("parts") or message.get("content") or message.get("text")
        parts = [p for p in blocks(content) if not p.get("synthetic") and not p.get("ignored")]
        role = info.get("role") or info.get("type")
        if role == "user" and texts(parts):
            prompt = Exchange(
                "opencode",
                text(session.get("id")),
                "\n".join(texts(parts)),
                at=moment(mapping(info.get("time")).get("created")),
                message=text(info.get("id")),
                folder=folder,
            )
            yield from turn.begin(prompt)
        elif role in ("user", "synthetic") and turn.answered:
            yield from turn.end()
        elif role == "assistant" and info.get("summary") is not True:
            times = mapping(info.get("time"))
            turn.respond(parts, at=moment(times.get("completed") or times.get("created")))
    yield from turn.end()
