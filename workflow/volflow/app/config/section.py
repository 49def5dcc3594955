"""What all sections of the config have in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Fields have no defaults: those live in config.yaml alone."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
