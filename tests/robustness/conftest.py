import gc

import pytest
from robustness.faults import Driver


@pytest.fixture
def driver(device, monkeypatch):
    """Sees every Vulkan call from here on. The cycle collector is off, so nothing is freed by luck."""
    gc.collect()
    device._gpu.collect()
    gc.disable()
    yield Driver(monkeypatch)
    gc.enable()
