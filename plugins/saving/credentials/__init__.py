"""Masks secrets before they are stored, embedded or logged, and finds those already stored.

The masker is imported on first use, because compiling its rules would slow every command's start.
"""

from __future__ import annotations

import click

from hipocampo import (
    Check,
    Draft,
    Enricher,
    InvalidInput,
    Job,
    Memories,
    Migrations,
    Offer,
    Search,
    hookimpl,
)
from hipocampo.plugins.saving.credentials.check import SecretsCheck
from hipocampo.plugins.saving.credentials.command import secrets_command
from hipocampo.plugins.saving.credentials.scan import ScanJob, finish


class Credentials:
    def enrich(self, draft: Draft, notices: list[str]) -> Draft:
        from hipocampo.plugins.saving.credentials.places import DRAFT_FIELDS, Masker

        masker = Masker()
        if not (changes := masker.changes(draft, DRAFT_FIELDS)):
            return draft
        notices.append(f"Secrets were masked before saving: {masker.kinds}.")
        return draft.replace(**changes)


@hookimpl
def hipocampo_enrichers() -> list[Offer[Enricher]]:
    return [Offer("credentials", lambda kernel, options: Credentials())]


@hookimpl(tryfirst=True)
def hipocampo_before_search(search: Search) -> None:
    from hipocampo.plugins.saving.credentials.places import FILTER_FIELDS, Masker

    masker, request = Masker(), search.request
    # Masked, it would match every memory that held any secret of that kind.
    if masker.changes(request, ["metadata"]):
        raise InvalidInput(
            f"metadata: the filter holds a secret ({masker.kinds}). Secrets are masked before "
            "saving, so nothing can match it. Filter by another field."
        )
    changes = masker.changes(request, ("query", *FILTER_FIELDS))
    search.request = request.model_copy(update=changes)
    # Another plugin may have rewritten the query already.
    rewritten = search.query != request.query
    search.query = masker.masked(search.query) if rewritten else search.request.query
    if masker.secrets:
        search.notices.append(f"Secrets in the query were masked: {masker.kinds}.")


@hookimpl
def hipocampo_jobs() -> list[Offer[Job]]:
    return [Offer("secrets", lambda kernel, options: ScanJob(kernel))]


@hookimpl
def hipocampo_reindex(memories: Memories, rebuild: bool) -> None:
    finish(memories, anew=rebuild)


@hookimpl
def hipocampo_checks() -> list[Offer[Check]]:
    return [Offer("secrets", lambda kernel, options: SecretsCheck())]


@hookimpl
def hipocampo_commands() -> list[Offer[click.Command]]:
    return [Offer("secrets", secrets_command)]


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)
