"""The samples on lavapipe presented as other devices: each gives its stored picture, or names what the device lacks.

By default each sample runs as the minimal device and as one other. `./run test --drivers` runs every picture as each.
"""

import re
from itertools import cycle

import pytest
from devices.mask import masked
from devices.profiles import PROFILES
from samples.test_stored_pictures import CASES, TIME, differences, stored, trilinear  # noqa: F401

import rendergraph as rg

pytestmark = pytest.mark.other_devices
_NEW_CARDS_ONLY = {"lidar|path_tracing|ray_traced_shadows": "accelerationStructure", "meshlets": "meshShader"}
_ON_A_MAC = _NEW_CARDS_ONLY | {"geometry_shader": "geometryShader"}
REFUSED = {  # by the start of a case's name. Every other case must draw.
    "minimal": _ON_A_MAC
    | {
        "bindless": "texture_tables",
        "dataset": "multiDrawIndirect",
        "dynamic_mesh-2|model-3|triangle-3": "fillModeNonSolid",
        "fluid": 'linear filtering of "rg32f"',
        "occlusion_culling-(?!3)": "independentBlend",
        "showcase": 'the format "rgba16"',
        "tessellation": "tessellationShader",
    },
    "apple": _ON_A_MAC,
    "intel_mac": _ON_A_MAC,
    "amd": _NEW_CARDS_ONLY,
    "intel": _NEW_CARDS_ONLY,
}
_TAKE_SECONDS = ("bindless", "fluid", "showcase")


def pytest_generate_tests(metafunc):
    pairs = [(profile, case) for profile in PROFILES for case in CASES]
    if not metafunc.config.getoption("--every-profile"):
        firsts = [case for case in CASES if case.endswith("-1") and not case.startswith(_TAKE_SECONDS)]
        others = cycle(name for name in PROFILES if name != "minimal")
        pairs = sorted(pair for case in firsts for pair in (("minimal", case), (next(others), case)))
    metafunc.parametrize(("profile", "case"), pairs)


@pytest.fixture(scope="module")
def devices():
    """One for each profile, so that its pipelines are made once."""
    opened = {}
    yield opened
    for device in opened.values():
        device.close()


@pytest.mark.usefixtures("trilinear")
def test_a_sample_draws_or_names_what_is_missing(profile, case, devices, shoot):
    if profile not in devices:
        with masked(PROFILES[profile]):
            devices[profile] = rg.Device()
    name, size, settings = CASES[case]
    if missing := [what for cases, what in REFUSED[profile].items() if re.match(cases, case)]:
        with pytest.raises(rg.DeviceError, match=rf"{name}.py:\d+\).*{missing[0]}"):
            shoot(name, size, time=TIME, on=devices[profile], **settings)
    else:
        picture = shoot(name, size, time=TIME, on=devices[profile], **settings)
        assert not differences(picture[..., :3], stored(case))
    devices[profile]._gpu.instance.raise_reports()
