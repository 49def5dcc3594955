"""Which snapshots stand for which trading days, settled from small summaries of the files.

A slot is one part of one calendar day: before the open, the session, or the evening. What a file
holds for a slot is a piece. Pieces of a slot that share no contract, such as calls and puts saved
apart, are one snapshot.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import IntEnum
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from volflow.core.errors import InputError
from volflow.market.calendar import OPENING, closing_time, last_session, quote_time, trading_day
from volflow.market.contracts import root_of, underlying_of
from volflow.market.dating import Dating

UNDATED = -1
_PRE_OPEN, _SESSION, _EVENING = range(3)
_AFTER_THE_BELL = np.timedelta64(30, "m")  # options trade until 16:15, and feeds lag
_SKETCH_SIZE = 128
_INFORMATIVE_PRICE = 0.25  # cheaper quotes often stay the same from one day to the next
_WORTHLESS_ASK = 5e-4  # of the strike


class Verdict(IntEnum):
    KEPT = 0
    NO_MARKET = 1
    """Most contracts have no bid, as outside trading hours."""
    TOO_FEW_QUOTES = 2
    HOLIDAY_COPY = 3
    REPEATED_DAY = 4
    SUPERSEDED = 5


@dataclass(frozen=True)
class SnapshotRules:
    min_bid_share: float = 0.5
    min_quotes: int = 0


@dataclass
class Piece:
    """A summary that adds up over batches and files, in any order."""

    slot: int
    rows: int = 0
    open_contracts: int = 0
    """Rows that had not expired."""
    live: int = 0
    """Open contracts with a bid, or too worthless for one but properly offered."""
    priced: int = 0
    content: int = 0
    """The sum of the rows' hashes."""
    sketch: dict[int, int] = field(default_factory=dict)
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
        return date.fromisoformat(np.datetime_as_string(days_of(np.array([self.slot]))[0], "D"))

    @property
    def on_closed_day(self) -> bool:
        stamped = np.array([self.slot // 3], "datetime64[D]")
        return bool(last_session(stamped) != stamped)


def slots_of(quotes: pd.DataFrame) -> NDArray[np.int32]:
    stamp, dating = quotes["stamp"].to_numpy(), quotes["dating"].to_numpy()
    timed = dating & Dating.NO_TIME == 0
    number = stamp.view(np.int64) // 86_400
    early = timed & (stamp < (number * 86_400).view(stamp.dtype) + OPENING)
    late = (dating & Dating.LATEST_TRADE == 0) & (stamp > closing_time(stamp) + _AFTER_THE_BELL)
    slots = 3 * number + _SESSION - early + (late & timed & ~early)
    return np.where(np.isnat(trading_day(stamp, timed)), UNDATED, slots).astype(np.int32)


def days_of(slots: NDArray[np.integer]) -> NDArray[np.datetime64]:
    """The trading day of each slot, or NaT."""
    number = slots.astype(np.int64) // 3 - (slots % 3 == _PRE_OPEN)
    return last_session((number * 86_400).view("datetime64[s]"))


def verdicts_of(slots: NDArray[np.integer], verdicts: Mapping[int, int]) -> NDArray[np.int8]:
    codes, distinct = pd.factorize(slots)
    return np.array([verdicts[slot] for slot in distinct.tolist()], dtype=np.int8)[codes]


def summarise(
    quotes: pd.DataFrame, pieces: dict[int, Piece], price: str, underlying: str | None
) -> None:
    """Add a batch, which has its `slot` column, to the pieces of its file."""
    column = {name: quotes[name].to_numpy() for name in quotes if quotes[name].dtype != "str"}
    trades = price == "last"
    bid, ask = (column["last"],) * 2 if trades else (column["bid"], column["ask"])
    moment = quote_time(column["stamp"], column["dating"] & Dating.NO_TIME == 0)
    unexpired = closing_time(column["expiry"]) > moment
    if underlying:
        unexpired &= quotes["underlying"].isin([underlying_of(root_of(underlying)), ""])
    priced = unexpired & (bid > 0)
    offered = (ask > 0) & (ask <= np.maximum(0.1, _WORTHLESS_ASK * column["strike"]))
    live = unexpired if trades else priced | (unexpired & offered)
    root = _hash_words(quotes["root"])
    contract = _hash(root, column["expiry"], column["strike"], column["sign"])
    quote = np.where(bid >= _INFORMATIVE_PRICE, _hash(bid, ask), 0)
    content = _hash(root, _hash_words(quotes["underlying"]), *column.values())

    order = np.argsort(column["slot"], kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(column["slot"][order])) + 1):
        slot = int(column["slot"][rows[0]])
        counts = [int(values[rows].sum()) for values in (unexpired, live, priced, content)]
        piece = Piece(slot, len(rows), counts[0], counts[1], counts[2], counts[3])
        lowest = rows[contract[rows] <= np.unique(contract[rows])[:_SKETCH_SIZE][-1]]
        lowest = lowest[np.argsort(quote[lowest])]
        piece.sketch = dict(zip(contract[lowest].tolist(), quote[lowest].tolist(), strict=True))
        pieces[slot] = pieces[slot] + piece if slot in pieces else piece


def settle(pieces: Sequence[Piece], rules: SnapshotRules) -> list[Verdict]:
    """The verdict on each piece."""
    verdicts = [Verdict.KEPT] * len(pieces)
    by_day = defaultdict(list)
    for members, snapshot in _snapshots(pieces):
        by_day[snapshot.day].append((members, snapshot))
    previous = None
    for _, candidates in sorted(by_day.items()):
        judged = _judge_day([snapshot for _, snapshot in candidates], previous, rules)
        kept = [s for (_, s), verdict in zip(candidates, judged, strict=True) if not verdict]
        previous = sum(kept[1:], kept[0]) if kept else previous
        for (members, _), verdict in zip(candidates, judged, strict=True):
            for member in members:
                verdicts[member] = verdict
    return verdicts


def refusal(snapshot: Piece, rules: SnapshotRules) -> tuple[Verdict, str] | None:
    """Why a snapshot is of no use, whatever else the market holds."""
    if snapshot.live < rules.min_bid_share * snapshot.open_contracts:
        share = 1 - snapshot.priced / snapshot.open_contracts
        return Verdict.NO_MARKET, (
            f"{share:.0%} of its contracts have a zero bid, as when the market is closed. "
            "Take snapshots between 10:00 and 15:45 New York time"
        )
    if snapshot.open_contracts and snapshot.priced < rules.min_quotes:
        return Verdict.TOO_FEW_QUOTES, (
            f"too few quotes: {snapshot.priced} with a bid, and `cleaning.min_quotes` is "
            f"{rules.min_quotes}"
        )
    return None


def require_usable_day(
    pieces: Sequence[Piece], files: Sequence[Path], rules: SnapshotRules
) -> None:
    """Fail with the reasons if every snapshot is refused. `files` has the source of each piece."""
    reasons = []
    for members, snapshot in _snapshots(pieces):
        if not (refused := refusal(snapshot, rules)):
            return
        reasons.append(f"{files[members[0]]}, {snapshot.day}: {refused[1]}")
    if not reasons:
        reasons = [f"{files[0]}: no date in it can be read" if files else "there are no quotes"]
    more = [f"and {len(reasons) - 5} more"] if len(reasons) > 5 else []
    raise InputError("\n  ".join(["no day is usable:", *reasons[:5], *more]))


def _snapshots(pieces: Sequence[Piece]) -> Iterator[tuple[list[int], Piece]]:
    dated = [i for i, piece in enumerate(pieces) if piece.slot != UNDATED]
    dated.sort(key=lambda i: (pieces[i].slot, -pieces[i].live, pieces[i].content))
    for _, members in groupby(dated, key=lambda i: pieces[i].slot):
        groups: list[list[int]] = []
        for i in members:
            shares = (any(pieces[i].sketch.keys() & pieces[j].sketch for j in g) for g in groups)
            home = next((g for g, shared in zip(groups, shares, strict=True) if not shared), None)
            if home is None:
                groups.append([i])
            else:
                home.append(i)
        for first, *rest in groups:
            yield [first, *rest], sum((pieces[i] for i in rest), pieces[first])


def _judge_day(
    snapshots: list[Piece], previous: Piece | None, rules: SnapshotRules
) -> list[Verdict]:
    """Of the usable snapshots, which come in order of time, those of the first slot are kept."""
    verdicts, chosen = [], None
    for snapshot in snapshots:
        if chosen is not None and snapshot.slot != chosen:
            verdict = Verdict.HOLIDAY_COPY if snapshot.on_closed_day else Verdict.SUPERSEDED
        elif refused := refusal(snapshot, rules):
            verdict = refused[0]
        elif previous and _repeats(snapshot, previous):
            verdict = Verdict.REPEATED_DAY
        else:
            verdict, chosen = Verdict.KEPT, snapshot.slot if snapshot.open_contracts else chosen
        verdicts.append(verdict)
    return verdicts


def _repeats(snapshot: Piece, previous: Piece) -> bool:
    pairs = [(q, previous.sketch[c]) for c, q in snapshot.sketch.items() if c in previous.sketch]
    same = [new == old for new, old in pairs if new or old]
    return len(same) >= 5 and sum(same) >= 0.97 * len(same)


def _hash_words(column: "pd.Series[str]") -> NDArray[np.uint64]:
    codes, names = pd.factorize(column)
    return pd.util.hash_array(names.to_numpy(object))[codes]


def _hash(*columns: NDArray[np.generic]) -> NDArray[np.uint64]:
    """A 64-bit hash of each row, by multiply and shift."""
    state = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        state ^= values.view(np.uint64) if values.itemsize == 8 else values.astype(np.uint64)
        state *= np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
    return state
