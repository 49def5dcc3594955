"""Random streams named by what they are for, so that no result depends on the order of jobs."""

import hashlib

import numpy as np


def derive_seed(seed: int, *labels: str | int) -> int:
    """A 63-bit seed for the stream called `labels` in the run with `seed`."""
    name = "\0".join(str(part) for part in (seed, *labels))
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) >> 1


def generator(seed: int, *labels: str | int) -> np.random.Generator:
    """The stream called `labels` in the run with `seed`."""
    return np.random.default_rng(derive_seed(seed, *labels))
