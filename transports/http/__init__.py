"""Streamable HTTP, and the web server to which other plugins add routes and credentials."""

from __future__ import annotations

from hipocampo import Kernel, Offer, Transport, hookimpl
from hipocampo.transports.http import hooks
from hipocampo.transports.http.options import HttpOptions, is_loopback
from hipocampo.transports.http.parts import (
    RESOURCE_METADATA,
    Address,
    Authenticator,
    Caller,
    Route,
    address_of,
    caller_of,
    memories_of,
)

__all__ = [
    "RESOURCE_METADATA",
    "Address",
    "Authenticator",
    "Caller",
    "HttpOptions",
    "Route",
    "address_of",
    "caller_of",
    "is_loopback",
    "memories_of",
]


def _http(kernel: Kernel, options: HttpOptions) -> Transport:
    from hipocampo.transports.http.app import WebServer
    from hipocampo.transports.http.streamable import StreamableHttp

    return WebServer(kernel, options, StreamableHttp(kernel, options))


@hookimpl
def hipocampo_transports() -> list[Offer[Transport]]:
    return [Offer("http", _http, HttpOptions)]


@hookimpl
def hipocampo_hookspecs() -> object:
    return hooks
