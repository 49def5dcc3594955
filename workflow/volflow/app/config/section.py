"""What all sections of the config have in common."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Fields have no defaults: those live in config.yaml alone."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Sizes = TypeVar("Sizes")


class ByPreset(Section, Generic[Sizes]):
    """Settings that come in two sizes. A rule is given only the one in force."""

    quick: Sizes
    full: Sizes

    def at(self, preset: Literal["quick", "full"]) -> Sizes:
        return self.quick if preset == "quick" else self.full
