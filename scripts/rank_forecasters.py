"""Rank the configurations of the search by their error on the earlier origins."""

from volflow.app.job import Job, run
from volflow.core.tables import read_tables, write_table
from volflow.learning.search import rank


def main(job: Job) -> None:
    write_table(rank(read_tables(job.input.trials), "ratio_earlier"), job.output.ranking)


run(main)
