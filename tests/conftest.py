import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def validation_dir():
    """The folder of published tables and real chains, which are not ours to ship."""
    if not (folder := os.environ.get("VOLFLOW_VALIDATION_DIR")):
        pytest.skip("VOLFLOW_VALIDATION_DIR is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def reference(validation_dir):
    """Reads a published table by name."""
    return lambda name: pd.read_csv(validation_dir / "reference" / f"{name}.csv")
