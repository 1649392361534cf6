"""Reads the query before any other phase: its kind, its exact texts and its dates."""

from __future__ import annotations

from hipocampo import Kernel, Offer, Options, Phase, Search, hookimpl


def _phase(kernel: Kernel, options: Options) -> Phase:
    from hipocampo.plugins.search.router.phase import RouterPhase

    return RouterPhase()


@hookimpl
def hipocampo_phases() -> list[Offer[Phase]]:
    return [Offer("router", _phase)]


@hookimpl
def hipocampo_before_search(search: Search) -> None:
    from hipocampo.plugins.text.traces import read_trace

    if trace := read_trace(search.query):
        search.query, search.traits["hints"] = trace
