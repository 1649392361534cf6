"""How often recall is useful, and how often it is noise, on a folder in the format of BEAM.

Each history is stored as the exchanges of one project, and each prompt opens a new session.
Useful is the share of the factual questions whose injected text quotes six words in a row that
only the labelled messages hold. Noise is the share that got any injection, of the next history's
questions and twelve fillers.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import click
from quality import table
from recall_sets import FILLERS, SMALL, Project, histories, is_factual, runs, said, small_projects

from hipocampo import Kernel
from hipocampo.plugins.commands.evaluation.labelled import read_set
from hipocampo.plugins.commands.evaluation.scratch import scratch_kernel, stoppable

_REPLAYED = 20  # prompts of each history


def usefulness_of(project: Project) -> tuple[list[bool], int]:
    """Whether each factual question was helped, and the length of the longest injection."""
    factual = list(filter(is_factual, project.questions))
    texts = [project.recall(each.query) for each in factual]
    useful = [bool(runs(t) & project.own_runs(q)) for t, q in zip(texts, factual, strict=True)]
    return useful, max(map(len, texts))


def noise_of(project: Project, other: Project) -> list[bool]:
    strangers = [*(each.query for each in other.questions), *FILLERS]
    return [bool(project.recall(each)) for each in strangers]


def measure_histories(projects: Sequence[Project], more: bool) -> None:
    useful, noise, longest, rows = list[bool](), list[bool](), 0, []
    for project, following in zip(projects, [*projects[1:], projects[0]], strict=True):
        (right, size), wrong = usefulness_of(project), noise_of(project, following)
        useful, noise, longest = useful + right, noise + wrong, max(longest, size)
        rows.append([project.name, share(right), share(wrong)])
    table(["History", "Useful", "Noise"], [*rows, ["All", share(useful), share(noise)]])
    click.echo(f"\nThe longest injection had {longest:,} characters.")
    if more:
        others = [
            bool(project.recall(question.query))
            for project in projects
            for other in projects
            if other is not project
            for question in other.questions
        ]
        click.echo(f"The questions of every other history got an injection: {share(others)}.")
        replayed = [each for project in projects for each in _replayed(project)]
        click.echo(f"The histories' own prompts got one from other sessions: {share(replayed)}.")


def _replayed(project: Project) -> list[bool]:
    """Whether ordinary prompts, which nobody labelled, recall anything in their own session."""
    prompts = [each for each in project.messages.values() if each.content.startswith("user: ")]
    recalled = []
    for prompt in prompts[:: max(len(prompts) // _REPLAYED, 1)]:
        recalled.append(bool(project.recall(said(prompt), session=prompt.session_id or "")))
        project.memories.sql.run(
            "DELETE FROM hipocampo.recall_sessions WHERE namespace = %(namespace)s"
        )
    return recalled


def measure_small(projects: Sequence[Project], verbose: bool) -> None:
    rows = []
    for project in projects:
        written, row = SMALL[project.name], [project.name]
        for kind in ("prompts", "failures"):
            wanted = {text: {project.ids[name]} for text, name in written[kind].items()}
            for expected in (wanted, {text: set() for text in written["silent"][kind]}):
                outcomes = []
                for text, ids in expected.items():
                    injected = project.recall(text, failed=kind == "failures")
                    quoted = re.findall(r"^\S \S+(?: \S+)? id=(\S+)", injected, re.MULTILINE)
                    got = {project.memories.get(each).id for each in quoted}
                    outcomes.append(bool(got & ids if ids else got))
                    if verbose and got != ids:
                        click.echo(f"\n{text}\n{injected or 'Nothing was recalled.'}", err=True)
                row.append(share(outcomes))
        rows.append(row)
    kinds = ["Prompts: right", "Prompts: noise", "Failures: right", "Failures: noise"]
    table(["Small project", *kinds], rows)


def share(outcomes: Sequence[bool]) -> str:
    return f"{fmean(outcomes):.2f} ({sum(outcomes)} of {len(outcomes)})"


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--store", type=click.Path(path_type=Path), help="Keep the loaded histories here.")
@click.option("--words-alone", is_flag=True, help="Use no vectors, as just after an import.")
@click.option("--together", is_flag=True, help="Store all the projects in one namespace.")
@click.option("--more", is_flag=True, help="Also ask every other history, and replay prompts.")
@click.option("--verbose", is_flag=True, help="Print what went wrong in the small projects.")
def main(
    data: Path, store: Path | None, words_alone: bool, together: bool, more: bool, verbose: bool
) -> None:
    plugins = {"vector": not words_alone}
    with stoppable(), Kernel(plugins=plugins) as user, scratch_kernel(user, store) as kernel:
        measure_histories(histories(kernel, read_set(str(data)), together), more)
        measure_small(small_projects(kernel), verbose)


if __name__ == "__main__":
    main()
