"""The `token` commands."""

from __future__ import annotations

from dataclasses import asdict
from datetime import tzinfo
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from hipocampo import Kernel, Options, Reply, fields, json_option, print_reply, times
from hipocampo.transports.tokens.store import OPERATOR, TokenRecord, Tokens

if TYPE_CHECKING:
    from hipocampo.transports.tokens.oauth.grants import GrantRecord


def create_command(kernel: Kernel, options: Options) -> click.Command:
    @click.command()
    @click.argument("namespace", required=False)
    @click.option("--read-only", is_flag=True, help="Allow searching and reading, but no writing.")
    @click.option("--name", default="", help="A label that says who holds the token.")
    @click.option("--operator", is_flag=True, help="Allow /metrics only, and no memories.")
    @json_option
    def create(
        namespace: str | None, read_only: bool, name: str, operator: bool, as_json: bool
    ) -> None:
        """Print a new bearer token for one namespace. It is shown only this once."""
        if operator == (namespace is not None):
            raise click.UsageError("Give either a NAMESPACE, such as `default`, or --operator.")
        if len(name) > fields.MAX_LABEL:
            raise click.UsageError(f"--name may have {fields.MAX_LABEL} characters at most.")
        opens = OPERATOR if namespace is None else fields.check_namespace(namespace)
        token = Tokens(kernel).create(opens, read_only=read_only, name=" ".join(name.split()))
        print_reply(Reply(token, {"token": token}), as_json)

    return create


def list_command(kernel: Kernel, options: Options) -> click.Command:
    @click.command("list")
    @click.argument("namespace", required=False)
    @json_option
    def list_tokens(namespace: str | None, as_json: bool) -> None:
        """List the tokens, of one namespace or of all, without their secrets."""
        records = [each for each in Tokens(kernel).all() if namespace in (None, each.namespace)]
        text = "\n".join(_line(each, kernel.zone) for each in records) or "There are no tokens."
        print_reply(Reply(text, {"tokens": [asdict(each) for each in records]}), as_json)

    return list_tokens


def grants_command(kernel: Kernel, options: Options) -> click.Command:
    @click.command()
    @click.argument("namespace", required=False)
    @json_option
    def grants(namespace: str | None, as_json: bool) -> None:
        """List the clients that have signed in with OAuth, in one namespace or in all."""
        from hipocampo.transports.tokens.oauth.grants import Grants

        records = [each for each in Grants(kernel).all() if namespace in (None, each.namespace)]
        lines = [_grant_line(each, kernel.zone) for each in records] or ["There are no grants."]
        print_reply(Reply("\n".join(lines), {"grants": list(map(asdict, records))}), as_json)

    return grants


def revoke_command(kernel: Kernel, options: Options) -> click.Command:
    @click.command()
    @click.argument("id")
    @json_option
    def revoke(id: str, as_json: bool) -> None:
        """Revoke a token with its grants, or one grant, at once and on every server.

        Give an id from `token list` or `token grants`, or the token itself.
        """
        from hipocampo.transports.tokens.oauth.grants import Grants

        if grant := Grants(kernel).revoke(id):
            text = f"Revoked the grant {_grant_line(grant, kernel.zone)}"
            print_reply(Reply(text, {"revoked": grant.id}), as_json)
            return
        record = Tokens(kernel).revoke(id)
        print_reply(Reply(f"Revoked {_line(record, kernel.zone)}", {"revoked": record.id}), as_json)

    return revoke


def _rights(record: TokenRecord | GrantRecord) -> str:
    return f"{record.namespace} ({'read-only' if record.read_only else 'read and write'})"


def _grant_line(grant: GrantRecord, zone: tzinfo) -> str:
    made, renewed = (times.day_of(each, zone) for each in (grant.created_at, grant.renewed_at))
    return (
        f"{grant.id}  {made}  {_rights(grant)}  token {grant.token}  renewed {renewed}  "
        f"{urlsplit(grant.redirect_uri).netloc}  {grant.client_name}"
    ).rstrip()


def _line(record: TokenRecord, zone: tzinfo) -> str:
    opens = "(operator)" if record.namespace == OPERATOR else _rights(record)
    return f"{record.id}  {times.day_of(record.created_at, zone)}  {opens}  {record.name}".rstrip()
