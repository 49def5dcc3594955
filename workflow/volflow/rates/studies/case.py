"""A case: a product in a model, with the samples to learn it from and the test to judge it by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from volflow.rates.catalogue import Entry, build_model, build_product
from volflow.rates.pricing.engine import Engine
from volflow.rates.pricing.exercise import with_exercise_rule
from volflow.rates.pricing.generators import Generator
from volflow.rates.pricing.references import reference_values
from volflow.rates.products.product import Product
from volflow.rates.studies.samples import MarketView
from volflow.rates.studies.states import BurnIn, Design, Range

TEST_POINTS = 256
_CLOUD_POINTS = 1024


def set_up(entry: Entry, seed: int) -> tuple[Engine, Product]:
    """From an entry with a `model`, a `product`, a `generator` and `jumps`."""
    model = build_model(entry["model"])
    engine = Engine(model, Generator(entry["generator"], seed), entry["jumps"])
    return engine, build_product(entry["product"], model)


@dataclass(frozen=True)
class Case:
    engine: Engine
    product: Product
    design: Design

    @classmethod
    def of(cls, entry: Entry, seed: int) -> "Case":
        states = entry["states"]
        design = BurnIn(states) if isinstance(states, float) else Range(*states)
        return cls(*set_up(entry, seed), design)

    @cached_property
    def view(self) -> MarketView:
        cloud = self.design.test(self.engine.named("cloud"), _CLOUD_POINTS)
        return MarketView(self.engine.model, self.product, cloud)

    def samples(self, counts: Sequence[int], seeds: int) -> pd.DataFrame:
        """An independent training set for each count and seed."""
        sets = []
        for seed in range(seeds):
            for count in counts:
                engine = self.engine.named("training", seed, count)
                states = self.design.training(engine, count)
                view = replace(self.view, product=with_exercise_rule(engine, self.product, states))
                table = view.sample(engine, states).table(view.names)
                sets.append(table.assign(seed=seed, samples=count))
        return pd.concat(sets, ignore_index=True)

    def test(self, pairs: int) -> pd.DataFrame:
        """Reference prices and risks. Those that need paths take `pairs` of their own each."""
        engine = Engine(self.engine.model, Generator("sobol", self.engine.generator.seed))
        states = self.design.test(engine.named("test"), TEST_POINTS)
        reference = reference_values(engine.named("reference"), self.product, states, pairs)
        return self.view.restate(states, *reference).table(self.view.names)
