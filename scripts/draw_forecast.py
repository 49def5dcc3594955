"""Draw a market's forecast, and the record by which to judge it."""

import json
from pathlib import Path

from volflow.app.job import Job, run
from volflow.core.tables import read_table
from volflow.report.forecast import ForecastResults, draw_forecast
from volflow.report.section import drawing


def main(job: Job) -> None:
    files = dict(job.input.items())
    summary = json.loads(Path(files.pop("summary")).read_bytes())
    results = ForecastResults(summary, **{name: read_table(file) for name, file in files.items()})
    with drawing(job.output.section, "Forecast", job.input) as section:
        draw_forecast(section, results, **job.settings)


run(main)
