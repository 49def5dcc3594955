"""Training each learner on each set of samples, and its errors against the reference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from volflow.core.seeds import derive_seed
from volflow.rates.studies.learners import LearnedPricer, Learner, Training, learn
from volflow.rates.studies.samples import Samples


class Scores(NamedTuple):
    by_seed: pd.DataFrame
    predictions: pd.DataFrame
    """At the test points, by the `pricers`."""
    pricers: dict[Learner, LearnedPricer]
    """Trained on the first seed's largest set."""


def score_learners(
    samples: pd.DataFrame,
    test: pd.DataFrame,
    learners: Sequence[Learner],
    training: Training,
    *,
    every_network: bool = True,
) -> Scores:
    """Unless `every_network` is set, networks are trained on the first seed's largest set alone."""
    reference, largest = Samples.from_table(test), samples["samples"].max()
    names = list(test.filter(regex="^x_").columns.str.removeprefix("x_"))
    rows, predictions, pricers = [], [], {}
    for _, table in samples.groupby(["seed", "samples"]):
        seed, count = int(table["seed"].iloc[0]), len(table)
        shown = seed == 0 and count == largest
        seeded = replace(training, seed=derive_seed(training.seed, seed, count))
        for learner in learners:
            if learner.endswith("network") and not (shown or every_network):
                continue
            pricer = learn(learner, Samples.from_table(table), seeded)
            learned = Samples(reference.inputs, *pricer(reference.inputs))
            errors = _errors(learned, reference, names)
            rows.append({"learner": learner, "samples": count, "seed": seed, **errors})
            if shown:
                pricers[learner] = pricer
                predictions.append(learned.table(names).assign(learner=learner))
    return Scores(pd.DataFrame(rows), pd.concat(predictions, ignore_index=True), pricers)


def _errors(learned: Samples, reference: Samples, names: list[str]) -> dict[str, float]:
    misses = pd.Series(np.abs(learned.gradients - reference.gradients).mean(0), names)
    return {
        "price_rmse": float(np.sqrt(np.mean((learned.values - reference.values) ** 2))),
        "delta_mae": misses.filter(like="underlying").mean(),
        "vega_mae": misses.filter(like="variance").mean(),
    }
