"""Draw a market's section on reading and cleaning."""

from volflow.app.job import Job, run
from volflow.core.tables import read_table
from volflow.report.figures import house_style
from volflow.report.quotes import add_cleaning
from volflow.report.section import Section


def main(job: Job) -> None:
    section = Section(job.output.section, "Quotes", files=list(job.input))
    with house_style():
        add_cleaning(section, read_table(job.input.days), read_table(job.input.counts))
    section.save()


run(main)
