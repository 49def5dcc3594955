"""Join a market's months of Heston fits into its history."""

from volflow.app.job import Job, run
from volflow.core.tables import read_tables, write_table


def main(job: Job) -> None:
    write_table(read_tables(job.input.fits), job.output.fits)


run(main)
