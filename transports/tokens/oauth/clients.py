"""Registration that stores nothing: a client's id is its registration, encoded.

Anyone may register, so a table would need a limit, and strangers could fill it. The id needs no
signature either. Whoever alters one gets another client, which they could have registered anyway.
"""

from __future__ import annotations

import hmac
import secrets
import unicodedata
from base64 import b64decode, urlsafe_b64encode
from contextlib import suppress
from urllib.parse import unquote

from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import InvalidRedirectUriError, OAuthClientInformationFull
from pydantic import AnyUrl, TypeAdapter
from starlette.requests import Request

from hipocampo.transports.http import is_loopback
from hipocampo.transports.tokens.store import digest

MAX_NAME = 100
MAX_REDIRECT_CHARACTERS = 2000

_MAX_ID = 8000
_GRANT_TYPES = ["authorization_code", "refresh_token"]
# The hash of its secret or nothing, a random word that makes it unique, its name, and its URIs.
_REGISTRATION = TypeAdapter(tuple[str, str, str, list[AnyUrl]])


class Client(OAuthClientInformationFull):
    secret_hash: str = ""

    def validate_scope(self, requested_scope: str | None) -> None:
        """Any scope is accepted and ignored, since the user's token decides the rights."""

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the user's machine gets whichever port is free, so that may differ."""
        if redirect_uri is None:
            return super().validate_redirect_uri(None)
        if _comparable(redirect_uri) not in map(_comparable, self.redirect_uris or []):
            raise InvalidRedirectUriError("The client did not register this redirect_uri.")
        return redirect_uri


def register(client: OAuthClientInformationFull) -> None:
    """Give a new client its id, and amend its details to what is really registered."""
    uris = [uri for uri in client.redirect_uris or [] if _is_safe(uri)]
    if not uris:
        raise RegistrationError(
            "invalid_redirect_uri",
            "A redirect URI must use https, or http on loopback, with no user name or fragment.",
        )
    if sum(len(str(uri)) for uri in uris) > MAX_REDIRECT_CHARACTERS:
        raise RegistrationError(
            "invalid_redirect_uri",
            f"The redirect URIs may have {MAX_REDIRECT_CHARACTERS:,} characters in all.",
        )
    name, secret_hash = _plain(client.client_name or ""), _hash(client.client_secret)
    encoded = _REGISTRATION.dump_json((secret_hash, secrets.token_urlsafe(6), name, uris))
    client.client_id = urlsafe_b64encode(encoded).decode().rstrip("=")
    client.client_name, client.redirect_uris, client.grant_types = name or None, uris, _GRANT_TYPES


def client_with(client_id: str) -> Client | None:
    """Decode an id. A stranger may have written it, so it gets the checks of a registration."""
    if len(client_id) > _MAX_ID:
        return None
    try:
        encoded = b64decode(client_id + "=" * (-len(client_id) % 4), "-_", validate=True)
        secret_hash, _, name, uris = _REGISTRATION.validate_json(encoded)
    except ValueError:
        return None
    return Client(
        client_id=client_id,
        client_name=_plain(name),
        redirect_uris=[uri for uri in uris if _is_safe(uri)],
        grant_types=_GRANT_TYPES,
        secret_hash=secret_hash,
    )


class HashedSecrets(ClientAuthenticator):
    """The library's own check needs each client's secret in clear, and we have only its hash."""

    async def authenticate_request(self, request: Request) -> Client:
        form = await request.form()
        client_id, secret = str(form.get("client_id", "")), str(form.get("client_secret", ""))
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                client_id, secret = map(unquote, b64decode(encoded).decode().split(":", 1))
        if not (client := client_with(client_id)):
            raise AuthenticationError("The client_id is unknown. Register the client.")
        expected = client.secret_hash.encode()
        if expected and not hmac.compare_digest(expected, _hash(secret).encode()):
            raise AuthenticationError("The client_secret is missing or wrong.")
        return client


def _hash(secret: str | None) -> str:
    return digest(secret).hex()[:32] if secret else ""


def _is_safe(uri: AnyUrl) -> bool:
    secure = uri.scheme == "https" or (uri.scheme == "http" and is_loopback(uri.host or ""))
    return secure and uri.fragment is None and not (uri.username or uri.password)


def _comparable(uri: AnyUrl) -> tuple[object, ...]:
    port = None if uri.scheme == "http" else uri.port  # Only loopback may be registered with http.
    parts = uri.scheme, uri.username, uri.password, uri.host, port
    return *parts, uri.path or "/", uri.query, uri.fragment


def _plain(name: str) -> str:
    """One short line, without the invisible characters that could reorder the text around it."""
    words = " ".join(name.split())
    return "".join(each for each in words if unicodedata.category(each)[0] != "C")[:MAX_NAME]
