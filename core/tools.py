"""A tool is one typed function, from which its MCP tool, subcommand and web call are derived."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_type_hints

from pydantic import BaseModel, create_model
from pydantic_core import to_json

from hipocampo.core.assembly.offers import Offer
from hipocampo.core.errors import InvalidInput
from hipocampo.core.memory.fields import storable
from hipocampo.core.memory.model import Receipt, parse, public_id

if TYPE_CHECKING:
    from hipocampo.core.memory.memories import Memories


@dataclass
class Reply:
    """A tool's answer, as compact text and as data."""

    text: str
    data: dict[str, Any] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    ok: bool = True
    wants_json: bool = False
    """Set when the caller passed `format="json"`."""

    @classmethod
    def of_write(cls, receipt: Receipt, outcome: str) -> Reply:
        """The reply to a change: it starts with the id, and names the operation to undo."""
        memory, operation = receipt.memory, receipt.operation
        outcome = "already saved; counted as its latest mention" if receipt.repeated else outcome
        text = f"id={memory.id} {outcome}" + (f" (operation={operation})" if operation else "")
        data: dict[str, Any] = {
            "id": public_id(memory.id),
            "operation": operation,
            "table": memory.target,
            "memory_type": memory.memory_type,
            "categories": memory.categories,
            "repeated": receipt.repeated,
        }
        if receipt.inherited:
            data["inherited"] = {name: getattr(memory, name) for name in receipt.inherited}
        return cls(text, data, receipt.notices)

    def render(self, as_json: bool = False) -> str:
        if as_json or self.wants_json:
            return to_json({**self.data, "notices": self.notices}).decode()
        return "\n".join([self.text, *self.notices])


@dataclass(frozen=True)
class Tool:
    """A tool's function and traits. The `tool` decorator creates these."""

    name: str
    function: Callable[..., Reply]
    command: str | None = None
    """The name of its subcommand, if it has one."""
    for_agents: bool = True
    """False keeps it out of MCP: it is for the command line and the page."""
    read_only: bool = False
    destructive: bool = False
    """True if it changes or hides what is stored, even if that can be undone."""
    idempotent: bool = False
    always_loaded: bool = False
    """Asks clients that load tools on demand to keep this one in the agent's context."""
    terse: str = ""
    """A few words that agents read in place of the docstring and the arguments' descriptions."""
    served: bool = False
    """Lets a running server answer its subcommand, which is much quicker.

    The tool must be read-only, and depend on neither the working directory nor other variables
    than the settings. It runs again in the caller's process if the server fails or is slow.
    """
    unlisted: Sequence[str] = ()
    """Parameters that are accepted but left out of the schema, to save agents' tokens."""
    positional: Sequence[str] = ()
    """Optional parameters that the subcommand takes by position, after the required ones."""
    literal: Sequence[str] = ()
    """Optional parameters that are read like required ones, such as a query.

    A value such as "null" is no placeholder, `-` on the command line reads standard input, and a
    call that has an unknown argument in place of one fails.
    """
    from_agent: Callable[[Memories, dict[str, Any], list[str]], dict[str, Any]] | None = None
    """Amends the unchecked arguments of a call over MCP, once its placeholders are gone.

    It takes the memories, the arguments, and a list to which it may add notices.
    """

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    def is_literal(self, name: str) -> bool:
        return name in self.literal or self.arguments.model_fields[name].is_required()

    @cached_property
    def arguments(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default)
            for each in parameters
        }
        return create_model(self.name, **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The arguments as compact JSON Schema."""
        schema = self.arguments.model_json_schema()
        del schema["title"]
        schema["properties"] = {
            name: _compact(each)
            for name, each in schema["properties"].items()
            if name not in self.unlisted
        }
        return schema

    def call(self, memories: Memories, given: Mapping[str, Any]) -> Reply:
        known = self.arguments.model_fields
        unknown = ", ".join([repr(storable(name[:40])) for name in given if name not in known][:10])
        if unknown:
            unknown = f"Unknown argument {unknown}; {self.name} takes: "
            unknown += f"{', '.join(self.schema['properties']) or 'none'}."
        if unknown and self.destructive:
            raise InvalidInput(f"{unknown} Nothing was changed.")
        if unknown and any(name not in given for name in self.literal):
            raise InvalidInput(unknown)
        sent = {name: value for name, value in given.items() if name in known and value is not None}
        try:
            arguments = vars(parse(self.arguments, sent, memories.zone))
        except InvalidInput as error:
            raise InvalidInput(f"{error} {unknown}".strip()) from None
        reply = self.function(memories, **arguments)
        reply.wants_json = arguments.get("format") == "json"
        if unknown:
            reply.notices.append(f"{unknown} It was ignored.")
        return reply


@dataclass(frozen=True, kw_only=True)
class ToolOffer(Offer[Tool]):
    function: Callable[..., Reply]
    """The undecorated function, which another tool may call."""


def tool(**traits: Any) -> Callable[[Callable[..., Reply]], ToolOffer]:
    """Turn `def name(memories, ...) -> Reply` into an offer for `hipocampo_tools`.

    The docstring is what agents read, the annotations check the arguments, and `traits` are
    the fields of `Tool`.
    """

    def decorate(function: Callable[..., Reply]) -> ToolOffer:
        made = Tool(function.__name__, function, **traits)
        return ToolOffer(made.name, lambda kernel, options: made, function=function)

    return decorate


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop titles and nulls: they cost tokens, and some clients reject a union with null."""
    choices = [each for each in schema.pop("anyOf", []) if each != {"type": "null"}]
    schema |= choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}
    return {key: value for key, value in schema.items() if key != "title" and value is not None}
