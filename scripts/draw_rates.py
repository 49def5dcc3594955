"""Draw the rates section of the report."""

from pathlib import Path

from volflow.app.job import Job, run
from volflow.core.tables import read_table
from volflow.report.rates import add_calibration, add_hedges, add_learning, add_prices
from volflow.report.rates_figures import CaseTables
from volflow.report.section import drawing


def main(job: Job) -> None:
    given = job.input
    files = [given.scores, given.hedges, given.risk, given.jumps, *given.quotes]
    with drawing(job.output.section, "Rates: differential ML and hedging", files) as section:
        cases = {
            Path(paths[0]).parent.name: CaseTables(*map(read_table, paths))
            for paths in zip(given.samples, given.tests, given.predictions, strict=True)
        }
        errors = {Path(path).stem: read_table(path) for path in given.errors}
        add_calibration(section, {Path(path).stem: read_table(path) for path in given.quotes})
        add_learning(section, read_table(given.scores), cases)
        add_prices(section, read_table(given.risk), read_table(given.jumps))
        add_hedges(section, read_table(given.hedges), errors)


run(main)
