"""The report's sections on the exotic pricers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from volflow.report.figures import BLUE, GREY, ORANGE, panels
from volflow.report.section import Section

PRODUCT_NAMES = {"barrier": "barriers", "asian": "Asians"}
_TEST_SETS = {"calibrated_days": "calibrated days", "domain": "whole domain"}
_SCORES = {
    "mae_bp": ("MAE, bp of strike", 1),
    "p99_bp": ("99th percentile, bp", 1),
    "median_relative": ("median relative error, %", 100),
    "delta_mae": ("delta MAE", 1),
    "exact_error_bp": ("error of the reference, bp", 1),
    "network_share": ("priced by the network, %", 100),
}


def add_surrogates(
    section: Section,
    scores: pd.DataFrame,
    compared: pd.DataFrame,
    domain: Mapping[str, Sequence[float]],
) -> None:
    """From surrogate_scores.csv and surrogate_tests.parquet."""
    on_days = scores[(scores["test_set"] == "calibrated_days") & scores["mae_bp"].notna()]
    if on_days.empty:
        section.add_text(
            "No day has a fit inside the domain, so the scores are over the domain alone."
        )
    else:
        errors = " and ".join(
            f"{row.mae_bp:.2f} bp for {PRODUCT_NAMES[str(row.product)]}"
            for row in on_days.itertuples()
        )
        section.headlines.append(
            f"On these fits the neural pricers' mean error, as a share of strike, is {errors}."
        )
        caption = "Network against exact, on new random contracts at this market's fits."
        section.add_figure("accuracy", _accuracy(compared[compared["price"].notna()]), caption)
    table = {
        "product": scores["product"].map(PRODUCT_NAMES),
        "test set": scores["test_set"].map(_TEST_SETS),
    }
    table |= {
        title: factor * scores[name] for name, (title, factor) in _SCORES.items() if name in scores
    }
    caption = "The reference is a refined price on calibrated days, else a held-out label."
    section.add_table(pd.DataFrame(table), caption)
    limits = pd.DataFrame(
        [(name, *map(float, limits)) for name, limits in domain.items()],
        columns=["quantity", "from", "to"],
    )
    section.add_table(limits, "The domain. A contract outside it goes to the exact pricer.")


def add_cross_checks(section: Section, checks: pd.DataFrame, market: str) -> None:
    section.add_text(f"The same contracts by independent methods, at {market}.")
    ours = checks.groupby("contract")["price"].transform("first")
    table = checks.assign(**{"less our default": checks["price"] - ours})
    caption = "Errors are three standard errors, or for a QuantLib grid the change on refining."
    section.add_table(table, caption, prices=["price"])


def _accuracy(compared: pd.DataFrame) -> Figure:
    products = list(compared.groupby("product", sort=False))
    figure, axes = panels(len(products), 3, height=2.5)
    for row, (product, rows) in enumerate(products):
        prices, spread, deltas = axes[3 * row : 3 * row + 3]
        exact, errors = (
            100 * rows["exact_price"] / rows["strike"],
            1e4 * (rows["price"] - rows["exact_price"]) / rows["strike"],
        )
        prices.plot(exact, errors, ".", markersize=3, color=BLUE)
        prices.set(
            title=PRODUCT_NAMES[str(product)],
            xlabel="exact price, % of strike",
            ylabel="network less exact, bp",
            xscale="symlog",
            xlim=(-0.1, None),
        )
        sizes = np.sort(errors.abs().to_numpy()).clip(1e-3)
        spread.semilogx(sizes, np.linspace(0, 100, sizes.size), color=BLUE)
        spread.set(xlabel="size of the error, bp", ylabel="contracts within it, %")
        deltas.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
        deltas.plot(rows["exact_delta"], rows["delta"], ".", markersize=3, color=ORANGE)
        deltas.set(xlabel="exact delta", ylabel="network's delta")
    return figure
