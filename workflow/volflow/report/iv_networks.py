"""The report's section on the networks that learn implied vols."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from volflow.report.figures import PALETTE, panels
from volflow.report.section import Section

_MODELS = {
    "network": "our network",
    "textbook": "the textbook network",
    "lines": "straight lines",
    "svi": "SVI",
    "surface": "our surface",
}
_SPLITS = {
    "random": "a random split",
    "expiries": "held-out expiries",
    "later_days": "later days",
    "other_market": "another market",
}


def add_study(
    section: Section,
    scores: pd.DataFrame,
    errors: pd.DataFrame,
    curves: pd.DataFrame,
    other_market: str | None = None,
) -> None:
    if scores.empty:
        section.add_text("The market has too few liquid quotes to train a network on.")
        return
    mae = 100 * scores.pivot(index="split", columns="model", values="mae")
    mae = mae.reindex(
        index=[split for split in _SPLITS if split in mae.index], columns=list(_MODELS)
    )
    if "other_market" in mae.index:
        section.add_text(f"The other market is {other_market}.")
    for split, row in mae.iterrows():
        best = str(row.idxmin())
        ours = "" if best == "network" else f"; our network has {row['network']:.3f}"
        section.add_text(
            f"On {_SPLITS[str(split)]} the winner is {_MODELS[best]}, with a mean absolute error "
            f"of {row[best]:.3f} vol points{ours}."
        )
    caption = (
        "Mean absolute error in vol points, on liquid calls and puts. On later days and another "
        "market, lines, SVI and our surface carry the previous day forward."
    )
    table = mae.rename(index=_SPLITS, columns=_MODELS).reset_index(names="tested on")
    section.add_table(table, caption)
    first = (errors["split"] == "random") & (errors["repeat"] == 0)
    curves = curves[(curves["split"] == "random") & (curves["repeat"] == 0)]
    caption = "On the random split: each network's learning curve, and every model's test errors."
    section.add_figure("learning", _learning(curves, errors[first]), caption)


def _learning(curves: pd.DataFrame, errors: pd.DataFrame) -> Figure:
    figure, (*curve_axes, histogram) = panels(1, 3, height=3.0)
    losses = {"textbook": "mean squared error", "network": "smoothed absolute error"}
    for ax, (model, loss) in zip(curve_axes, losses.items(), strict=True):
        curve = curves[curves["model"] == model]
        for part in ("training", "validation"):
            ax.semilogy(curve["step"], curve[f"{part}_loss"], label=part)
        ax.set(title=_MODELS[model], xlabel="step", ylabel=loss)
        ax.legend()
    bins = np.geomspace(1e-3, 30, 28)
    for (model, name), colour in zip(_MODELS.items(), PALETTE, strict=False):
        sizes = (100 * errors[model].dropna().abs()).clip(bins[0], bins[-1])
        histogram.hist(sizes, bins, histtype="step", color=colour, label=name)
    histogram.set(xscale="log", xlabel="absolute error, vol points", ylabel="quotes")
    histogram.set_ylim(top=1.7 * histogram.get_ylim()[1])
    histogram.legend(fontsize=7, loc="upper left")
    return figure
