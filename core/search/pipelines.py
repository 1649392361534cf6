"""Assembles pipelines from the settings, and runs one."""

from __future__ import annotations

import logging
import time
from typing import TYPE_CHECKING, NamedTuple

from hipocampo.core.assembly import kinds
from hipocampo.core.assembly.registry import Registry
from hipocampo.core.assembly.settings import Settings, Step
from hipocampo.core.errors import (
    ConfigError,
    DatabaseDown,
    HipocampoError,
    InvalidInput,
    Unavailable,
    suggest,
)
from hipocampo.core.memory import indexing
from hipocampo.core.memory.catalogue import Counters
from hipocampo.core.search import precedence
from hipocampo.core.search.request import MAX_OFFSET, MAX_PAGE, SearchRequest
from hipocampo.core.search.results import Hit, SearchResult, StepReport
from hipocampo.core.search.state import FIRST_DEPTH, Search

if TYPE_CHECKING:
    from hipocampo.core.memory.memories import Memories

_CATCH_UP_SECONDS = 1.0
_LEADERS = 10
_FAILURES = {"unavailable": "was skipped", "failed": "failed"}
_OWN_PROJECT = 0.02  # enough to settle a tie with a memory that has no project

log = logging.getLogger(__name__)


class _Ranking(NamedTuple):
    search: Search
    steps: list[StepReport]
    hits: list[Hit]


def assemble_pipelines(settings: Settings, registry: Registry) -> dict[str, list[Step]]:
    """Drop the phases that are switched off, and place those that no pipeline names."""
    pipelines = {name: list(steps) for name, steps in settings.pipelines.items()}
    if settings.pipeline not in pipelines:
        hint = suggest(settings.pipeline, pipelines)
        raise ConfigError(f"The default pipeline {settings.pipeline!r} is not defined. {hint}")
    offers, default = registry.offers("phases"), pipelines[settings.pipeline]
    named = {step.phase for steps in pipelines.values() for step in steps}
    for name in named - registry.switched_off:
        registry.require("phases", name)
    for name, offer in offers.items():
        if offer.after and name not in named:
            if offer.after not in named:
                registry.require("phases", offer.after)
            places = [at for at, step in enumerate(default, 1) if step.phase == offer.after]
            default.insert(places[0] if places else len(default), Step(phase=name))
    return {
        name: [step for step in steps if step.phase in offers] for name, steps in pipelines.items()
    }


def run_search(memories: Memories, request: SearchRequest) -> SearchResult:
    started, kernel = time.perf_counter(), memories.kernel
    pipeline = request.pipeline or kernel.settings.pipeline
    if pipeline not in kernel.pipelines:
        raise InvalidInput(
            f"pipeline: {pipeline!r} is unknown. {suggest(pipeline, kernel.pipelines)}"
        )
    search, steps, hits = _notes_first(memories, request, pipeline)
    hits = [hit for hit in hits[request.offset :][: request.k] if hit.score >= request.min_score]
    confidence = round(search.confidence, 1) if hits or request.offset else 0.0
    milliseconds = (time.perf_counter() - started) * 1000
    result = SearchResult(
        hits, confidence, pipeline, steps, milliseconds, search.notices, search.listing
    )
    kernel.registry.announce("after_search", search=search, result=result)
    return result


def _notes_first(memories: Memories, request: SearchRequest, pipeline: str) -> _Ranking:
    """Rank saved notes and captured text apart, if the namespace has both and a query is given."""
    counters = memories.catalogue.counters()
    saved, captured = precedence.saved_and_captured(memories, counters)
    if request.targets or not (saved and captured and request.query.strip()):
        return _rank(memories, request, pipeline, counters)
    notes = _rank(memories, request.model_copy(update={"targets": saved}), pipeline, counters)
    if notes.search.listing is not None:  # A list is in order of time, whatever its targets.
        return _rank(memories, request, pipeline, counters)
    rest = _rank(memories, request.model_copy(update={"targets": captured}), pipeline, counters)
    hits = precedence.merged(notes.hits, rest.hits)
    first, second = (rest, notes) if hits and hits[0].target in captured else (notes, rest)
    return _Ranking(first.search.join(second.search), first.steps, hits)


def _rank(
    memories: Memories, request: SearchRequest, pipeline: str, counters: Counters
) -> _Ranking:
    """The hits up to the end of the page that is asked for."""
    search, steps = _run_pipeline(memories, request, pipeline, FIRST_DEPTH, counters)
    wanted = request.offset + request.k
    hits = _ranked_hits(search, wanted)
    if len(hits) < wanted and search.has_more:
        # A deeper search ranks differently. So that pages neither repeat nor skip, it only
        # supplies what follows all the hits of the first.
        deeper, _ = _run_pipeline(memories, request, pipeline, MAX_OFFSET + MAX_PAGE, counters)
        for hit in hits:
            deeper.candidates.pop(hit.key, None)
        deeper.confidence = hits[-1].score if hits else 0.0
        hits += _ranked_hits(deeper, wanted - len(hits))
    return _Ranking(search, steps, hits)


def _catch_up(search: Search, seconds: float) -> None:
    try:
        stale = indexing.catch_up(search.memories, seconds)
    except Exception as error:
        search.notices.append(
            f"An index could not be brought up to date: {_explain(search, error)}"
        )
        return
    if stale:
        search.memories.kernel.jobs.wake(indexing.JOB)
        search.notices.append(
            f"Still indexing ({', '.join(stale)}), so results may be incomplete. "
            "`hipocampo reindex` finishes that now."
        )


def _run_step(search: Search, step: Step) -> StepReport:
    gate, started = search.gates.get(step.phase, step.run_below), time.perf_counter()
    if search.finished:
        reason = "an earlier phase had the exact answer"
        return StepReport(step.phase, "gated", reason, 0.0, search.confidence, gate)
    if gate is not None and search.confidence >= gate:
        reason = f"confidence {search.confidence:.0f} is not under {gate:g}"
        return StepReport(step.phase, "gated", reason, 0.0, search.confidence, gate)
    status, reason = "ran", ""
    if gate is not None:
        reason = "forced" if gate > 100 else f"confidence {search.confidence:.0f} is under {gate:g}"
    search.phase, search.remark = step.phase, ""
    try:
        search.memories.kernel.registry.get(kinds.PHASES, step.phase).run(search)
        reason = "; ".join(filter(None, (reason, search.remark)))
    except DatabaseDown:
        raise
    except Unavailable as error:
        status, reason = "unavailable", _explain(search, error)
    except Exception as error:
        status, reason = "failed", _explain(search, error)
    milliseconds = (time.perf_counter() - started) * 1000
    return StepReport(step.phase, status, reason, milliseconds, search.confidence, gate)  # type: ignore[arg-type]


def _explain(search: Search, error: Exception) -> str:
    if isinstance(error, HipocampoError):
        return search.memories.explain(error)
    log.debug("A plugin failed during a search", exc_info=error)
    return type(error).__name__ + (f": {str(error)[:200]}" if search.memories.operator else "")


def _run_pipeline(
    memories: Memories, request: SearchRequest, pipeline: str, depth: int, counters: Counters
) -> tuple[Search, list[StepReport]]:
    """If a phase fails, start again without it, since its half-done work must decide nothing."""
    kernel, failures = memories.kernel, dict[int, StepReport]()
    while True:
        search, steps = Search(memories, request, depth, counters), list[StepReport]()
        if indexing.behind(memories, counters):
            _catch_up(search, 0.0 if failures or request.hurried else _CATCH_UP_SECONDS)
        kernel.registry.hook.hipocampo_before_search(search=search)
        if not search.query.strip():
            search.phase = "listing"
            search.list_by_time()
        for place, step in enumerate(planned := kernel.pipelines[pipeline]):
            search.upcoming = [e.phase for e in planned[place + 1 :] if e.run_below is None]
            steps.append(report := failures.get(place) or _run_step(search, step))
            if report.status in _FAILURES:
                if place not in failures:
                    failures[place] = report
                    break
                outcome = _FAILURES[report.status]
                search.notices.append(f"The {step.phase} phase {outcome}: {report.reason}")
        else:
            if search.listing is None and (search.favoured or request.project):
                _settle_ties(search)
            if search.listing is None:
                search.past.put_successors_back()
                search.past.put_later_first()
            return search, steps


def _settle_ties(search: Search) -> None:
    """Favour the target that the query suggests, and the asked project over no project."""
    for hit in search.describe(search.best(_LEADERS)):
        if hit.target in search.favoured:
            search.phase = "target"
            search.add(hit.key, search.favoured[hit.target])
        if hit.project and search.request.project:
            search.phase = "project"
            search.add(hit.key, _OWN_PROJECT)


def _ranked_hits(search: Search, wanted: int) -> list[Hit]:
    """The first hits, with their scores. The filters apply again, whatever a phase has added."""
    ranked, hits = search.best(), list[Hit]()
    leaders = ranked[: wanted + _LEADERS]
    if search.scorer and search.listing is None:
        scores = search.scorer.scores(search, leaders)
    else:
        scores = {each.key: search.confidence for each in leaders}
    while ranked and len(hits) < wanted:
        batch, ranked = ranked[: wanted - len(hits)], ranked[wanted - len(hits) :]
        hits += search.describe(batch, scores)
    return hits
