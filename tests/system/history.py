"""The tiny config, on just enough days for the forecasts to run."""

import yaml

from workflow.runs import TINY

DAYS = 67  # the 66th is a holiday, which would add nothing


def history_folder(folder):
    config = yaml.safe_load(TINY.read_text()) | {"sample": {"days": DAYS}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder
