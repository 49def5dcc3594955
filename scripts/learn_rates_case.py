"""Train one case's learners on its samples, and score them."""

from pathlib import Path

from volflow.app.job import Job, run
from volflow.core.tables import read_table, write_table
from volflow.rates.studies.learners import Training
from volflow.rates.studies.pricer_file import save_pricer
from volflow.rates.studies.scoring import score_learners


def main(job: Job) -> None:
    scores = score_learners(
        read_table(job.input.samples),
        read_table(job.input.test),
        job.settings["learners"],
        Training(**job.settings["training"]),
        every_network=job.settings["every_network"],
    )
    write_table(scores.by_seed, job.output.scores)
    write_table(scores.predictions, job.output.predictions)
    for learner, pricer in scores.pricers.items():
        save_pricer(pricer, Path(job.output.pricers, f"{learner}.safetensors"))


run(main)
