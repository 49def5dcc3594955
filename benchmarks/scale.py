"""Years of simulated chains as wide as SPX's, through the real workflow on two cores.

`python benchmarks/scale.py FOLDER` needs 10 GB there. Each day is a CSV file of 14,000 quotes.
"""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as arrow_csv

from rules import jobs_of
from volflow.market.sample.chains import WIDE, simulate_files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--days", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--target", default="calibrations")
    parser.add_argument("--seed", type=int, default=7)
    arguments = parser.parse_args()
    chains = arguments.folder / f"seed-{arguments.seed}"
    files = _simulated(chains, max(arguments.days) + 1, arguments.seed)

    print("| days | first run, s | largest job, MB | nothing to do, s | one more day, s |")
    print("|--:|--:|--:|--:|--:|")
    for days in [5, *arguments.days]:  # the first compiles the kernels
        folder = arguments.folder / f"{days}-days"
        shutil.rmtree(folder, ignore_errors=True)
        _add(files[:days], folder)
        first, idle = _run(folder, arguments.target), _run(folder, arguments.target)
        _add(files[days : days + 1], folder)
        daily, largest = _run(folder, arguments.target), jobs_of(folder)["megabytes"].max()
        print(f"| {days:,} | {first:.0f} | {largest:,} | {idle:.1f} | {daily:.0f} |", flush=True)


def _simulated(folder: Path, days: int, seed: int) -> list[Path]:
    files = [folder / f"{day:04}.csv" for day in range(days)]
    if not files[-1].exists():
        folder.mkdir(parents=True, exist_ok=True)
        plain = arrow_csv.WriteOptions(quoting_style="none")
        for file, chain in zip(files, simulate_files(days, seed, WIDE, days_a_file=1), strict=True):
            arrow_csv.write_csv(pa.Table.from_pandas(chain), file, plain)
    return files


def _add(files: list[Path], folder: Path) -> None:
    (market := folder / "data/simulated").mkdir(parents=True, exist_ok=True)
    for file in files:
        (market / file.name).hardlink_to(file)


def _run(folder: Path, target: str) -> float:
    start = time.perf_counter()
    with (folder / "runs.log").open("a") as log:
        command = [Path(sys.executable).with_name("volflow"), "run", "--cores", "2", target]
        subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
