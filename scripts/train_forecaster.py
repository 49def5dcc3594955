"""Train one network through the past, and keep its last weights and all its forecasts."""

from volflow.app.job import Job, run
from volflow.forecast.fitting import Training, fit_network, save_network
from volflow.forecast.history import History


def main(job: Job) -> None:
    history = History.load(job.input.surfaces)
    fitted = fit_network(history, Training.of(**job.settings), job.announce)
    save_network(fitted, history, job.output.folder)


run(main)
