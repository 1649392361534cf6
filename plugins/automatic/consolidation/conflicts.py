"""The prompt that lists pairs of memories of which one may replace the other."""

from __future__ import annotations

from collections.abc import Mapping

from hipocampo import InvalidInput, Memories, labels
from hipocampo.plugins.automatic.consolidation import quoting
from hipocampo.services.later import CHANGES

MOST_PAIRS = 10
_LONGEST_TEXT = 800

_STEPS = """\
Settle each pair with one call of update_hipocampo:
- The later one replaces the earlier: {"id": LATER, "supersedes": [EARLIER]}
- The earlier one still holds, and the later is wrong: {"id": EARLIER, "supersedes": [LATER]}
- Both are true, as of different things or occasions: {"id": LATER, "distinct_from": [EARLIER]}

Being later is no proof. Where the texts do not decide it, show me both with their dates, ask me, \
and wait for my answer. Also ask before you retire a pinned memory, or one that says more than \
the other replaces. Skip a pair if you have already retired one of its memories. Change no text.

Then tell me what you decided, with each call's operation number, so that I can undo it."""


def render(memories: Memories, given: Mapping[str, str]) -> str:
    memories.check_writable()
    finder = memories.kernel.registry.service(CHANGES)
    if finder is None:
        raise InvalidInput("No enabled plugin finds contested memories.")
    project = quoting.chosen_project(memories, given)
    contests = finder.contested(memories, MOST_PAIRS, project)
    if not contests:
        unknown = labels.unknown(memories.sql, "project", [project] if project else [])
        return quoting.framed("Tell me that Hipocampo found no contested memories.", *unknown)
    pairs = (quoting.quoted(memories, [e.earlier, e.later], _LONGEST_TEXT) for e in contests)
    return quoting.framed(
        "In each of these pairs of my memories, one may make the other out of date.",
        quoting.EVIDENCE,
        "\n".join(quoting.line({"earlier": earlier, "later": later}) for earlier, later in pairs),
        f"The quotations end here. {_STEPS}",
    )
