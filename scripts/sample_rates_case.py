"""Simulate one case's differential samples, and value its test points."""

from volflow.app.job import Job, run
from volflow.core.tables import write_table
from volflow.rates.calibration.model_file import with_calibration
from volflow.rates.studies.case import Case


def main(job: Job) -> None:
    settings = job.settings
    case = Case.of(with_calibration(settings["case"], job.input.calibration), settings["seed"])
    write_table(case.samples(settings["counts"], settings["seeds"]), job.output.samples)
    write_table(case.test(settings["reference_pairs"]), job.output.test)


run(main)
