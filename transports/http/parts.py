"""What a plugin needs to add a route or a kind of credential. It imports nothing heavy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol
from urllib.parse import urlsplit

from hipocampo import Memories
from hipocampo.transports.http.options import is_loopback

if TYPE_CHECKING:
    from starlette.requests import HTTPConnection

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
"""If a plugin has a route at this path, every 401 points clients to it."""


@dataclass(frozen=True)
class Address:
    """Where a request's sender reaches this server."""

    origin: str
    path: str
    """The path at which MCP is served."""

    @classmethod
    def of(cls, mcp_url: str) -> Address:
        parts = urlsplit(mcp_url)
        return cls(f"{parts.scheme}://{parts.netloc}", parts.path)

    @property
    def mcp_url(self) -> str:
        return self.origin + self.path

    def is_audience(self, mcp_url: str) -> bool:
        """Whether a token for that URL holds here. A store's servers on loopback count as one."""
        origins = {self.origin, self.of(mcp_url).origin}
        names = (urlsplit(each).hostname or "" for each in origins)
        return len(origins) == 1 or all(map(is_loopback, names))


@dataclass(frozen=True)
class Caller:
    """Who sent a request."""

    id: str
    """Identifies the credential in logs and rate limits, so it must not be a secret."""
    namespace: str | None
    """The namespace that the caller may use, or None if it may use none."""
    _: KW_ONLY
    read_only: bool = False
    operator: bool = False
    anonymous: bool = False
    """True for a caller that --no-auth lets in without a token."""
    audience: str | None = field(default=None, compare=False)
    """The URL of an MCP server. If it is set, the token opens MCP there, and no other route."""


class Authenticator(Protocol):
    def identify(self, token: str) -> Caller | None:
        """Return the token's holder, or None if it is unknown. `Unavailable` becomes HTTP 503."""


@dataclass(frozen=True)
class Route:
    """A Starlette route behind the server's checks of Host, Origin, size, rate and credentials.

    `endpoint` takes a request and returns a response; a plain function runs on a worker thread.
    It may also be an ASGI application. A `HipocampoError` becomes a JSON error.
    """

    path: str
    endpoint: Callable[..., Any]
    _: KW_ONLY
    methods: Sequence[str] = ("GET",)
    access: Literal["namespace", "operator", "public"] = "namespace"


def address_of(request: HTTPConnection) -> Address:
    """The server's own address, from `public_url` or else from a Host that has been checked."""
    address: Address = request.state.address
    return address


def caller_of(request: HTTPConnection) -> Caller:
    """Who sent a request to a route that is not public."""
    caller: Caller = request.state.caller
    return caller


def memories_of(request: HTTPConnection) -> Memories:
    """The caller's memories, with the caller's rights, in a route whose access is "namespace"."""
    memories: Memories = request.state.memories
    return memories
