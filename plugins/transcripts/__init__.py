"""Readers for the transcripts of clients, and for the exports of chat services."""

from __future__ import annotations

from functools import partial
from importlib import import_module

from hipocampo import Kernel, Offer, Options, hookimpl
from hipocampo.plugins.transcripts import hooks
from hipocampo.services.transcripts import TranscriptFormat

_FORMATS = {
    "claude-code": "claude_code.ClaudeCode",
    "codex": "codex.Codex",
    "gemini-cli": "gemini_cli.GeminiCli",
    "cursor": "cursor.Cursor",
    "opencode": "opencode.OpenCode",
    "chatgpt": "chatgpt.ChatGpt",
    "claude-ai": "claude_ai.ClaudeAi",
}


def _format(where: str, kernel: Kernel, options: Options) -> TranscriptFormat:
    module, name = where.split(".")
    made: TranscriptFormat = getattr(import_module(f"{__name__}.formats.{module}"), name)()
    return made


@hookimpl
def hipocampo_hookspecs() -> object:
    return hooks


@hookimpl
def hipocampo_transcripts() -> list[Offer[TranscriptFormat]]:
    return [Offer(name, partial(_format, where)) for name, where in _FORMATS.items()]
