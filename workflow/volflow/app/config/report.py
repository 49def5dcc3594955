"""The `report` section."""

from pydantic import PositiveInt

from volflow.app.config.section import Section


class Report(Section):
    explorer_days: PositiveInt
