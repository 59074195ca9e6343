import numpy as np
import pytest
from rays.caster import needs


@pytest.fixture
def rng(device):
    """For the tests that trace rays, which a device without them skips."""
    needs(device, "ray_pipelines")
    return np.random.default_rng(5)
