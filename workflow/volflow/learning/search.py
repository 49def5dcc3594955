"""Hyperparameter search over a grid: each configuration is a job, named by what it is."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd


def expand_grid(grid: Mapping[str, Sequence[Any]]) -> dict[str, dict[str, Any]]:
    """Every combination, under a digest of its values: a wider grid reruns only what is new."""
    combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return {_name(combination): combination for combination in combinations}


def rank(trials: pd.DataFrame, score: str) -> pd.DataFrame:
    """The trials, lowest `score` first, with their `rank`."""
    ranked = trials.sort_values(score, kind="stable", ignore_index=True)
    ranked.insert(0, "rank", ranked.index + 1)
    return ranked


def _name(combination: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(combination, sort_keys=True).encode()).hexdigest()[:10]
