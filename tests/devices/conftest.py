from contextlib import ExitStack

import pytest
from devices.mask import masked

import rendergraph as rg


@pytest.fixture
def device_as(device):
    """`device_as(profile)` opens lavapipe as another device, whose `mask` it also has. Closing it checks validation."""
    with ExitStack() as opened:

        def open_as(profile):
            with masked(profile) as mask:
                other = opened.enter_context(rg.Device())
            other.mask = mask
            return other

        yield open_as
