"""A stage's part of the report: sentences, figures and tables, kept as a folder of plain files.

Each stage draws its own section in its own rule, so that a new day redraws only what it changes.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from volflow.core.tables import PathLike, write_text
from volflow.report.figures import save_figure

CONTENTS = "section.json"


@dataclass
class Section:
    """All text is plain, and is escaped by the page. Paths are relative to the working folder."""

    folder: PathLike
    title: str
    headlines: list[str] = field(default_factory=list)
    """What matters today, a sentence each, for the top of the report."""
    files: list[str] = field(default_factory=list)
    """The result files behind this section."""
    blocks: list[dict[str, Any]] = field(default_factory=list)

    def add_text(self, text: str) -> None:
        self.blocks.append({"type": "text", "text": text})

    def add_figure(self, name: str, figure: Figure, caption: str) -> None:
        path = Path(self.folder, f"{name}.png")
        save_figure(figure, path)
        figure.set_layout_engine("none")  # it is laid out already
        save_figure(figure, path.with_suffix(".pdf"))
        self.blocks.append({"type": "figure", "file": path.name, "caption": caption})

    def add_table(self, table: pd.DataFrame, caption: str) -> None:
        """Headings should carry their units. Floats are shown to four significant digits."""
        rows = [[_cell(value) for value in row] for row in table.itertuples(index=False)]
        columns = [str(column) for column in table.columns]
        self.blocks.append({"type": "table", "columns": columns, "rows": rows, "caption": caption})

    def save(self) -> None:
        contents = asdict(self) | {"folder": str(self.folder)}
        write_text(json.dumps(contents, indent=1), Path(self.folder, CONTENTS))


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)
