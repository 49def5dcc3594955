"""Reading and cleaning a chain file, beside `pandas.read_csv` alone on the same file.

The files are the simulated market's, in iVolatility's layout.
"""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import volflow as vf
from harness import Comparison, best_time
from volflow.market.sample.chains import simulate_chains

FILES = {
    "14,000 quotes": (24, "csv"),
    "14,000 quotes, gzip": (24, "csv.gz"),
    "a history": (800, "csv"),
}


def measure(seed: int) -> list[Comparison]:
    comparisons = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (days, suffix) in FILES.items():
            path = Path(folder, f"chains.{suffix}")
            simulate_chains(days, seed).to_csv(path, index=False)
            ours, quotes = best_time(partial(vf.read_chains, path), seconds=2)
            peer, rows = best_time(partial(pd.read_csv, path), seconds=2)
            lost = f"{len(rows) - len(quotes)} of {len(rows):,} rows lost"
            work = f"Reading and cleaning, {name}"
            comparisons.append(
                Comparison(work, "file", ours, "pandas.read_csv", peer, lost, "parses only", 0.5)
            )
    return comparisons
