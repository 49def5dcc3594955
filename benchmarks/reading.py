"""Reading and cleaning a chain file, beside `pandas.read_csv` alone on the same file.

The files are the simulated market's, in iVolatility's layout.
"""

import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

import volflow as vf
from harness import Comparison, best_time
from volflow.market.sample.chains import NARROW, WIDE, simulate_chains

FILES = {
    "a day of 14,000": (1, WIDE, "csv"),
    "a day of 14,000, gzip": (1, WIDE, "csv.gz"),
    "a month of them": (21, WIDE, "csv"),
    "800 days of 600": (800, NARROW, "csv"),
}


def measure(seed: int) -> list[Comparison]:
    with suppress(pd.errors.OptionError):  # before 3.1, pandas reads on one thread anyway
        pd.set_option("mode.max_threads", 1)
    comparisons = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (days, listing, suffix) in FILES.items():
            path = Path(folder, f"chains.{suffix}")
            simulate_chains(days, seed, listing).to_csv(path, index=False)
            ours, quotes = best_time(partial(vf.read_chains, path), seconds=2)
            peer, rows = best_time(partial(pd.read_csv, path), seconds=2)
            lost = f"{len(rows) - len(quotes)} of {len(rows):,} rows lost"
            work = f"reading and cleaning quotes, {name}"
            comparisons.append(
                Comparison(work, "file", ours, "pandas.read_csv", peer, lost, "parses only", 0.5)
            )
    return comparisons
