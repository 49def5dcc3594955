"""Small summaries of what each file holds for each slot. They add up in any order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from volflow.market.calendar import closing_time
from volflow.market.contracts import root_of, underlying_of
from volflow.market.dating import trading_days
from volflow.market.rows import NAMED, Rows, run_starts

Hashes = NDArray[np.uint64]

_SKETCH_SIZE = 128
_INFORMATIVE_PRICE = 0.25  # cheaper quotes often stay the same from one day to the next
_WORTHLESS_ASK = 5e-4  # of the strike


@dataclass(frozen=True)
class Piece:
    slot: int
    rows: int
    open_contracts: int
    """Rows that had not expired."""
    live: int
    """Open contracts with a bid, or too worthless for one but properly offered."""
    priced: int
    content: int
    """The sum of the rows' hashes."""
    sketch: dict[int, int] = field(repr=False)
    """The contracts with the smallest hashes, each with a hash of its price or 0. Every file picks
    the same ones, so two sketches show whether their snapshots overlap, and whether they agree."""

    def __add__(self, other: "Piece") -> "Piece":
        sketch = self.sketch | other.sketch
        sketch |= {c: max(q, other.sketch[c]) for c, q in self.sketch.items() if c in other.sketch}
        return Piece(
            self.slot,
            self.rows + other.rows,
            self.open_contracts + other.open_contracts,
            self.live + other.live,
            self.priced + other.priced,
            (self.content + other.content) % 2**64,
            dict(sorted(sketch.items())[:_SKETCH_SIZE]),
        )

    @property
    def day(self) -> date:
        """The trading day that it belongs to."""
        (day,) = trading_days(np.array([self.slot], np.int32))
        return date.fromisoformat(np.datetime_as_string(day, "D"))


def summarise(rows: Rows, pieces: dict[int, Piece], price: str, underlying: str | None) -> None:
    """Add a batch to the pieces of its file, which are keyed by slot."""
    bid, ask = (rows["last"],) * 2 if price == "last" else (rows["bid"], rows["ask"])
    unexpired = closing_time(rows["expiry"]) > rows["moment"]
    if underlying:
        unexpired &= rows.concern(underlying_of(root_of(underlying)))
    priced = unexpired & (bid > 0)
    offered = (ask > 0) & (ask <= np.maximum(0.1, _WORTHLESS_ASK * rows["strike"]))
    live = unexpired if price == "last" else priced | (unexpired & offered)

    names = pd.util.hash_array(np.array(rows.names, object), categorize=False)
    columns = rows.columns | {name: names[rows[name]] for name in NAMED}
    contract = _hash(*(columns.pop(name) for name in ("root", "expiry", "strike", "sign")))
    content = _hash(contract, *columns.values())
    for slot, members in _by_slot(rows["slot"]):
        lowest = _lowest(contract[members])
        bids, asks = bid[members][lowest], ask[members][lowest]
        quotes = np.where(bids >= _INFORMATIVE_PRICE, _hash(bids, asks), 0)
        sketch = dict(sorted(zip(contract[members][lowest].tolist(), quotes.tolist(), strict=True)))
        piece = Piece(
            slot,
            rows=len(unexpired[members]),
            open_contracts=int(np.count_nonzero(unexpired[members])),
            live=int(np.count_nonzero(live[members])),
            priced=int(np.count_nonzero(priced[members])),
            content=int(content[members].sum()),
            sketch=sketch,
        )
        pieces[slot] = pieces[slot] + piece if slot in pieces else piece


def _by_slot(slots: NDArray[np.int32]) -> Iterator[tuple[int, slice | NDArray[np.intp]]]:
    if (slots == slots[0]).all():
        yield int(slots[0]), slice(None)
        return
    order = np.argsort(slots, kind="stable")
    for members in np.split(order, run_starts(slots[order])[1:]):
        yield int(slots[members[0]]), members


def _lowest(contracts: Hashes) -> NDArray[np.intp]:
    """The rows of the contracts that belong in a sketch."""
    ordered = np.sort(contracts)
    return np.flatnonzero(contracts <= ordered[run_starts(ordered)[:_SKETCH_SIZE][-1]])


def _hash(*columns: NDArray[Any]) -> Hashes:
    """A 64-bit hash of each row, by multiply and shift."""
    state, shifted = np.zeros((2, len(columns[0])), np.uint64)
    for values in columns:
        state ^= values.view(f"u{values.itemsize}")
        state *= np.uint64(0x9E3779B97F4A7C15)
        state ^= np.right_shift(state, 29, out=shifted)
    hashes: Hashes = state
    return hashes
