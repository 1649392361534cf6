"""Bearer tokens for the HTTP transports, each bound to a namespace, and OAuth on top of them."""

from __future__ import annotations

import json
import logging
import sys

import click

from hipocampo import (
    HipocampoError,
    Kernel,
    Migrations,
    Offer,
    Options,
    Sql,
    echo,
    hookimpl,
    hookspec,
)
from hipocampo.transports.http import Authenticator, Route
from hipocampo.transports.tokens.commands import (
    create_command,
    grants_command,
    list_command,
    revoke_command,
)
from hipocampo.transports.tokens.store import OPERATOR, Tokens, revoke_again

__all__ = ["Tokens"]

log = logging.getLogger(__name__)


class Hooks:
    @hookspec
    def hipocampo_after_revoke(self, kernel: Kernel) -> None:
        """A token or a grant was revoked, and its tombstone is committed."""


@hookimpl
def hipocampo_hookspecs() -> object:
    return Hooks


@hookimpl
def hipocampo_tombstones_restored(sql: Sql) -> None:
    from hipocampo.transports.tokens.oauth.grants import end_again

    revoke_again(sql)
    end_again(sql)


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)


@hookimpl
def hipocampo_commands() -> list[Offer[click.Command]]:
    return [
        Offer("token create", create_command),
        Offer("token list", list_command),
        Offer("token grants", grants_command),
        Offer("token revoke", revoke_command),
    ]


def _grants(kernel: Kernel, options: Options) -> Authenticator:
    from hipocampo.transports.tokens.oauth.grants import Grants

    return Grants(kernel)


def _oauth(kernel: Kernel, options: Options) -> list[Route]:
    from hipocampo.transports.tokens.oauth.routes import OAuth

    return OAuth(kernel).routes


@hookimpl(optionalhook=True)
def hipocampo_authenticators() -> list[Offer[Authenticator]]:
    # Grants come first, because they tell without a query that a token is not theirs.
    return [Offer("grants", _grants), Offer("tokens", lambda kernel, options: Tokens(kernel))]


@hookimpl(optionalhook=True)
def hipocampo_routes() -> list[Offer[list[Route]]]:
    return [Offer("oauth", _oauth)]


@hookimpl(optionalhook=True)
def hipocampo_after_listen(kernel: Kernel, transport: str, url: str) -> None:
    """Create and print a first token, but only on a terminal, since other output may be logged."""
    tokens, namespace = Tokens(kernel), kernel.settings.namespace
    try:
        if any(record.namespace != OPERATOR for record in tokens.all()):
            return
        if not sys.stdout.isatty():
            log.warning("There is no token yet. Make one: hipocampo token create %s", namespace)
            return
        token = tokens.create(namespace, name="first start")
    except HipocampoError as error:
        if not kernel.jobs.stopping.is_set():
            log.warning("Cannot look for tokens. %s", error)
        return
    server = {"type": transport, "url": url, "headers": {"Authorization": f"Bearer {token}"}}
    echo(f"\nA first token for the namespace {namespace!r}, shown only now. For your client:\n")
    echo(json.dumps({"mcpServers": {"hipocampo": server}}, indent=2))
