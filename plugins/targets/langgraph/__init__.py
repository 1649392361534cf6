"""Keeps the items of LangGraph stores. Only `store.py` needs LangGraph itself."""

from __future__ import annotations

from typing import Any

from hipocampo import InvalidInput, Migrations, hookimpl

NAME = "langgraph"


@hookimpl
def hipocampo_revert(owner: str, change: Any) -> None:
    if owner == NAME:
        raise InvalidInput(
            "A LangGraph store made this change, and keeps no earlier values. Put the item again."
        )


@hookimpl
def hipocampo_migrations() -> Migrations:
    return Migrations(__name__)
