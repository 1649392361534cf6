"""Answers the questions that the MCP library's OAuth handlers ask, for one request."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    TokenError,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyHttpUrl
from starlette.exceptions import HTTPException
from starlette.requests import Request

from hipocampo import HipocampoError, Kernel
from hipocampo.transports.http import Address, address_of
from hipocampo.transports.shared.turns import Lanes, share_of_pool
from hipocampo.transports.tokens.oauth import clients
from hipocampo.transports.tokens.oauth.grants import ACCESS_LIFE, Consent, Grants, Kind, Label

T = TypeVar("T")
Client = OAuthClientInformationFull

_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")


class Queue:
    """Runs database work for callers who have no token yet, one at a time for each address."""

    def __init__(self, kernel: Kernel) -> None:
        self._lanes, self._threads = Lanes(1), anyio.CapacityLimiter(share_of_pool(kernel))

    async def run(self, request: Request, work: Callable[[], T]) -> T:
        try:
            async with self._lanes[request.client and request.client.host]:
                return await anyio.to_thread.run_sync(
                    work, abandon_on_cancel=True, limiter=self._threads
                )
        except HipocampoError as error:  # Its text may describe the server, so it is only logged.
            raise HTTPException(
                HTTPStatus.SERVICE_UNAVAILABLE, "temporarily_unavailable", {"Retry-After": "5"}
            ) from error


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    def __init__(self, grants: Grants, queue: Queue, request: Request) -> None:
        self._grants, self._queue, self._request = grants, queue, request
        self._address = address_of(request)
        self.asked: Consent | None = None
        """Set once the library has found an authorization request to be valid."""

    async def get_client(self, client_id: str) -> Client | None:
        return clients.client_with(client_id)

    async def register_client(self, client_info: Client) -> None:
        clients.register(client_info)

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        """Note the request. The route then shows the consent page, so no URL is needed."""
        if not _CHALLENGE.fullmatch(params.code_challenge):
            raise AuthorizeError("invalid_request", "The code_challenge is not an S256 hash.")
        if params.resource and not _names(params.resource, self._address):
            raise AuthorizeError("invalid_target", f"The resource is {self._address.mcp_url}.")
        self.asked = Consent(
            client.client_id,
            client.client_name or "",
            str(params.redirect_uri),
            params.redirect_uri_provided_explicitly,
            self._address.mcp_url,
            params.code_challenge,
        )
        return ""

    async def load_authorization_code(
        self, client: Client, authorization_code: str
    ) -> AuthorizationCode | None:
        if not (grant := await self._find("code", authorization_code)):
            return None
        return AuthorizationCode(
            code=authorization_code,
            scopes=[],
            expires_at=math.inf,  # The database has checked this by its own clock.
            client_id=grant.client_id,
            code_challenge=grant.code_challenge,
            redirect_uri=grant.redirect_uri,
            redirect_uri_provided_explicitly=grant.redirect_uri_given
            or "redirect_uri" in await self._request.form(),
            resource=grant.resource,
        )

    async def load_refresh_token(self, client: Client, refresh_token: str) -> RefreshToken | None:
        if not (grant := await self._find("refresh", refresh_token)):
            return None
        ignored = str((await self._request.form()).get("scope", "")).split()
        return RefreshToken(
            token=refresh_token, client_id=grant.client_id, scopes=ignored, resource=grant.resource
        )

    async def load_access_token(self, token: str) -> AccessToken | None:
        """Only revocation asks for this, so a token that has expired is found too."""
        if not (grant := await self._find("access", token)):
            return None
        return AccessToken(token=token, client_id=grant.client_id, scopes=[])

    async def exchange_authorization_code(
        self, client: Client, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return await self._exchange(authorization_code.code, authorization_code.resource or "")

    async def exchange_refresh_token(
        self, client: Client, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await self._exchange(refresh_token.token, refresh_token.resource or "")

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        if label := Label.of(token.token):
            end = partial(self._grants.end, label.namespace, label.id)
            await self._queue.run(self._request, end)

    async def _find(self, kind: Kind, secret: str) -> Any:
        return await self._queue.run(self._request, partial(self._grants.find, kind, secret))

    async def _exchange(self, secret: str, granted: str) -> OAuthToken:
        if not self._address.is_audience(granted):
            raise TokenError("invalid_grant", "The grant is for another address. Sign in again.")
        for resource in (await self._request.form()).getlist("resource"):
            if resource and not _names(str(resource), Address.of(granted)):
                raise TokenError("invalid_target", f"The grant is for {granted}.")
        pair = await self._queue.run(self._request, partial(self._grants.renew, secret))
        if pair is None:
            raise TokenError("invalid_grant", "This code or refresh token has already been used.")
        return OAuthToken(
            access_token=pair.access,
            refresh_token=pair.refresh,
            expires_in=int(ACCESS_LIFE.total_seconds()),
        )


def _names(resource: str, address: Address) -> bool:
    """Whether a resource indicator is the server's MCP URL or its origin, however it is spelt."""
    try:
        given, *own = (
            str(AnyHttpUrl(url)).removesuffix("/")
            for url in (resource, address.origin, address.mcp_url)
        )
    except ValueError:
        return False
    return given in own
