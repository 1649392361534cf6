"""The OAuth endpoints. The MCP library's handlers check each request, and we ask for consent."""

from __future__ import annotations

import json
from functools import partial
from http import HTTPStatus
from urllib.parse import parse_qs, urlsplit

from mcp.server.auth import routes as library
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.json_response import PydanticJSONResponse
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import ProtectedResourceMetadata
from pydantic import AnyHttpUrl
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from hipocampo import Kernel
from hipocampo.transports.http import RESOURCE_METADATA, Route, address_of, is_loopback
from hipocampo.transports.tokens.oauth.clients import HashedSecrets, client_with
from hipocampo.transports.tokens.oauth.grants import Consent, Grants, TooManyConsents
from hipocampo.transports.tokens.oauth.pages import consent_page, error_page
from hipocampo.transports.tokens.oauth.provider import Provider, Queue
from hipocampo.transports.tokens.store import Tokens

_REGISTRATION = ClientRegistrationOptions(enabled=True)
# Metadata repeats the request's Host, so no cache may hand it to another caller.
_NO_STORE = {"Cache-Control": "no-store"}


class OAuth:
    def __init__(self, kernel: Kernel) -> None:
        self._tokens, self._grants, self._queue = Tokens(kernel), Grants(kernel), Queue(kernel)
        public = partial(Route, access="public")
        self.routes = [
            public(RESOURCE_METADATA, _resource_metadata),
            public(RESOURCE_METADATA + "/{path:path}", _resource_metadata),
            public("/.well-known/oauth-authorization-server", _server_metadata),
            public(library.AUTHORIZATION_PATH, self._authorize, methods=["GET", "POST"]),
            public(library.REGISTRATION_PATH, self._register, methods=["POST"]),
            public(library.TOKEN_PATH, self._token, methods=["POST"]),
            public(library.REVOCATION_PATH, self._revoke, methods=["POST"]),
        ]

    def _provider(self, request: Request) -> Provider:
        return Provider(self._grants, self._queue, request)

    async def _register(self, request: Request) -> Response:
        response = await RegistrationHandler(self._provider(request), _REGISTRATION).handle(request)
        response.headers.update(_NO_STORE)
        return response

    async def _token(self, request: Request) -> Response:
        provider = self._provider(request)
        response: Response = await TokenHandler(provider, HashedSecrets(provider)).handle(request)
        return response

    async def _revoke(self, request: Request) -> Response:
        provider = self._provider(request)
        return await RevocationHandler(provider, HashedSecrets(provider)).handle(request)

    async def _authorize(self, request: Request) -> Response:
        """The form posts to its own URL, so the request is checked again and nothing is stored."""
        if not client_with(request.query_params.get("client_id", "")):
            return error_page("The client is not registered here. Remove it, and add it again.")
        provider, as_linked = self._provider(request), Request({**request.scope, "method": "GET"})
        verdict = await AuthorizationHandler(provider).handle(as_linked)
        if provider.asked is None:
            return _refusal(request, verdict)
        page = partial(consent_page, provider.asked, f"?{request.url.query}")
        if request.method != "POST":
            return page()
        if not _is_from_own_page(request):
            return error_page("This form was sent by another site.", status=HTTPStatus.FORBIDDEN)
        form, answer = await request.form(), {"error": "access_denied"}
        if form.get("decision") != "deny":
            token = str(form.get("token", "")).strip().removeprefix("Bearer ")
            try:
                code = await self._queue.run(request, partial(self._allow, token, provider.asked))
            except TooManyConsents as refusal:
                return page(f"{refusal} Try again later, or use another token.")
            if code is None:
                return page("That token is unknown or revoked, or it opens no memories.")
            answer = {"code": code}
        state = request.query_params.get("state")
        return _redirect(_way_back(request, provider.asked.redirect_uri, **answer, state=state))

    def _allow(self, token: str, consent: Consent) -> str | None:
        holder = self._tokens.identify(token)
        if holder is None or holder.namespace is None:
            return None
        return self._grants.create(token, holder.namespace, consent)


async def _resource_metadata(request: Request) -> Response:
    address = address_of(request)
    if f"/{request.path_params.get('path', '')}".removesuffix("/") not in ("", address.path):
        raise HTTPException(HTTPStatus.NOT_FOUND, f"MCP is served at {address.path}.")
    metadata = ProtectedResourceMetadata.model_validate(
        {
            "resource": address.mcp_url,
            "authorization_servers": [address.origin],
            "resource_name": "Hipocampo",
        }
    )
    return PydanticJSONResponse(metadata, headers=_NO_STORE)


async def _server_metadata(request: Request) -> Response:
    issuer = address_of(request).origin
    metadata = library.build_metadata(
        AnyHttpUrl(issuer), None, _REGISTRATION, RevocationOptions(enabled=True)
    )
    metadata.authorization_response_iss_parameter_supported = True
    # Clients compare issuers letter by letter, and the library would add a slash.
    document = metadata.model_dump(mode="json", exclude_none=True) | {"issuer": issuer}
    return JSONResponse(document, headers=_NO_STORE)


def _is_from_own_page(request: Request) -> bool:
    """Browsers say where a form came from. Without these headers, the sender is no browser."""
    own, headers = address_of(request).origin, request.headers
    return headers.get("origin", own) == own and (
        headers.get("sec-fetch-site", "same-origin") == "same-origin"
    )


def _refusal(request: Request, verdict: Response) -> Response:
    """Anyone can register any site, so a faulty link must not send the browser there unasked."""
    if not (location := verdict.headers.get("location")):
        return error_page(json.loads(bytes(verdict.body))["error_description"])
    parts, way_back = urlsplit(location), _way_back(request, location)
    if is_loopback(parts.hostname or ""):
        return _redirect(way_back)
    return error_page(parse_qs(parts.query)["error_description"][-1], way_back)


def _way_back(request: Request, redirect_uri: str, **answer: str | None) -> str:
    return construct_redirect_uri(redirect_uri, **answer, iss=address_of(request).origin)


def _redirect(url: str) -> Response:
    """With 303, the browser does not send the form, and the token in it, on to the client."""
    return RedirectResponse(url, HTTPStatus.SEE_OTHER, _NO_STORE)
