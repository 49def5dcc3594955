"""Running the real workflow in a folder, and comparing what it wrote."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd

from volflow.market.sample.chains import simulate_chains

TINY = Path(__file__).with_name("tiny.yaml")
VOLFLOW = [str(Path(sys.executable).with_name("volflow"))]
# Training amplifies a change in rounding, much as if the seed had changed.
FROM_NETWORKS = r"iv_networks/|surrogate_|rates/.*(predictions|scores)"


def tiny_folder(folder):
    folder.mkdir(exist_ok=True)
    shutil.copy(TINY, folder / "config.yaml")
    return folder


def sample_days(count=25):
    """The chains that `simulate_sample` makes by default, a table for each date."""
    chains = simulate_chains(count, seed=2019)
    return [rows for _, rows in chains.groupby("date", sort=False)]


def volflow(folder, *arguments, command=VOLFLOW, check=True, **environment):
    """The finished process. All that it printed is in `.stdout`."""
    done = subprocess.run(
        [*command, *arguments],
        cwd=folder,
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=1800,
    )
    assert done.returncode == 0 or not check, done.stdout[-6000:]
    return done


def rules_in(output):
    return set(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):$", output, re.MULTILINE)) - {
        "all"
    }


def jobs_in(output):
    """How many jobs of each rule finished."""
    return Counter(re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)\)", output, re.MULTILINE))


def tables(folder):
    """Every published table, by its path."""
    results = folder / "results"
    paths = [
        path.relative_to(results)
        for pattern in ("*.parquet", "*.csv")
        for path in results.rglob(pattern)
    ]
    return {
        path: results / path
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
    }


def assert_same_results(folder, expected, *, same_libraries=True):
    """Every table of `folder`, timings aside. With the same libraries they must be identical."""
    ours, theirs = tables(folder), tables(expected)
    assert ours
    for path in ours:
        read = pd.read_csv if path.suffix == ".csv" else pd.read_parquet
        one, other = (read(side[path]).filter(regex="^(?!.*seconds)") for side in (ours, theirs))
        if same_libraries:
            pd.testing.assert_frame_equal(one, other, check_exact=True, obj=str(path))
        elif re.search(FROM_NETWORKS, str(path)):
            assert_close_on_average(one, other, str(path))
        else:
            pd.testing.assert_frame_equal(one, other, rtol=1e-5, atol=1e-5, obj=str(path))


def assert_close_on_average(one, other, name):
    """Floats may differ by 5% or 0.005. Rows, labels, counts and gaps may not differ at all."""
    floats = other.select_dtypes("float").columns
    shapes = (side.assign(**side[floats].isna()) for side in (one, other))
    pd.testing.assert_frame_equal(*shapes, obj=name)
    one, other = one[floats].fillna(0), other[floats].fillna(0)
    allowed = (0.05 * other.abs().mean()).clip(lower=0.005)
    assert ((one - other).abs().mean() <= allowed).all(), name
