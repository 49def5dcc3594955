"""Draw a market's section on smiles and surfaces."""

from pathlib import Path

import pandas as pd

from volflow.app.job import Job, run
from volflow.core.tables import read_table, read_tables
from volflow.report.section import drawing
from volflow.report.surfaces import add_comparison, add_history, add_latest_day
from volflow.surface.days import read_days
from volflow.surface.storage import load_surface


def main(job: Job) -> None:
    with drawing(job.output.section, "Surfaces", job.input) as section:
        levels = read_table(job.input.levels).merge(read_table(job.input.vix), on="date")
        if levels.empty:
            section.skip("No out-of-the-money quote has both a bid vol and an ask vol to fit.")
        else:
            smiles = read_days(job.input.smiles, pd.DatetimeIndex(levels["date"].tail(1)), None)
            scores = ["model", "n_quotes", "n_inside", "butterfly", "calendar"]
            fits = read_tables(sorted(Path(job.input.fits).glob("*.parquet")), scores)
            add_latest_day(section, smiles, load_surface(job.input.surfaces), levels)
            add_history(section, levels, fits)
            add_comparison(section, read_table(job.input.scores))


run(main)
