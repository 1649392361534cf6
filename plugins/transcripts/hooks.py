"""The hook that this plugin adds."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

from collections.abc import Sequence

from hipocampo import Offer, hookspec
from hipocampo.services.transcripts import TranscriptFormat


@hookspec
def hipocampo_transcripts() -> Sequence[Offer[TranscriptFormat]]:
    """Readers of conversations, for `hipocampo import` and for capture that catches up."""
