"""Every tool's schema stays inside what Anthropic's, OpenAI's and Gemini's APIs all accept."""

import enum
import json
import re
from datetime import datetime
from typing import Annotated, Any, Literal

import pytest
from jsonschema import Draft202012Validator
from mcp_hosts import MODES, serving
from pydantic import BaseModel, Field

from hipocampo import Reply, hookimpl, tool

pytestmark = pytest.mark.anyio

KEYWORDS = {
    "string": {"enum"},
    "boolean": set(),
    "integer": {"minimum", "maximum"},
    "number": {"minimum", "maximum"},
    "array": {"items"},
    "object": {"properties", "required"},
}
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


class Colour(enum.StrEnum):
    RED = "red"
    BLUE = "blue"


class Branch(BaseModel, extra="forbid"):
    title: str
    default: Colour | None = None
    branches: list["Branch"] = []


@tool(read_only=True)
def awkward(
    memories,
    tree: Branch,
    colour: Annotated[Colour, Field(description="Of the tree")] = Colour.RED,
    count: Annotated[int, Field(gt=0, lt=10, multiple_of=3)] = 3,
    huge: Annotated[int, Field(ge=-(2**63), le=2**64)] = 2**60,
    share: Annotated[float, Field(gt=0, lt=1)] = 0.5,
    level: Literal[1, 2, 3] = 1,
    mixed: Literal["all", 0, None] = None,
    only: Literal["this"] = "this",
    blank: Literal["", "some"] = "",
    either: Annotated[int | list[str] | None, Field(description="One or many")] = None,
    pair: tuple[int, str] = (1, "a"),
    unique: frozenset[str] = frozenset(),
    loose: list | None = None,
    table: dict[str, int] | None = None,
    when: datetime | None = None,
    anything: Any = None,
):
    return Reply("Done.")


@tool(read_only=True)
def misnamed(memories, año: int):
    return Reply("Done.")


class ThirdParty:
    @hookimpl
    def hipocampo_tools(self):
        return [awkward, misnamed]


def check(schema):
    if "anyOf" in schema:
        assert schema.keys() == {"anyOf"}
        for choice in schema["anyOf"]:
            assert "type" in choice
            check(choice)
        return
    assert schema.keys() <= {"type", "description", "default"} | KEYWORDS[schema["type"]], schema
    assert all(each and isinstance(each, str) for each in schema.get("enum", []))
    assert all(abs(each) < 2**31 for each in schema.values() if isinstance(each, int | float))
    assert None not in schema.values()
    if schema["type"] == "array":
        check(schema["items"])
    if schema["type"] == "object":
        assert set(schema.get("required", [])) <= schema["properties"].keys()
        for name, each in schema["properties"].items():
            assert NAME.fullmatch(name)
            check(each)


async def listed(kernel, token):
    kernel.start_background = lambda: None
    with serving(kernel) as site:
        async with site.client(token) as client:
            return {each.name: each for each in (await client.list_tools()).tools}


async def test_every_tool_fits_the_shared_subset(make_kernel, token, caplog):
    tools = await listed(make_kernel(extra_plugins={"third": ThirdParty()}), token)
    assert {"awkward", "hipocampo_undo"} < tools.keys()
    for name, each in tools.items():
        assert NAME.fullmatch(name) and each.description
        assert each.input_schema["type"] == "object"
        Draft202012Validator.check_schema(each.input_schema)
        check(each.input_schema)
    assert "misnamed" not in tools and "rename 'año'" in caplog.text

    schema = tools["awkward"].input_schema
    shown = schema["properties"]
    assert shown["count"] == {"type": "integer", "default": 3, "minimum": 1, "maximum": 9}
    assert shown["colour"]["enum"] == ["red", "blue"]
    assert shown["level"]["description"] == "One of [1, 2, 3]"
    assert shown["either"]["anyOf"][0]["description"] == "One or many"
    tree = {"title": "a", "default": "red", "branches": [{"title": "b"}]}
    valid = {"tree": tree, "mixed": 0, "pair": [1, "a"], "table": {"a": 1}, "either": ["x"]}
    Draft202012Validator(schema).validate(valid)
    assert not Draft202012Validator(schema).is_valid({"tree": {}})
    for memory_id in (12, "12"):
        Draft202012Validator(tools["get_hipocampo"].input_schema).validate({"id": memory_id})


async def test_the_shipped_list_is_short(make_kernel, token):
    tools = (await listed(make_kernel(), token)).values()
    as_sent = json.dumps([each.model_dump(by_alias=True, exclude_none=True) for each in tools])
    assert len(as_sent) < 12_000


@pytest.mark.parametrize("mode", MODES)
async def test_search_and_save_are_always_loaded_and_upkeep_is_terse(host, web, token, mode):
    async with web.client(token, mode) as client:
        tools = {each.name: each for each in (await client.list_tools()).tools}
    marked = {name: each.meta for name, each in tools.items() if each.meta}
    always = {"anthropic/alwaysLoad": True}
    assert marked == {"search_hipocampo": always, "save_hipocampo": always}
    upkeep = {
        "health": [],
        "auto_repair": [],
        "stats": [],
        "tune": ["reset"],
        "dedup": ["merge", "ids", "page", "before"],
        "checkpoint": ["dry_run"],
        "maintenance": ["tasks"],
    }
    for name, arguments in upkeep.items():
        shown = tools[f"hipocampo_{name}"]
        assert list(shown.input_schema["properties"]) == arguments
        assert len(shown.description) < 50 and "description" not in json.dumps(shown.input_schema)
        assert len(host.registry.get("tools", shown.name).description) > 50  # People read this.
