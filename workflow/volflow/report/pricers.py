"""The report's sections on the classical pricers: on textbook cases, and on a market's quotes."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from volflow.report.figures import BLUE, GREY, ORANGE, panels
from volflow.report.section import Section

_PRICERS = {
    "black_scholes": "Black-Scholes",
    "monte_carlo": "Monte Carlo",
    "monte_carlo_error": "its standard error",
    "tree": "tree",
    "quantlib": "QuantLib",
    "american_tree": "American: tree",
    "american_quantlib": "American: QuantLib's tree",
}
_CHECKS = {
    "black_scholes": "quantlib",
    "monte_carlo": "quantlib",
    "tree": "quantlib",
    "american_tree": "american_quantlib",
}
_METHODS = {"none": "plain", "crr": "CRR", "quantlib": "QuantLib's"}
_MOST_DOTS = 3000


def add_textbook(section: Section, prices: pd.DataFrame, convergence: pd.DataFrame) -> None:
    european = prices[["black_scholes", "monte_carlo", "tree", "quantlib"]]
    widest = (european.max(axis=1) - european.min(axis=1)).max()
    section.add_text(
        f"On {len(prices)} textbook cases the closed form, the Monte Carlo, the tree and QuantLib "
        f"differ by at most {widest:.2g}."
    )
    headings = [heading for name, heading in _PRICERS.items() if name != "monte_carlo_error"]
    section.add_table(
        prices.rename(columns=_PRICERS), "Prices of the textbook cases.", prices=headings
    )
    caption = "RMS error against the closed form, by size and by the time for one option."
    section.add_figure("convergence", _convergence(convergence), caption)


def add_parity(section: Section, gaps: pd.DataFrame) -> None:
    if gaps.empty:
        section.add_text("No strike has bids and asks for both kinds, so parity cannot be checked.")
        return
    broken = (gaps["low"] > 0) | (gaps["high"] < 0)
    section.add_text(
        f"Put-call parity holds within the bids and asks at {1 - broken.mean():.1%} of "
        f"{len(gaps):,} strikes, against the forwards and discount factors that the quotes imply. "
        "American quotes first lose their early-exercise premium."
    )
    figure, (ax,) = panels()
    for rows, colour, label in ((~broken, GREY, "holds"), (broken, ORANGE, "broken")):
        part = _thinned(gaps[rows])
        ax.vlines(
            part["strike"] / part["forward"], part["low"], part["high"], colour, lw=0.5, label=label
        )
    ax.axhline(0, c=BLUE)
    ax.set(xlim=(0.7, 1.3), xlabel="strike / forward", ylabel="call - put - D (F - K)")
    reach = 2 * gaps[["low", "high"]].abs().max(axis=1).quantile(0.9) + 1e-6
    ax.set_ylim(-reach, reach)  # stale quotes can be a hundred times further out
    ax.legend()
    caption = (
        "Each synthetic forward from its bid to its ask. A bar that misses zero breaks parity."
    )
    section.add_figure("parity", figure, caption)


def add_market_prices(section: Section, prices: pd.DataFrame, vols: pd.DataFrame) -> None:
    gaps = pd.DataFrame({_PRICERS[a]: (prices[a] - prices[b]).abs() for a, b in _CHECKS.items()})
    table = gaps.agg(["mean", "max"]).T.set_axis(["mean gap", "largest gap"], axis=1)
    caption = (
        f"Against QuantLib on {len(prices)} of the day's quotes, in price, at the surface's vols."
    )
    section.add_table(table.reset_index(names="pricer"), caption)

    figure, (left, right) = panels(1, 2, height=3.3)
    model = prices["american_tree"].where(prices["exercise"] == "american", prices["black_scholes"])
    for kind, colour in (("call", BLUE), ("put", ORANGE)):
        rows, quotes = prices["kind"] == kind, _thinned(vols[vols["kind"] == kind])
        left.loglog(prices["price"][rows], model[rows], ".", c=colour, ms=4, label=f"{kind}s")
        right.plot(100 * quotes["iv"], 100 * quotes["vendor_iv"], ".", c=colour, ms=2)
    left.axline((1, 1), (10, 10), c=GREY, lw=0.7)
    left.set(xlabel="market price", ylabel="model price")
    left.legend()
    top = 100 * np.nan_to_num(vols["iv"].quantile(0.99), nan=1.0)
    right.axline((0, 0), slope=1, c=GREY, lw=0.7)
    right.set(xlim=(0, top), ylim=(0, top), xlabel="our vol, %", ylabel="vendor's vol, %")
    gap = 100 * (vols["iv"] - vols["vendor_iv"]).abs().dropna()
    right.set(
        title=f"median gap {gap.median():.2f} points" if len(gap) else "the files have no vols"
    )
    caption = "Prices from the surface against the market's, and our vols against the vendor's."
    section.add_figure("market", figure, caption)


def _thinned(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:: 1 + len(table) // _MOST_DOTS]


def _convergence(convergence: pd.DataFrame) -> Figure:
    figure, (by_size, by_time) = panels(1, 2, height=3.4)
    for (family, method), rows in convergence.groupby(["family", "method"], sort=False):
        label = f"{_METHODS.get(str(method), method)} {_PRICERS[str(family)]}"
        style = "o--" if method == "quantlib" else "o-"
        by_size.loglog(rows["size"], rows["rmse"], style, ms=3, label=label)
        by_time.loglog(1000 * rows["seconds"], rows["rmse"], style, ms=3)
    by_size.set(xlabel="paths or steps", ylabel="RMS error")
    by_time.set(xlabel="milliseconds")
    by_size.legend()
    return figure
