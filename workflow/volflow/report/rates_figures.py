"""The figures of the rates section."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from volflow.report.figures import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, panels
from volflow.report.section import words

_COLOURS = {
    "regression": ORANGE,
    "differential_regression": BLUE,
    "network": PURPLE,
    "differential_network": GREEN,
    "learned": BLUE,
    "exact": GREY,
    "learned_delta_only": RED,
}
_MOST_DOTS = 2048


class CaseTables(NamedTuple):
    samples: pd.DataFrame
    test: pd.DataFrame
    predictions: pd.DataFrame


def draw_case(case: CaseTables) -> Figure:
    """A column for price, delta and any vega: the samples above, and the errors below."""
    samples = case.samples[case.samples["samples"] == case.samples["samples"].max()]
    samples = samples[samples["seed"] == 0]
    samples = samples.sample(min(len(samples), _MOST_DOTS), random_state=0)
    titles = {"y": "price", "z_underlying_1": "delta", "z_variance_1": "vega, per unit of variance"}
    titles = {column: title for column, title in titles.items() if column in case.test}
    # With one input the reference is a curve; with more, points that do not line up.
    is_curve = case.test.filter(regex="^x_").shape[1] == 1
    style: dict[str, Any] = {} if is_curve else {"linestyle": "", "marker": ".", "markersize": 3}
    order = np.argsort(case.test["x_underlying_1"].to_numpy())
    test = case.test.iloc[order]
    x = test["x_underlying_1"] / 1e3

    figure, axes = panels(2, len(titles), height=2.4)
    for (column, title), above, below in zip(
        titles.items(), axes, axes[len(titles) :], strict=False
    ):
        dots = samples["x_underlying_1"] / 1e3, samples[column]
        above.plot(*dots, ".", color=SKY, markersize=2, alpha=0.4, label="samples")
        for learner, rows in case.predictions.groupby("learner", sort=False):
            learned, colour = rows[column].to_numpy()[order], _COLOURS[str(learner)]
            above.plot(x, learned, color=colour, label=words(learner), **style)
            below.plot(x, learned - test[column], color=colour, **style)
        above.plot(x, test[column], color="black", label="reference", **style or {"ls": "--"})
        shown = pd.concat([samples[column].quantile([0.02, 0.98]), test[column]])
        margin = 0.08 * (shown.max() - shown.min()) or 1.0
        above.set(title=title, ylim=(shown.min() - margin, shown.max() + margin))
        below.sharex(above)
        below.set(xlabel="value of the underlying, thousands", title="learned less reference")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def draw_convergence(scores: pd.DataFrame) -> Figure:
    cases = scores.groupby("case", sort=False)
    columns = min(len(cases), 4 if len(cases) == 4 else 3)
    figure, axes = panels(math.ceil(len(cases) / columns), columns, height=2.5)
    handles = {}
    for axis, (name, case) in zip(axes, cases, strict=False):
        for learner, rows in case.groupby("learner", sort=False):
            (handles[words(learner)],) = axis.loglog(
                rows["samples"], rows["price_rmse"], "o-", color=_COLOURS[str(learner)], ms=4
            )
        axis.set(title=words(name), xlabel="samples")
        _label_plainly(axis, case["samples"])
    for axis in axes[len(cases) :]:
        axis.remove()
    figure.supylabel("price RMSE", fontsize=9)
    figure.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=4)
    return figure


def draw_hedge(summary: pd.DataFrame, errors: pd.DataFrame) -> Figure:
    figure, (spread, fall) = panels(1, 2)
    most = errors[errors["rebalances"] == errors["rebalances"].max()]
    bins = np.histogram_bin_edges(most["error"].quantile([0.005, 0.995]), 50)
    for greeks, rows in summary.groupby("greeks"):
        style = {"color": _COLOURS[str(greeks)], "linestyle": "--" if greeks == "learned" else "-"}
        spread.hist(most["error"][most["greeks"] == greeks], bins, histtype="step", **style)
        fall.loglog(rows["rebalances"], rows["sd"], marker="o", ms=4, label=words(greeks), **style)
    last = summary.sort_values(["rebalances", "sd"], ascending=[False, True]).iloc[0]
    counts = summary["rebalances"].unique()
    guide = last["sd"] * (counts / last["rebalances"]) ** -0.5
    fall.loglog(counts, guide, ":", color="black", label="slope -1/2")
    spread.set(xlabel=f"hedge error at {last['rebalances']} rebalances", ylabel="paths")
    fall.set(xlabel="rebalances", ylabel="standard deviation of the error")
    _label_plainly(fall, summary["rebalances"])
    fall.legend()
    return figure


def draw_calibration(quotes: Mapping[str, pd.DataFrame]) -> Figure:
    figure, (levels, misses) = panels(1, 2)
    market = next(iter(quotes.values()))
    levels.plot(market["expiry"], market["market_bp"], ".", color=GREY)
    for name, rows in quotes.items():
        misses.plot(rows["expiry"], rows["model_bp"] - rows["market_bp"], ".", label=words(name))
    levels.set(xlabel="expiry, years", ylabel="market normal vol, bp")
    misses.set(xlabel="expiry, years", ylabel="model less market, bp")
    misses.legend()
    return figure


def _label_plainly(axis: Any, counts: "pd.Series[int]") -> None:
    ticks = sorted(set(counts))
    axis.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
    axis.yaxis.set_major_formatter("{x:,g}")
    for side in (axis.xaxis, axis.yaxis):
        side.set_minor_formatter(NullFormatter())
