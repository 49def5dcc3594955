"""Average each case's scores over its seeds, and sum up each hedge's errors."""

from pathlib import Path

from volflow.app.job import Job, run
from volflow.core.tables import read_table, write_table
from volflow.rates.studies.summaries import mean_scores, stack, summarise_hedge


def main(job: Job) -> None:
    cases = {Path(path).parent.name: mean_scores(read_table(path)) for path in job.input.cases}
    hedges = {Path(path).stem: summarise_hedge(read_table(path)) for path in job.input.hedges}
    write_table(stack(cases, "case"), job.output.scores)
    write_table(stack(hedges, "hedge"), job.output.hedges)


run(main)
