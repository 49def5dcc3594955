"""The figures of the study of exotic surrogates."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from volflow.report.figures import BLUE, GREY, ORANGE, RED, panels
from volflow.report.section import Section
from volflow.report.surrogates import PRODUCT_NAMES

_METHODS = {
    "paper": ("the paper's, trained once", RED),
    "paper_retrained": ("the paper's, retrained", ORANGE),
    "volflow": ("ours", BLUE),
}


def add_study(
    section: Section,
    errors: pd.DataFrame,
    ablation: pd.DataFrame,
    sweeps: pd.DataFrame,
    economy: pd.DataFrame,
    shown: Mapping[str, str],
) -> None:
    later = errors[~errors["in_sample"]].groupby("product")[list(_METHODS)].mean()
    section.headlines += [
        f"On the paper's {PRODUCT_NAMES[str(product)]}, after its training days, "
        f"its method is off by {row['paper']:.0f} bp of strike, "
        f"by {row['paper_retrained']:.0f} bp with retraining, and ours by {row['volflow']:.2f} bp."
        for product, row in later.iterrows()
    ]
    section.add_figure(
        "through_time",
        _through_time(errors),
        "Mean error by day, on the paper's grids. Its training days are shaded.",
    )
    section.add_figure(
        "ablation",
        _ablation(ablation),
        "Error on held-out labels over the whole domain, by size of training set, at equal steps.",
    )
    for product, rows in sweeps.groupby("product"):
        section.add_figure(
            f"{product}_sweeps",
            _sweeps(rows),
            f"A {shown[str(product)]}, on a spot of 100, as each parameter leaves the latest fit.",
        )
    table = {
        "product": economy["product"].map(PRODUCT_NAMES),
        "network, microseconds a price": 1e6 * economy["network_seconds"],
        "our exact pricer, microseconds": 1e6 * economy["exact_seconds"],
        "labelling and training, seconds": economy["cost_seconds"],
        "prices to break even": economy["break_even"],
    }
    section.add_table(pd.DataFrame(table), "Time on one core.")


def _through_time(errors: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 1)
    errors = errors.assign(date=pd.to_datetime(errors["date"]))
    for axis, (product, rows) in zip(axes, errors.groupby("product"), strict=True):
        for name, (label, colour) in _METHODS.items():
            axis.semilogy(
                rows["date"], rows[name].clip(0.01), color=colour, linewidth=0.9, label=label
            )
        trained = rows.loc[rows["in_sample"], "date"]
        axis.axvspan(trained.min(), trained.max(), color=GREY, alpha=0.1)
        axis.set(title=PRODUCT_NAMES[str(product)], ylabel="bp of strike")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _ablation(trials: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 2)
    for axis, (product, rows) in zip(
        axes, trials.sort_values("samples").groupby("product"), strict=True
    ):
        for differential, curve in rows.groupby(rows["differential_weight"] > 0):
            label, colour = ("with derivatives", BLUE) if differential else ("values only", ORANGE)
            axis.loglog(curve["samples"], curve["mae_bp"], "o-", label=label, color=colour)
        axis.set(title=PRODUCT_NAMES[str(product)], xlabel="samples", ylabel="MAE, bp of strike")
    axes[0].legend()
    return figure


def _sweeps(sweeps: pd.DataFrame) -> Figure:
    figure, axes = panels(1, 5, height=2.2)
    for axis, (name, rows) in zip(axes, sweeps.groupby("parameter", sort=False), strict=False):
        axis.plot(rows["value"], rows["price"], color=BLUE, label="network")
        axis.plot(rows["value"], rows["exact_price"], ".", color=GREY, label="exact")
        axis.set(xlabel=name, xscale="linear" if name == "rho" else "log")
    axes[0].set_ylabel("price")
    axes[0].legend()
    return figure
