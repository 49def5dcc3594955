"""Fit each day of a month, and read the grid, the levels and the 30-day index off it."""

from volflow.app.job import Job, run
from volflow.core.tables import read_table, write_table
from volflow.surface.days import VOL_COLUMNS
from volflow.surface.grid import grid_table, level_table
from volflow.surface.history import fit_days
from volflow.surface.models import FitSettings
from volflow.surface.storage import save_surfaces
from volflow.surface.vix import QUOTE_COLUMNS, vix_table


def main(job: Job) -> None:
    vols = read_table(job.input.vols, [*VOL_COLUMNS, "discount"])
    smiles, fits, surfaces = fit_days(vols[VOL_COLUMNS], FitSettings(**job.settings["fit"]))
    write_table(smiles, job.output.smiles)
    write_table(fits, job.output.fits)
    save_surfaces(surfaces, job.output.surfaces)
    write_table(grid_table(surfaces, **job.settings["grid"]), job.output.grid)
    write_table(level_table(surfaces), job.output.levels)
    write_table(vix_table(read_table(job.input.quotes, QUOTE_COLUMNS), vols), job.output.vix)


run(main)
