"""Sell one product, and hedge it along simulated paths."""

from volflow.app.job import Job, run
from volflow.core.tables import write_table
from volflow.rates.calibration.model_file import with_calibration
from volflow.rates.studies.case import set_up
from volflow.rates.studies.hedging import Hedge, hedge_errors
from volflow.rates.studies.learners import Training


def main(job: Job) -> None:
    settings = job.settings
    entry = with_calibration(settings["hedge"], job.input.calibration)
    training = Training(**settings["training"])
    hedge = Hedge(
        settings["rebalances"], settings["paths"], entry["samples"], entry["learner"], training
    )
    write_table(hedge_errors(*set_up(entry, settings["seed"]), hedge), job.output.errors)


run(main)
