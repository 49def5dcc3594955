"""Taking one month's rows out of the staged files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from volflow.market.months import Month
from volflow.market.snapshots import verdicts_of


def rows_path(folder: Path, key: str) -> Path:
    return folder / f"{key}.arrow"


def load_month(month: Month, folder: Path) -> pd.DataFrame:
    """The reader's rows for one month, each with the verdict on its snapshot."""
    batches = []
    for part in month["parts"]:
        verdict_of = dict(zip(part["slots"], part["verdicts"], strict=True))
        with pa.OSFile(str(rows_path(folder, part["key"]))) as file:
            reader = pa.ipc.open_file(file)
            for rows in map(reader.get_batch, part["batches"]):
                verdicts = verdicts_of(rows["slot"].to_numpy(), verdict_of)
                batches.append(rows.append_column("verdict", pa.array(verdicts)))
    table = pa.Table.from_batches(batches)
    del batches
    loaded: pd.DataFrame = table.to_pandas(split_blocks=True, self_destruct=True)
    return loaded
