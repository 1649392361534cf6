"""Measures how well the briefing tells vital facts from trivia, on facts that it was not fitted to.

With --fit, it first fits the linear model again and writes plugins/tools/preload/vital.json.
"""

import argparse
import json
import tempfile
import tomllib
from pathlib import Path

import numpy as np

from hipocampo import Kernel
from hipocampo.plugins.tools.preload import vital

FACTS = tomllib.loads(Path(__file__).with_name("vital_facts.toml").read_text("utf-8"))
WORTH = {"vital": 1.0, "central": 0.4, "trivia": 0.0}
RIDGE = 0.5


def labelled(part):
    pairs = [
        (fact, WORTH[kind])
        for kind, facts in FACTS[part].items()
        for fact in facts.strip().splitlines()
    ]
    return [fact for fact, _ in pairs], np.array([worth for _, worth in pairs])


def fit(embeddings):
    facts, worths = labelled("fit")
    vectors = embeddings.embed(facts, "passage")
    centred = vectors - vectors.mean(axis=0)
    gram = centred @ centred.T
    gram += np.eye(len(gram)) * RIDGE * gram.diagonal().mean()
    slopes = centred.T @ np.linalg.solve(gram, worths - worths.mean())
    fitted = {
        "embedder": embeddings.model,
        "intercept": round(float(worths.mean() - vectors.mean(axis=0) @ slopes), 3),
        "slopes": [round(float(each), 3) for each in slopes],
    }
    Path(vital.__file__).with_suffix(".json").write_text(json.dumps(fitted) + "\n")


def measure(embeddings):
    facts, worths = labelled("held_out")
    estimates = embeddings.embed(facts, "passage") @ vital.model().slopes + vital.model().intercept
    for method, given in (("words alone", [None] * len(facts)), ("with vectors", estimates)):
        rated = np.array(list(map(vital.worth, facts, given)))
        vitals, trivia = rated[worths == 1], rated[worths == 0]
        print(
            f"{method}: {(vitals >= vital.VITAL).sum()} of {len(vitals)} vital facts found, "
            f"{(trivia >= vital.VITAL).sum()} of {len(trivia)} trivia taken for vital, "
            f"{(vitals[:, None] > trivia).mean():.2f} of pairs in the right order"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    refit = parser.parse_args().fit
    with tempfile.TemporaryDirectory() as home, Kernel(home=home) as kernel:
        if refit:
            fit(kernel.embeddings)
        measure(kernel.embeddings)
