"""The web server. Plugins may import `WebServer`, `Binding` and `mcp_handlers` from here."""

from __future__ import annotations

import errno
import logging
import secrets
import socket
import sys
import threading
from collections.abc import Sequence
from concurrent import futures
from contextlib import AbstractAsyncContextManager
from functools import cached_property, partial
from typing import Protocol, cast

import anyio
import uvicorn
from starlette.requests import Request

from hipocampo import ConfigError, HipocampoError, Kernel
from hipocampo.transports.http.dispatch import Dispatcher
from hipocampo.transports.http.guards import TokenCheck
from hipocampo.transports.http.health import Health
from hipocampo.transports.http.hooks import ROUTES
from hipocampo.transports.http.logs import log_as_json, notices
from hipocampo.transports.http.options import HttpOptions, in_url, is_loopback
from hipocampo.transports.http.parts import Caller, Route, caller_of, memories_of
from hipocampo.transports.shared.protocol import McpHandlers
from hipocampo.transports.shared.threads import join, run_on_daemon

log = logging.getLogger(__name__)


def mcp_handlers(kernel: Kernel) -> McpHandlers:
    """MCP handlers that serve each message with the token of the HTTP request that carried it."""
    return McpHandlers(
        kernel,
        lambda context: memories_of(cast(Request, context.request)),
        lambda context: caller_of(cast(Request, context.request)),
    )


class Binding(Protocol):
    """One way to carry MCP over HTTP."""

    name: str

    @property
    def routes(self) -> Sequence[Route]:
        """The routes that carry MCP. Clients connect to the first."""

    def running(self) -> AbstractAsyncContextManager[None]: ...

    async def wind_down(self) -> None:
        """Close long-lived connections, such as event streams, when the server stops."""


class WebServer:
    """A `Transport` that serves a binding and the plugins' routes until it is told to stop."""

    def __init__(self, kernel: Kernel, options: HttpOptions, binding: Binding) -> None:
        self._kernel, self._options, self._binding = kernel, options, binding
        self._token_check = TokenCheck(kernel, options.no_auth)
        routes = [Route("/healthz", Health(kernel).answer, access="public")]
        routes += [route for some in kernel.registry.all(ROUTES).values() for route in some]
        config = uvicorn.Config(
            Dispatcher(kernel, options, self._token_check, binding.routes, routes),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # Clients and proxies close idle connections before this.
            timeout_graceful_shutdown=options.stop_seconds,
        )
        self._uvicorn = _Uvicorn(config, binding)

    def admit(self, caller: Caller) -> str:
        """Create a bearer token for `caller`. Only this server knows it, and it is not stored."""
        token = secrets.token_urlsafe(32)
        self._token_check.temporary[token] = caller
        return token

    @property
    def url(self) -> str:
        """The server's base URL as seen from this machine. Reading it opens the port."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._options.host, self._options.host)
        return f"http://{in_url(host)}:{self._socket.getsockname()[1]}"

    def serve(self) -> None:
        if not self._token_check.admits_anybody:
            raise ConfigError("Nobody could connect. Enable the plugin `tokens`, or use --no-auth.")
        with self._socket:
            self._announce()
            self._kernel.start_background()
            ended = run_on_daemon(self._run)
            try:
                join(ended)
            finally:  # A signal arrives here as an exception.
                self.stop()
                futures.wait([ended], self._options.stop_seconds + 5)

    def stop(self) -> None:
        """Make `serve` return once the running requests are answered. Safe from any thread."""
        self._uvicorn.should_exit = True

    @cached_property
    def _socket(self) -> socket.socket:
        host, port = self._options.host, self._options.port
        listed = [name for name, _ in self._options.listed_hosts]
        if self._options.no_auth and not all(map(is_loopback, [host, *listed])):
            raise ConfigError(
                "--no-auth is for this machine alone: it needs a loopback --host and no other "
                "name in allowed_hosts or public_url. For remote clients, use "
                "`hipocampo token create`."
            )
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise HipocampoError(
                    f"Port {port} is in use. Stop what listens there, or choose another: "
                    f"--{self._binding.name} PORT."
                ) from None
            raise HipocampoError(f"Cannot listen on {in_url(host)}:{port}: {error}") from None
        # Connections inherit this; without it each reply waits 40 ms for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listener

    def _announce(self) -> None:
        if not sys.stderr.isatty():
            log_as_json(self._kernel)
        if self._token_check.temporary:
            return
        options, url = self._options, self.url + self._binding.routes[0].path
        notices.info("Serving MCP at %s", url)
        if options.host in ("0.0.0.0", "::") and not options.listed_hosts:
            log.warning(
                "Remote clients are refused until allowed_hosts in [transports.%s] lists the "
                "name or address by which they call this server.",
                self._binding.name,
            )
        if options.no_auth:
            log.warning("No token is needed: any account on this machine can use the memories.")
        else:
            announce = partial(self._kernel.registry.announce, "after_listen")
            details = {"kernel": self._kernel, "transport": self._binding.name, "url": url}
            threading.Thread(target=announce, kwargs=details, daemon=True).start()

    async def _run(self) -> None:
        async with self._binding.running():
            await self._uvicorn.serve([self._socket])


class _Uvicorn(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, binding: Binding) -> None:
        super().__init__(config)
        self._binding = binding

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._binding.wind_down)
            await super().shutdown(sockets)
            tasks.cancel_scope.cancel()
