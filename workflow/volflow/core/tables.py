"""Result files. A reader sees a whole file or none, whenever the writer dies."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(text: str, path: PathLike) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """CSV if the name says so, else Parquet."""
    with atomic_path(path) as draft:
        if draft.suffix == ".csv":
            table.to_csv(draft, index=False)
        else:
            table.to_parquet(draft, index=False)


def read_table(path: PathLike, columns: list[str] | None = None) -> pd.DataFrame:
    """What `write_table` wrote."""
    if Path(path).suffix == ".csv":
        return pd.read_csv(path, usecols=columns)
    return pd.read_parquet(path, columns=columns)


def read_tables(paths: Iterable[PathLike], columns: list[str] | None = None) -> pd.DataFrame:
    """Several tables with the same columns, one under the other."""
    return pd.concat([read_table(path, columns) for path in paths], ignore_index=True)
