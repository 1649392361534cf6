"""The checks that every request passes before a route sees it."""

from __future__ import annotations

import asyncio
import hmac
import math
import time
from collections import Counter
from http import HTTPStatus
from weakref import WeakValueDictionary

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import Request

from hipocampo import HipocampoError, Kernel
from hipocampo.transports.http.hooks import AUTHENTICATORS
from hipocampo.transports.http.options import (
    HttpOptions,
    in_url,
    is_loopback,
    origin_of,
    split_host,
)
from hipocampo.transports.http.parts import Caller, address_of
from hipocampo.transports.shared.turns import start_in_thread


class Unauthorized(HTTPException):
    """A refusal whose challenge says whether a token was sent."""

    def __init__(self, message: str, *, bad_token: bool) -> None:
        self.challenge = 'Bearer realm="hipocampo"' + ', error="invalid_token"' * bad_token
        super().__init__(HTTPStatus.UNAUTHORIZED, message, {"WWW-Authenticate": self.challenge})

    def point_to(self, metadata_url: str) -> None:
        self.headers = {"WWW-Authenticate": f'{self.challenge}, resource_metadata="{metadata_url}"'}


class HostCheck:
    """Checks Host and Origin, to stop DNS rebinding and requests from foreign web pages."""

    def __init__(self, options: HttpOptions) -> None:
        self._listed = set(options.listed_hosts)
        self._bound = None if options.host in ("0.0.0.0", "::") else in_url(options.host).lower()
        self._origins = options.allowed_origins
        self._public_url = options.public_url

    def check(self, request: Request) -> str:
        """Return the server's origin as the sender knows it."""
        hosts = request.headers.getlist("host")
        host = split_host(hosts[0]) if len(hosts) == 1 else None
        if not host or not (self._is_own(host[0]) or self._is_listed(host)):
            raise HTTPException(
                HTTPStatus.MISDIRECTED_REQUEST, "This Host is not among the server's allowed_hosts."
            )
        for origin in request.headers.getlist("origin"):
            if not self._admits(origin.lower(), host[1]):
                raise HTTPException(
                    HTTPStatus.FORBIDDEN, "This Origin is not among the server's allowed_origins."
                )
        # A proxy need not say that it uses TLS, and beyond loopback OAuth allows nothing else.
        scheme = "http" if is_loopback(host[0]) and request.scope["scheme"] == "http" else "https"
        return self._public_url or origin_of(scheme, *host)

    def _admits(self, origin: str, port: str | None) -> bool:
        scheme, _, authority = origin.partition("://")
        page = split_host(authority) if scheme in ("http", "https") else None
        if page and (self._is_listed(page) or (self._is_own(page[0]) and page[1] == port)):
            return True
        return origin in self._origins

    def _is_own(self, name: str) -> bool:
        return name == self._bound or is_loopback(name)

    def _is_listed(self, host: tuple[str, str | None]) -> bool:
        return host in self._listed or (host[0], None) in self._listed


class RateLimit:
    """Counts each sender's requests in windows of a minute."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._counts: Counter[object] = Counter()
        self._window_ends = 0.0

    def check(self, sender: object) -> None:
        if (now := time.monotonic()) >= self._window_ends:
            self._counts.clear()
            self._window_ends = now + 60
        self._counts[sender] += 1
        if self._counts[sender] > self._per_minute:
            raise HTTPException(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"The limit is {self._per_minute:,} requests a minute.",
                {"Retry-After": str(math.ceil(self._window_ends - now))},
            )


class _LookUps:
    """The look-ups of one token, which run one at a time."""

    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.latest: asyncio.Task[Caller | None] | None = None


class TokenCheck:
    """Turns a request's bearer token into its caller."""

    def __init__(self, kernel: Kernel, no_auth: bool) -> None:
        self.temporary: dict[str, Caller] = {}
        self._authenticators = kernel.registry.all(AUTHENTICATORS).values()
        self._anyone = (
            Caller("no-auth", kernel.settings.namespace, operator=True, anonymous=True)
            if no_auth
            else None
        )
        # Look-ups have their own threads, so that slow tools never delay them.
        self._threads = anyio.CapacityLimiter(100)
        self._look_ups: WeakValueDictionary[str, _LookUps] = WeakValueDictionary()

    @property
    def admits_anybody(self) -> bool:
        return bool(self._anyone or self.temporary or self._authenticators)

    async def identify(self, request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token.strip()
        if scheme.lower() != "bearer" or not token:
            if self._anyone:
                return self._anyone
            raise Unauthorized(
                "Send the header `Authorization: Bearer TOKEN`. The server's operator makes "
                "a token with `hipocampo token create NAMESPACE`.",
                bad_token=False,
            )
        for secret, holder in self.temporary.items():
            if hmac.compare_digest(secret.encode(), token.encode()):
                return holder
        caller = await self._look_up_together(token)
        if caller is None:
            raise Unauthorized("This token is unknown or revoked.", bad_token=True)
        if caller.audience and not address_of(request).is_audience(caller.audience):
            raise Unauthorized("This token was issued for another address.", bad_token=True)
        return caller

    async def _look_up_together(self, token: str) -> Caller | None:
        """Concurrent requests share a look-up, so that a burst cannot use up the connections."""
        look_ups = self._look_ups.setdefault(token, _LookUps())
        outdated = look_ups.latest  # It began before this request, so it may miss a revocation.
        async with look_ups.turn:
            if look_ups.latest is None or look_ups.latest is outdated:
                look_ups.latest = start_in_thread(lambda: self._look_up(token), self._threads)
            return await asyncio.shield(look_ups.latest)

    def _look_up(self, token: str) -> Caller | None:
        try:
            return next(filter(None, (each.identify(token) for each in self._authenticators)), None)
        except HipocampoError as error:  # Its text may describe the server, so it is only logged.
            raise HTTPException(
                HTTPStatus.SERVICE_UNAVAILABLE,
                "The token cannot be checked, because the database does not answer. Try again.",
                {"Retry-After": "5"},
            ) from error
