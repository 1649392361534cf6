"""The prompt that hands out unreviewed conversations.

Fetching it changes nothing. A batch counts as reviewed only once the agent says so.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate

from hipocampo import InvalidInput, Memories, labels
from hipocampo.plugins.automatic.consolidation import quoting
from hipocampo.services.conversations import CONVERSATIONS

MOST_EXCHANGES = 25
MOST_CHARACTERS = 24_000
_LONGEST_TEXT = 1600

_STEPS = """\
1. Pick out what will still matter in a month: a fix with its cause, a decision with its reason, \
a lasting fact about the user. Most exchanges have none, and saving nothing is a good result. \
Leave out passing states, a permission that I gave for one task, and whatever the assistant only \
guessed or proposed. Where two exchanges disagree, the later one holds.
2. For each, call search_hipocampo. Skip it if a saved note already says it, or says something \
newer. A hit that is itself a conversation does not count.
3. Save each as one note that stands alone, with save_hipocampo, or with profile_hipocampo for a \
fact about the user. Always pass derived_from with the ids of its exchanges. With save_hipocampo, \
also pass their project, and their date as happened_at. Pass supersedes only for an older note \
that it makes false.
4. Never pin a note, and never supersede a pinned one. If something deserves to be a standing \
rule, tell me instead. An exchange with no project may be a private chat, and a note with no \
project is shown in every project, so ask me before you save anything personal from one."""


def render(memories: Memories, given: Mapping[str, str]) -> str:
    memories.check_writable()
    store = memories.kernel.registry.service(CONVERSATIONS)
    if store is None:
        raise InvalidInput("No enabled plugin keeps conversations.")
    project = quoting.chosen_project(memories, given)
    waiting = store.unreviewed(memories, project, MOST_EXCHANGES)
    if not waiting:
        unknown = labels.unknown(memories.sql, "project", [project] if project else [])
        return quoting.framed("Tell me that no conversation is waiting for review.", *unknown)
    quotations = quoting.quoted(memories, waiting, _LONGEST_TEXT)
    lines = [quoting.line(each) for each in quotations]
    size = max(1, sum(total <= MOST_CHARACTERS for total in accumulate(map(len, lines))))
    ids = [each["id"] for each in quotations[:size]]
    left = max(0, store.count_unreviewed(memories, project) - size)
    return quoting.framed(
        "Review these past exchanges of mine, and save what is worth keeping in Hipocampo.",
        quoting.EVIDENCE,
        "\n".join(lines[:size]),
        "The quotations end here. Do this:",
        f"{_STEPS}\n"
        "5. Last, even if you saved nothing, mark the batch as reviewed, or it will come again. "
        "The argument reviewed is valid, although the tool does not list it. Call "
        f"update_hipocampo with {quoting.line({'id': ids[0], 'reviewed': ids})}\n"
        f"6. Tell me briefly what you saved. Exchanges left to review after this batch: {left:,}.",
    )
