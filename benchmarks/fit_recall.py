"""Fits the gate of recall on a folder in the format of BEAM, and on the first small project.

Each history is then measured with the real recall, under weights from a fit that left it out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import tomlkit
from quality import table
from recall import noise_of, share, usefulness_of
from recall_sets import SMALL, Project, histories, is_factual, small_projects

from hipocampo import Kernel
from hipocampo.plugins.automatic.recall import judging
from hipocampo.plugins.automatic.recall.asking import read_prompt
from hipocampo.plugins.automatic.recall.finding import Finding
from hipocampo.plugins.commands.evaluation.labelled import read_set
from hipocampo.plugins.commands.evaluation.scratch import scratch_kernel, stoppable

STRANGERS_PASSING = 0.015
"""The share of the other histories' questions that may get an injection."""
_FOLDS = 5
_SMALL_SHARE = 0.3  # The small project counts this much beside all the histories.
_RIDGE = 2e-4


class Example(NamedTuple):
    project: str
    asker: str
    """The history whose question it is."""
    wanted: set[str]
    """The ids of the memories that it should recall. A stranger has none."""
    matches: list[judging.Match]
    ids: dict[int, str]


def record(project: Project, asker: str, prompt: str, wanted: set[str]) -> Example:
    ask = read_prompt(prompt, lambda text: text)
    matches = Finding(project.memories, project.name, ask, lambda row: False).matches
    return Example(project.name, asker, wanted, [] if ask.is_empty else matches, project.keys)


def record_all(projects: Sequence[Project], small: Project) -> list[Example]:
    examples = [
        record(
            project, other.name, each.query, project.holders(each) if other is project else set()
        )
        for project in projects
        for other in projects
        for each in other.questions
        if other is not project or is_factual(each)
    ]
    written = SMALL[small.name]
    wanted = {prompt: {small.ids[name]} for prompt, name in written["prompts"].items()}
    wanted |= {prompt: set() for prompt in written["silent"]["prompts"]}
    return examples + [record(small, small.name, *each) for each in wanted.items()]


def fit(examples: Sequence[Example], model: str) -> dict[str, float]:
    """A logistic regression, then shifted so that a set share of the strangers passes."""
    names = [name for name in judging.WEIGHTS if name.startswith(model)]
    rows, groups, strangers = [], [], []
    for example in examples:
        leaders = [each for each in judging.leaders(example.matches) if not each.vetoed]
        inputs = [[each.inputs[name] for name in names] for each in leaders]
        right = [at for at, e in enumerate(leaders) if example.ids[e.key] in example.wanted]
        if not example.wanted and example.project not in SMALL:
            strangers.append(np.array(inputs).reshape(-1, len(names)))
        for at in right[:1] if example.wanted else range(len(leaders)):
            rows.append(inputs[at])
            groups.append((example.project in SMALL, bool(example.wanted)))
    sizes, inputs = Counter(groups), np.array(rows)
    truth = np.array([is_right for _, is_right in groups])
    shares = np.array([(_SMALL_SHARE if each[0] else 1) / sizes[each] for each in groups])
    shares /= shares.sum()
    weights, ridge = np.zeros(len(names)), _RIDGE * np.diag([n[-4:] != "bias" for n in names])
    for _ in range(20):  # Newton's method
        chance = (1 + np.tanh(inputs @ weights / 2)) / 2
        curvature = (inputs.T * shares * chance * (1 - chance)) @ inputs + ridge
        gradient = inputs.T @ (shares * (chance - truth)) + ridge @ weights
        weights -= np.linalg.solve(curvature, gradient)
    odds = [max(each @ weights, default=-100.0) for each in strangers]
    weights[names.index(f"{model}_bias")] -= np.quantile(odds, 1 - STRANGERS_PASSING)
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def fit_and_measure(kernel: Kernel, data: Path, model: str) -> list[str]:
    """Leaves the weights of the fit on all the histories in force, and returns a table's row."""
    projects = histories(kernel, read_set(str(data)), together=False)
    examples, useful, noise = record_all(projects, small_projects(kernel)[0]), [], []
    for fold in range(_FOLDS):
        held_out = {each.name for each in projects[fold::_FOLDS]}
        others = [each for each in examples if held_out.isdisjoint((each.project, each.asker))]
        judging.WEIGHTS.update(fit(others, model))
        for at in range(fold, len(projects), _FOLDS):
            useful += usefulness_of(projects[at])[0]
            noise += noise_of(projects[at], projects[(at + 1) % len(projects)])
    judging.WEIGHTS.update(fit(examples, model))
    return [model, share(useful), share(noise)]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--store", type=click.Path(path_type=Path), help="Keep the loaded histories here.")
@click.option("--write", is_flag=True, help="Write the weights into the source tree.")
def main(data: Path, store: Path | None, write: bool) -> None:
    rows = []
    for model in ("meaning", "words"):
        plugins = {"vector": model == "meaning"}
        with stoppable(), Kernel(plugins=plugins) as user, scratch_kernel(user, store) as kernel:
            rows.append(fit_and_measure(kernel, data, model))
    table(["Gate", "Useful, held out", "Noise, held out"], rows)
    path = Path(judging.__file__).with_name("weights.toml")
    document = tomlkit.parse(path.read_text("utf-8"))
    document.update(judging.WEIGHTS)
    if write:
        path.write_text(tomlkit.dumps(document), "utf-8")
    else:
        click.echo(tomlkit.dumps(document))


if __name__ == "__main__":
    main()
