"""The page's files, which hold no data, and the one route through which it calls tools."""

from __future__ import annotations

import json
from http import HTTPStatus
from importlib.resources import files

from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from hipocampo import InvalidInput, fields, parse
from hipocampo.transports.http import Route, caller_of, memories_of
from hipocampo.transports.ui.seen import SeenMemories

_STATIC = files("hipocampo.transports.ui") / "static"
_FILES = {
    folder + file.name: file
    for folder in ("", "views/")
    for file in (_STATIC / folder).iterdir()
    if file.is_file()
}
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Envelope(BaseModel):
    """What a call holds beside the tool's arguments."""

    seen: dict[fields.MemoryId, int] = Field({}, alias="_seen", max_length=1000)


def _file(request: Request) -> Response:
    name = request.path_params.get("name", "index.html")
    if name not in _FILES:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    media_type = _TYPES[name.rpartition(".")[2]]
    return Response(_FILES[name].read_bytes(), headers=_HEADERS, media_type=media_type)


def _call(request: Request) -> Response:
    # A token is needed even under --no-auth, because the page can erase and MCP cannot.
    if caller_of(request).anonymous:
        raise HTTPException(HTTPStatus.UNAUTHORIZED, "The page always needs a token.")
    try:
        arguments = json.loads(request.state.body or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise InvalidInput("Send the tool's arguments as a JSON object.")
    own, seen = memories_of(request), parse(_Envelope, arguments).seen
    arguments.pop("_seen", None)
    memories = SeenMemories(
        own.kernel, own.namespace, seen=seen, read_only=own.read_only, operator=own.operator
    )
    reply = memories.call(request.path_params["tool"], arguments)
    answer = {"ok": reply.ok, "text": reply.text, "data": reply.data, "notices": reply.notices}
    return Response(to_json(answer), headers=_HEADERS, media_type="application/json")


ROUTES = [
    Route("/", _file, access="public"),
    Route("/static/{name:path}", _file, access="public"),
    Route("/api/{tool}", _call, methods=["POST"]),
]
