"""Price each case's product today with all its sensitivities, and compare treatments of jumps."""

from volflow.app.job import Job, run
from volflow.core.seeds import derive_seed
from volflow.core.tables import write_table
from volflow.rates.calibration.model_file import with_calibration
from volflow.rates.studies.case import set_up
from volflow.rates.studies.summaries import stack
from volflow.rates.studies.valuation import compare_jumps, price_and_risk


def main(job: Job) -> None:
    settings, risks, jumps = job.settings, {}, {}
    for index, (name, entry) in enumerate(settings["cases"]):
        entry = with_calibration(entry, job.input.calibrations[index : index + 1])
        engine, product = set_up(entry, derive_seed(settings["seed"], "rates", "price", name))
        risks[name] = price_and_risk(engine, product, settings["pairs"])
        jumps[name] = compare_jumps(engine, product, settings["pairs"])
    write_table(stack(risks, "case"), job.output.risk)
    write_table(stack(jumps, "case"), job.output.jumps)


run(main)
