"""The ASGI application. It checks, routes and logs each request, and reports errors as JSON."""

from __future__ import annotations

import inspect
import logging
import time
from collections.abc import Sequence
from contextlib import nullcontext
from http import HTTPStatus

from starlette import routing
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from hipocampo import HipocampoError, InvalidInput, Kernel, NotFound, Unavailable, fields
from hipocampo.transports.http.guards import HostCheck, RateLimit, TokenCheck, Unauthorized
from hipocampo.transports.http.intake import Intake
from hipocampo.transports.http.options import HttpOptions
from hipocampo.transports.http.parts import RESOURCE_METADATA, Address, Caller, Route, address_of
from hipocampo.transports.shared.turns import Lanes, share_of_pool

_STATUSES = {
    NotFound: HTTPStatus.NOT_FOUND,
    InvalidInput: HTTPStatus.BAD_REQUEST,
    Unavailable: HTTPStatus.SERVICE_UNAVAILABLE,
    HipocampoError: HTTPStatus.INTERNAL_SERVER_ERROR,
}

log = logging.getLogger("hipocampo.transports.http.app")  # This is the documented name.


class Dispatcher:
    def __init__(
        self,
        kernel: Kernel,
        options: HttpOptions,
        token_check: TokenCheck,
        mcp_routes: Sequence[Route],
        other_routes: Sequence[Route],
    ) -> None:
        self._kernel, self._token_check = kernel, token_check
        self._hosts = HostCheck(options)
        self._rate = RateLimit(options.requests_per_minute)
        self._intake = Intake(options.max_request_bytes)
        self._lanes = Lanes(share_of_pool(kernel))
        self._routes = [
            (routing.Route(route.path, route.endpoint, methods=route.methods), route.access)
            for route in (*mcp_routes, *other_routes)
        ]
        self._mcp_paths = [route.path for route in mcp_routes]
        self._has_oauth = any(route.path == RESOURCE_METADATA for route in other_routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started, status = Request(scope, receive), time.perf_counter(), 0
        scope["app"] = self  # With this set, Starlette's routes raise errors instead of replying.
        details: dict[str, object] = {"method": request.method, "route": ""}

        async def watched(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._answer(request, watched, details)
        except ClientDisconnect:
            return
        except Exception as error:
            response = _error_response(request, error)
            if not status:
                await response(scope, receive, watched)
        seconds = time.perf_counter() - started
        details |= {"status": status, "ms": round(seconds * 1000, 1)}
        routine = status < HTTPStatus.BAD_REQUEST or status == HTTPStatus.METHOD_NOT_ALLOWED
        summary = f"{request.method} {details['route'] or '-'} {status}"
        log.log(logging.INFO if routine else logging.WARNING, summary, extra={"details": details})
        self._kernel.registry.announce(
            "after_request",
            kernel=self._kernel,
            route=details["route"],
            status=status,
            seconds=seconds,
        )

    async def _answer(self, request: Request, send: Send, details: dict[str, object]) -> None:
        details["client"] = address = request.client.host if request.client else None
        request.state.address = Address(self._hosts.check(request), self._mcp_paths[0])
        route, access = self._match(request.scope)
        details["route"] = route.path
        if access == "public":
            self._rate.check(address)
            await _handle(route, request, await self._intake.public_body(request), send)
            return
        try:
            caller = await self._token_check.identify(request)
        except HTTPException as refusal:
            self._rate.check(address)
            if isinstance(refusal, Unauthorized) and self._has_oauth:
                own = address_of(request)
                refusal.point_to(own.origin + RESOURCE_METADATA + own.path)
            raise
        details |= {"caller": caller.id, "namespace": caller.namespace}
        self._rate.check(caller)
        if caller.audience and route.path not in self._mcp_paths:
            raise HTTPException(HTTPStatus.FORBIDDEN, "This token opens only MCP.")
        self._authorize(request, caller, access)
        # Synchronous endpoints share a thread pool, so they take turns. MCP queues by itself.
        turn = self._lanes[caller] if _needs_thread(route) else nullcontext()
        async with self._intake.body(request, caller) as body, turn:
            await _handle(route, request, body, send)

    def _match(self, scope: Scope) -> tuple[routing.Route, str]:
        """Find the route. If only its path matches, the route itself replies with 405."""
        matches = [(*route.matches(scope), route, access) for route, access in self._routes]
        match, parameters, route, access = max(matches, key=lambda each: each[0].value)
        if match == routing.Match.NONE:
            raise HTTPException(HTTPStatus.NOT_FOUND, f"MCP is served at {self._mcp_paths[0]}.")
        scope.update(parameters)
        return route, access

    def _authorize(self, request: Request, caller: Caller, access: str) -> None:
        request.state.caller = caller
        if access == "operator":
            if not caller.operator:
                raise HTTPException(
                    HTTPStatus.FORBIDDEN,
                    "This needs the token from `hipocampo token create --operator`.",
                )
        elif caller.namespace is None:
            raise HTTPException(HTTPStatus.FORBIDDEN, "This token opens no namespace.")
        else:
            request.state.memories = self._kernel.memories(
                caller.namespace, read_only=caller.read_only, operator=caller.operator
            )


def _needs_thread(route: routing.Route) -> bool:
    endpoint = route.endpoint
    return route.app is not endpoint and not inspect.iscoroutinefunction(endpoint)


async def _handle(route: routing.Route, request: Request, body: bytes, send: Send) -> None:
    request.state.body = body
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await request.receive()

    await route.handle(request.scope, replay, send)


def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, HipocampoError):
            log.error("%s", error.__cause__)
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            memories = getattr(request.state, "memories", None)
            text = memories.explain(error) if memories else str(error)
            return JSONResponse({"error": fields.storable(text)}, status)
    log.error("A route failed unexpectedly", exc_info=error)
    message = "The request failed unexpectedly. The server's log has the details."
    return JSONResponse({"error": message}, HTTPStatus.INTERNAL_SERVER_ERROR)
