"""When a file becomes personal, so do the memories that earlier imports made of it."""

from __future__ import annotations

from collections.abc import Sequence

from hipocampo import Draft, Writer
from hipocampo.plugins.importing.ledger import ledger
from hipocampo.plugins.importing.matching import Matcher, Plan
from hipocampo.services.synced import PERSONAL, is_personal


def mark_earlier(writer: Writer, matcher: Matcher, plans: Sequence[Plan]) -> None:
    """An import does not rewrite a memory that its user changed, so that one needs the mark too."""
    ids, files = list[str](), set[tuple[str, str]]()
    for plan in plans:
        entry = plan.entry
        if entry.versions or not is_personal(entry.draft.metadata) or matcher.knows(entry):
            continue
        earlier = [each for each in (matcher.earlier(entry), plan.memory) if each]
        ids += [each.id for each in earlier]
        if entry.origin:  # Each edit of the file may have left a memory behind.
            files.update(filter(None, map(_file_of, [entry.draft, *earlier])))
    if not (ids or files):
        return
    found = writer.catalogue.where("id = ANY(%(ids)s)", ids=ids)
    if names := [name for _, name in files]:
        namesakes = writer.catalogue.where("metadata ->> 'file' = ANY(%(names)s)", names=names)
        others = [each for each in namesakes if _file_of(each) in files and each.id not in ids]
        # The import itself updates or retires the untouched ones, perhaps in a later batch.
        rows = ledger(writer.sql, "id", [each.id for each in others])
        untouched = {(row.id, row.version) for row in rows}
        found += [each for each in others if (each.id, each.version) not in untouched]
    writer.revise_all(
        [
            (each, each.replace(metadata=each.metadata | {PERSONAL: True}))
            for each in found
            if not is_personal(each.metadata)
        ]
    )


def _file_of(draft: Draft) -> tuple[str, str] | None:
    resource, file = draft.metadata.get("resource_id"), draft.metadata.get("file")
    return (str(resource), str(file)) if resource and file else None
