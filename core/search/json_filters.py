"""Filters on the fields of a JSON object, such as a memory's metadata, and their SQL."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from hipocampo.core.memory.fields import Metadata

MAX_CONDITIONS = 100
MAX_SIZE = 100_000  # characters of JSON

_ORDER = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_OPERATORS = ("$eq", "$ne", *_ORDER, "$in", "$contains")


def json_condition(column: str, wanted: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """SQL that holds where the jsonb `column` meets a `JsonFilter`, and its parameters."""
    params: dict[str, Any] = {}
    conditions: list[str] = []

    def bind(value: object, cast: str) -> str:
        params[name := f"filter_json_{len(params)}"] = value
        return f"%({name})s::{cast}"

    def as_json(value: object) -> str:
        return bind(json.dumps(value), "jsonb")

    def compare(field: str, operator: str, value: Any) -> str:
        if operator in ("$eq", "$ne"):  # A field that is missing counts as null.
            sign = "=" if operator == "$eq" else "<>"
            return f"coalesce({field}, 'null') {sign} {as_json(value)}"
        if operator == "$in":
            if not isinstance(value, list):
                raise ValueError("$in takes a list")
            options = bind([json.dumps(each) for each in value], "text[]::jsonb[]")
            return f"coalesce({field}, 'null') = ANY({options})"
        if operator == "$contains":
            return f"{field} @> {as_json([value])}"
        if operator not in _ORDER:
            raise ValueError(f"{operator[:40]!r} is not one of {', '.join(_OPERATORS)}")
        if isinstance(value, str):
            text = f"""({field} #>> '{{}}') COLLATE "C" {_ORDER[operator]} {bind(value, "text")}"""
            return f"jsonb_typeof({field}) = 'string' AND {text}"
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"{operator} takes a number or a text")
        return f"jsonb_typeof({field}) = 'number' AND {field} {_ORDER[operator]} {as_json(value)}"

    def visit(parent: str, fields: Mapping[str, Any]) -> None:
        for name, value in fields.items():
            field = f"({parent} -> {bind(name, 'text')})"
            if not isinstance(value, dict):
                conditions.append(compare(field, "$eq", value))
            elif any(key.startswith("$") for key in value):
                conditions.extend(compare(field, *each) for each in value.items())
            else:
                conditions.append(f"jsonb_typeof({field}) = 'object'")
                visit(field, value)
            if len(conditions) > MAX_CONDITIONS:
                raise ValueError(f"has more than {MAX_CONDITIONS} conditions")

    visit(column, wanted)
    return f"({' AND '.join(conditions) or 'true'})", params


def _checked(wanted: dict[str, Any]) -> dict[str, Any]:
    for name in wanted.keys() & {*_OPERATORS, "$and", "$or", "$not"}:
        raise ValueError(
            f"{name} is not a field. Write {{'field': {{'$in': [1, 2]}}}}, for example"
        )
    if (size := len(json.dumps(wanted, ensure_ascii=False))) > MAX_SIZE:
        raise ValueError(f"has {size:,} characters, and the limit is {MAX_SIZE:,}")
    json_condition("", wanted)
    return wanted


JsonFilter = Annotated[Metadata, AfterValidator(_checked)]
