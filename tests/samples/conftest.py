import dataclasses

import pytest

import rendergraph as rg
from rendergraph.tools import samples


@pytest.fixture
def shoot(device):
    """`shoot(name, size, mode=, time=, read=, camera=, options=, SWITCH=True)` renders a sample as `--out` does.

    It returns the output, or a dict of the images and buffers that `read` lists. What the device lacks skips the test,
    unless `on` names another device.
    """

    def shoot(name, size, *, mode=None, time=0.0, read=(), camera=None, options=None, on=None, **switches):
        sample = samples.load(name)
        sample = dataclasses.replace(sample, camera=camera or sample.camera)
        chosen = [switch for switch, state in (dict.fromkeys(sample.on, True) | switches).items() if state]
        graph, update = sample.start(**options or {})
        wanted = list(read) or [sample.output]
        try:
            with rg.Renderer(graph, size, device=on or device) as renderer:
                for now in sample.moments(size, mode=mode, time=time, switches=chosen):
                    update(now)
                    frame = renderer.render(read=wanted)
                results = {name: frame[name].copy() for name in wanted}
        except rg.DeviceError as error:
            if " lacks" in str(error) and not on:
                pytest.skip(str(error))
            raise
        return results if read else results[sample.output]

    return shoot
