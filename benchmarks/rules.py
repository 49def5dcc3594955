"""Where a finished run spent its time, by rule: `python benchmarks/rules.py FOLDER`."""

import re
import sys
from pathlib import Path

import pandas as pd

_USED = re.compile(r"^Used ([\d.]+) s of processor time and (\d+) MB", re.MULTILINE)


def jobs_of(folder: Path) -> pd.DataFrame:
    """From the last line of each job's log."""
    logs = folder / "results/logs"
    rows = [
        (log.relative_to(logs).parts[0].removesuffix(".log"), float(used[1]), int(used[2]))
        for log in logs.rglob("*.log")
        if (used := _USED.search(log.read_text(encoding="utf-8")))
    ]
    return pd.DataFrame(rows, columns=["rule", "seconds", "megabytes"])


def print_rules(folder: Path) -> None:
    print("| rule | jobs | processor seconds | longest job | largest job, MB |")
    print("|---|--:|--:|--:|--:|")
    for rule, jobs in sorted(jobs_of(folder).groupby("rule"), key=lambda g: -g[1].seconds.sum()):
        cells = len(jobs), jobs.seconds.sum(), jobs.seconds.max(), jobs.megabytes.max()
        print(f"| {rule} | {' | '.join(f'{cell:,.0f}' for cell in cells)} |")


if __name__ == "__main__":
    print_rules(Path(sys.argv[1]))
