"""Train and score one configuration of the search."""

import json
from pathlib import Path

import pandas as pd

from volflow.app.job import Job, run
from volflow.core.tables import write_table
from volflow.forecast.fitting import Training
from volflow.forecast.history import History
from volflow.forecast.trials import TRIAL_SCORES, score_trial


def main(job: Job) -> None:
    if reason := json.loads(Path(job.input.plan).read_bytes())["skipped"]:
        job.announce(f"No search for {job.wildcards.market}: {reason}")
        trial = pd.DataFrame(columns=TRIAL_SCORES)
    else:
        scores = score_trial(
            History.load(job.input.surfaces), Training.of(**job.settings["training"])
        )
        trial = pd.DataFrame([job.settings["varied"] | scores])
    write_table(trial, job.output.trial)


run(main)
