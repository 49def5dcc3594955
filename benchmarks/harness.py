"""What every benchmark module shares. Each has `measure(seed) -> list[Comparison]`."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Comparison:
    """One row of the table. Times are seconds for one `unit` of work, on one core."""

    work: str
    unit: str
    ours: float
    peer_name: str
    peer: float
    our_error: str
    peer_error: str
    goal: float
    """The least ratio of the peer's time to ours that we aim for."""


def market_results() -> Path:
    """The folder given as --market: real days and trained surrogates come from a finished run."""
    folder = Path(os.environ["VOLFLOW_BENCH_MARKET"])
    if not (folder / "surrogate_scores.csv").exists():
        raise SystemExit(f"{folder} has no results. Run the workflow first, or give --market.")
    return folder


def best_time(work: Callable[[], Result], *, seconds: float = 1.0) -> tuple[float, Result]:
    """The quickest of as many runs as fit in `seconds`, after a first that may compile."""
    start = time.perf_counter()
    result = work()
    best = time.perf_counter() - start
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best, result
