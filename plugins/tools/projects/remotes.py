"""Reduces the addresses of a git remote to one form, which holds no user, password or token."""

from __future__ import annotations

import re
from urllib.parse import unquote

_HELPER = re.compile(r"^[\w+.-]+::")
_SCHEME = re.compile(r"^[a-z][\w+.-]*://")
_QUERY = re.compile(r"\?[\w.-]+=.*")
_URL = re.compile(r"(\[[\w:]+\]|[\w.-]+)(?::\d*)?/(.+)")
_SCP = re.compile(r"(\[[\w:]+\]|[\w.-]+)[:/](.+)")
_LOCAL = re.compile(r"file://|[/.~\\]|[A-Za-z]:[/\\]")
# Some hosts serve one repository under several addresses.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^(?:www|ssh|altssh)\.(?=[^/]+\.)", ""),
        (r"^(github|gitlab)(?:\.com)?(?:[-_][\w-]+)?/", r"\1.com/"),  # An alias for a second key.
        (r"^(?:dev\.azure|vs-ssh\.visualstudio)\.com/v3/", "dev.azure.com/"),
        (r"^([\w-]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
        (r"/_git/", "/"),
        (r"^([^/]+)/scm/(?=[^/]+/)", r"\1/"),  # Bitbucket Server adds this over HTTPS.
    ]
]


def local_path(address: str) -> str:
    """The path in the address of a remote that is a folder, or else an empty string."""
    return address.removeprefix("file://") if _LOCAL.match(address) else ""


def normalise(address: str) -> str:
    """A remote as host/owner/name in lower case, or an empty string if it names no host."""
    address = _HELPER.sub("", address.strip().lower())
    if local_path(address) or len(address.split()) != 1:
        return ""
    rest, has_scheme = _SCHEME.subn("", _QUERY.sub("", address))
    # A password may hold any sign, so everything up to the last @ goes.
    rest = re.split("[?#]", rest.rpartition("@")[2])[0]
    if not (found := (_URL if has_scheme else _SCP).fullmatch(rest)):
        return ""
    parts = [part for part in unquote(found[2]).split("/") if part not in ("", "~", ".git")]
    remote = "/".join([found[1], *parts]).removesuffix(".git")
    for pattern, replacement in _REWRITES:
        remote = pattern.sub(replacement, remote)
    return remote if parts and remote.isprintable() else ""
