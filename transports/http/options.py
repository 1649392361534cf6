"""The options of `[transports.http]` and `[transports.sse]`, and helpers for host names."""

from __future__ import annotations

import re
from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, Field
from pydantic_settings import NoDecode

from hipocampo import Options, fields
from hipocampo.transports.shared.wire import MAX_MESSAGE

_HOST = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f]*:[0-9a-f:.]+\])(?::([0-9]{1,5}))?")


def split_host(authority: str) -> tuple[str, str | None] | None:
    """The name and port of `name[:port]`, or None if it is anything else."""
    found = _HOST.fullmatch(authority.lower())
    return (found[1], found[2]) if found and int(found[2] or 0) <= 65535 else None


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def origin_of(scheme: str, name: str, port: str | None) -> str:
    """An origin as a browser spells it, which is without the scheme's usual port."""
    usual = 443 if scheme == "https" else 80
    number = int(port or usual)
    return f"{scheme}://{name}" if number == usual else f"{scheme}://{name}:{number}"


def _public_url(url: str) -> str:
    if not url:
        return url
    scheme, _, authority = url.lower().removesuffix("/").partition("://")
    host = split_host(authority)
    if not host or not (scheme == "https" or (scheme == "http" and is_loopback(host[0]))):
        raise ValueError("give an https address with no path, such as https://memory.example.org")
    return origin_of(scheme, *host)


def _hosts(entries: list[str]) -> list[str]:
    hosts = [entry.removesuffix(":*") for entry in entries]
    if not all(map(split_host, hosts)):
        raise ValueError("list names such as memory.example.org or [fd00::1], with no scheme or *")
    return hosts


def _origins(entries: list[str]) -> list[str]:
    if any("://" not in entry or "*" in entry for entry in entries):
        raise ValueError("list whole origins, such as https://app.example.org")
    return [entry.lower().removesuffix("/") for entry in entries]


class HttpOptions(Options):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8001, ge=0, le=65535)
    no_auth: bool = False
    allowed_hosts: Annotated[fields.Labels, AfterValidator(_hosts), NoDecode] = []  # noqa: RUF012
    allowed_origins: Annotated[fields.Labels, AfterValidator(_origins), NoDecode] = []  # noqa: RUF012
    public_url: Annotated[str, AfterValidator(_public_url)] = ""
    max_request_bytes: int = Field(MAX_MESSAGE, ge=1024)
    requests_per_minute: int = Field(60_000, ge=1)
    stop_seconds: int = Field(10, ge=1)

    @property
    def listed_hosts(self) -> list[tuple[str, str | None]]:
        """The names and ports in `allowed_hosts` and `public_url`."""
        entries = [*self.allowed_hosts, self.public_url.partition("://")[2]]
        return list(filter(None, map(split_host, entries)))
