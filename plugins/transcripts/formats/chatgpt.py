"""ChatGPT's export, in which each conversation is a tree of messages."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hipocampo.plugins.transcripts.exports import Export, Opener
from hipocampo.plugins.transcripts.streaming import Object
from hipocampo.plugins.transcripts.turns import Turn
from hipocampo.plugins.transcripts.values import blocks, mapping, moment, text
from hipocampo.services.conversations import Exchange
from hipocampo.services.transcripts import Detail, LeftOut

_SPOKEN = (None, "text", "multimodal_text")
# The page draws a citation in place of what stands between these private-use characters.
_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")
_EDITED = "The prompt was edited afterwards, or is on a branch that was left."


class ChatGpt(Export):
    fields = ("mapping",)

    def fits(self, record: Object) -> bool:
        nodes = mapping(record.get("mapping")).values()
        return any("message" in mapping(node) for node in nodes) or (
            {"mapping", "current_node"} <= record.keys()
        )

    def convert(self, record: Object, place: str, files: dict[str, Opener]) -> Iterator[Detail]:
        if not isinstance(record.get("mapping"), dict):
            yield LeftOut("It is not a conversation.", place, damaged=True)
            return
        nodes = {name: mapping(node) for name, node in record["mapping"].items()}
        branch = _branch(nodes, text(record.get("current_node")))
        session = text(record.get("conversation_id") or record.get("id")) or next(iter(nodes), "")
        turn, title = Turn(), text(record.get("title"))
        for name in branch:
            message = mapping(nodes[name].get("message"))
            role, said = _role(message), _said(message)
            if role == "user":
                at = moment(message.get("create_time")) or moment(record.get("create_time"))
                prompt = Exchange("chatgpt", session, said, at=at, message=name, title=title)
                yield from turn.begin(prompt)
            elif role == "assistant" and message.get("channel") in (None, "final"):
                turn.say(said, at=moment(message.get("create_time")))
        yield from turn.end()
        left = [mapping(nodes[name].get("message")) for name in nodes.keys() - branch]
        if count := sum(_role(message) == "user" for message in left):
            yield LeftOut(_EDITED, place, count)


def _branch(nodes: dict[str, Object], last: str) -> list[str]:
    """The path from the root to the message that the user saw last, or else to the latest."""
    if last not in nodes:
        parents = {text(node.get("parent")) for node in nodes.values()}
        leaves = [name for name in reversed(nodes) if name not in parents]
        last = max(leaves, key=lambda name: _seconds(nodes[name]), default="")
    path: dict[str, None] = {}
    while last in nodes and last not in path:
        path[last] = None
        last = text(nodes[last].get("parent"))
    return list(reversed(path))


def _seconds(node: Object) -> float:
    time = moment(mapping(node.get("message")).get("create_time"))
    return time.timestamp() if time else 0


def _role(message: Object) -> str:
    """Who speaks, or nothing for a hidden message, a thought or a call to a tool."""
    is_spoken = (
        mapping(message.get("content")).get("content_type") in _SPOKEN
        and message.get("recipient") in (None, "all")
        and not mapping(message.get("metadata")).get("is_visually_hidden_from_conversation")
    )
    return text(mapping(message.get("author")).get("role")) if is_spoken else ""


def _said(message: Object) -> str:
    """The parts that are text, or the transcription of speech."""
    parts = (
        text(part.get("text")) for part in blocks(mapping(message.get("content")).get("parts"))
    )
    return _CITATION.sub("", "\n".join(filter(None, parts)))
