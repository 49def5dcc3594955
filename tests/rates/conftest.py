import pytest

from volflow.app.config.settings import load_settings
from volflow.rates.catalogue import build_model, build_product


@pytest.fixture(scope="session")
def rates():
    return load_settings({}).rates


@pytest.fixture(scope="session")
def model_entry(rates):
    """A model of the default config, with some terms changed."""
    return lambda name, **terms: rates.models[name].model_dump() | terms


@pytest.fixture(scope="session")
def model(model_entry):
    return lambda name, **terms: build_model(model_entry(name, **terms))


@pytest.fixture(scope="session")
def product(rates, model):
    """A product of the default config. A strike of par is Vasicek's."""
    return lambda name, **terms: build_product(
        rates.products[name].model_dump() | terms, model("vasicek")
    )
