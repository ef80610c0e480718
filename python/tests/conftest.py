from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture
def linear():
    """Half of the cells are zero, and the columns differ in scale and mean."""
    random = np.random.default_rng(0)
    x = random.normal(0.5, 1, (83, 12)) * (random.random((83, 12)) < 0.5) * random.uniform(0.5, 3, 12)
    return x, 3 + x[:, :4] @ [1.0, -1.0, 0.5, 0.3] + random.normal(size=83)
