"""Pairs prompts with final answers, in the same way for every client."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from hipocampo.plugins.transcripts.values import blocks, joined
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import Detail, LeftOut, Position

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool", "tool-call")
_MAX_PROMPTS = 100
_MAX_PARTS = 100


class Turn:
    """What has been said since the user's last prompt."""

    def __init__(self) -> None:
        self.prompts: list[Exchange] = []
        """The prompt, and any that were sent while the agent worked on it."""
        self._answer: list[str] = []
        self._message = self._folder = ""
        self._at: datetime | None = None

    @property
    def answered(self) -> bool:
        return bool(self._answer)

    def begin(self, prompt: Exchange) -> list[Exchange]:
        """Start the next turn, and return the exchanges of the last."""
        finished = self.end()
        self.prompts = [prompt]
        return finished

    def join(self, prompt: Exchange) -> list[Exchange]:
        """Add a prompt that was sent while the agent worked. The final answer serves it too."""
        if self.answered or len(self.prompts) >= _MAX_PROMPTS:
            return self.begin(prompt)
        self.prompts.append(prompt)
        return []

    def say(
        self, text: str, message: str = "", at: datetime | None = None, folder: str = ""
    ) -> None:
        """Note the agent's text. It replaces earlier text, unless both belong to one `message`."""
        if text.strip():
            if not message or message != self._message:
                self._answer = []
            if text not in self._answer and len(self._answer) < _MAX_PARTS:
                self._answer.append(text)
            self._message, self._at, self._folder = message, at, folder

    def respond(
        self, content: object, message: str = "", at: datetime | None = None, folder: str = ""
    ) -> None:
        """Note the agent's blocks of text and tool calls."""
        parts = blocks(content)
        calls = [number for number, part in enumerate(parts) if part.get("type") in _CALLS]
        if calls:
            self.work()
        self.say(joined(parts[calls[-1] + 1 :] if calls else parts), message, at, folder)

    def interrupted_by(self, detail: LeftOut | Position) -> list[Detail]:
        """Pass a detail on. A damaged line may have held a prompt, so it ends an answered turn."""
        is_over = isinstance(detail, LeftOut) and self.answered
        return [*self.end(), detail] if is_over else [detail]

    def work(self) -> None:
        """Note a tool call, which shows that the text before it was not the final answer."""
        self._answer = []

    def end(self) -> list[Exchange]:
        answer, prompts = "\n\n".join(self._answer).strip(), self.prompts
        self.prompts, self._answer = [], []
        at, folder = (self._at, self._folder) if answer else (None, "")
        return [
            replace(each, answer=answer, answered_at=at, answer_folder=folder)
            for each in prompts
            if each.prompt.strip()
        ]
