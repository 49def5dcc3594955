"""Fan charts, skill by horizon, forecast against outcome, and attention weights."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from volflow.report.figures import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, panels, span_of

CELL = ["tenor_days", "moneyness"]

_RECENT_DAYS = 40
_CONTENDERS = {"volflow": BLUE, "har": ORANGE, "pca_var": GREEN, "arima": PURPLE}
_OTHERS = {"forecaster": RED, "lstm": SKY, "lstm_attention": GREEN, "moving_average": ORANGE}


class Cell(NamedTuple):
    tenor_days: float
    moneyness: float
    axis: str

    def __str__(self) -> str:
        return f"{self.tenor_days:.0f} days and {self.axis} {self.moneyness:g}"

    def of(self, table: pd.DataFrame) -> pd.DataFrame:
        distance = (table[CELL] - [self.tenor_days, self.moneyness]).abs()
        return table[distance.sum(axis="columns") < 1e-9]


def fan_figure(observed: pd.DataFrame, forecast: pd.DataFrame, cells: Sequence[Cell]) -> Figure:
    figure, axes = panels(1, len(cells))
    for axis, cell in zip(axes, cells, strict=True):
        past, ahead = cell.of(observed).tail(_RECENT_DAYS), cell.of(forecast)
        today = dict.fromkeys(ahead, ahead["iv_today"].iloc[0]) | {"date": ahead["origin"].iloc[0]}
        fan = {name: [today[name], *ahead[name]] for name in ahead}
        axis.plot(past["date"], past["iv"], color=GREY, label="observed")
        axis.plot(fan["date"], fan["iv"], color=BLUE, label="forecast")
        for level, alpha in ((50, 0.3), (90, 0.15)):
            band = (fan["date"], fan[f"lower_{level}"], fan[f"upper_{level}"])
            axis.fill_between(*band, color=BLUE, alpha=alpha, linewidth=0, label=f"{level}%")
        axis.set_title(str(cell))
        axis.yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].set_ylabel("implied vol")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def skill_figure(scores: pd.DataFrame) -> Figure:
    figure, (near, far, coverage) = panels(1, 3, height=3.0)
    models = dict(list(scores.groupby("model")))
    for axis, colours in ((near, _CONTENDERS), (far, _OTHERS)):
        for name in [name for name in colours if name in models]:
            line = (models[name]["horizon"], models[name]["ratio_to_no_change"])
            axis.plot(*line, ".-", color=colours[name], label=name)
        axis.axhline(1, color=GREY, linewidth=0.8)
    for level, colour in ((90, BLUE), (50, SKY)):
        line = (models["volflow"]["horizon"], models["volflow"][f"coverage_{level}"])
        coverage.plot(*line, ".-", color=colour, label=f"{level}% interval")
        coverage.axhline(level / 100, color=GREY, linewidth=0.8)
    near.set(title="forecasts of the change", ylabel="RMSE over no change's")
    far.set(title="forecasts of the level")
    coverage.set(title="outcomes inside", ylim=(0, 1))
    coverage.yaxis.set_major_formatter(PercentFormatter(1))
    for axis in (near, far, coverage):
        axis.set_xlabel("horizon (trading days)")
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
        axis.legend(fontsize=8)
    return figure


def outcome_figure(backtest: pd.DataFrame, cell: Cell) -> Figure:
    figure, (series, moves) = panels(1, 2, height=3.0)
    series.get_gridspec().set_width_ratios([2.3, 1])
    rows = cell.of(backtest)
    band = (rows["date"], rows["lower_90"], rows["upper_90"])
    series.fill_between(*band, color=BLUE, alpha=0.15, linewidth=0, label="90% interval")
    style = ".-" if len(rows) < _RECENT_DAYS else "-"  # a line through one point shows nothing
    series.plot(rows["date"], rows["iv"], style, color=BLUE, linewidth=1, label="forecast")
    series.plot(
        rows["date"], rows["iv_outcome"], style, color="black", linewidth=0.8, label="outcome"
    )
    series.set(title=str(cell), ylabel="implied vol", xlim=span_of(backtest["date"]))
    series.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=3)
    expected, actual = (100 * (rows[name] - rows["iv_today"]) for name in ("iv", "iv_outcome"))
    moves.scatter(expected, actual, s=6, color=BLUE, alpha=0.5, linewidths=0)
    moves.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    moves.set(title="change (vol points)", xlabel="forecast", ylabel="outcome")
    return figure


def attention_figure(attention: pd.DataFrame) -> Figure:
    figure, axes = panels(1, attention["model"].nunique(), height=2.4)
    for axis, (name, rows) in zip(axes, attention.groupby("model"), strict=True):
        weights = rows.pivot_table(index="horizon", columns="days_back", values="weight")
        mesh = axis.pcolormesh(weights.columns, weights.index, weights, vmin=0, cmap="viridis")
        figure.colorbar(mesh, format=PercentFormatter(1, decimals=1))
        axis.set(title=name, xlabel="observed days before today")
        axis.yaxis.set_major_locator(MaxNLocator(integer=True))
        axis.invert_xaxis()
        axis.grid(visible=False)
    axes[0].set_ylabel("horizon (trading days)")
    return figure
