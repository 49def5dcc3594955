"""Draw a market's section on reading and cleaning."""

from volflow.app.job import Job, run
from volflow.core.tables import read_table
from volflow.report.quotes import add_cleaning
from volflow.report.section import drawing


def main(job: Job) -> None:
    with drawing(job.output.section, "Quotes", job.input) as section:
        add_cleaning(section, read_table(job.input.days), read_table(job.input.counts))


run(main)
