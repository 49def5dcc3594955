"""What a user can say about a chain file that the file does not say itself."""

from collections.abc import Mapping
from dataclasses import field
from datetime import date, time
from typing import Literal

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

Field = Literal[
    "date", "time", "contract", "root", "underlying", "expiry", "strike", "kind", "bid", "ask",
    "last", "last_trade", "volume", "open_interest", "vendor_iv", "spot", "spot_bid", "spot_ask",
    "exercise", "settlement", "non_standard",
]  # fmt: skip


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class ReadOptions:
    """None means: work it out from the file, or stop with a message."""

    columns: Mapping[Field, str] = field(default_factory=dict)
    price: Literal["mid", "last"] = "mid"
    underlying: str | None = None
    quote_date: date | None = None
    quote_time: time | None = None
    timezone: str = "America/New_York"
    date_order: Literal["month-first", "day-first"] | None = None
    decimal_mark: Literal["point", "comma"] | None = None
