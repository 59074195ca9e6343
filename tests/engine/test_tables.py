"""The tables of stages and options, against the constants of Vulkan's own header."""

from typing import get_args

import pytest

from rendergraph.core import state
from rendergraph.core.stages import STAGE_OF_MODEL, STAGE_OF_SUFFIX, STAGES, Stage, Topology
from rendergraph.vk import enums
from rendergraph.vk.api import vk


def test_each_stage_has_a_row_of_its_own():
    assert tuple(STAGES) == get_args(Stage) == tuple(STAGE_OF_MODEL.values())
    assert len(STAGE_OF_SUFFIX) == sum(len(info.suffixes) for info in STAGES.values())


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_has_vulkans_bits(stage):
    info, name = STAGES[stage], stage.replace("tess_", "tessellation_").replace("ray_generation", "raygen").upper()
    runs_in, vendor = ("RAY_TRACING", "_KHR") if info.pipeline == "ray" else (name, "_EXT" * info.meshes)
    assert info.bit == getattr(vk, f"SHADER_STAGE_{name}_BIT{vendor}")
    assert info.runs_in == getattr(vk, f"PIPELINE_STAGE_{runs_in}_SHADER_BIT{vendor}")


@pytest.mark.parametrize(
    ("options", "value_of"),
    [
        (state.Wrap, enums.address_mode),
        (state.Factor, enums.blend_factor),
        (state.BlendOp, enums.blend_op),
        (state.Compare, enums.compare_op),
        (state.Cull, enums.cull_mode),
        (state.Front, enums.front_face),
        (state.Filter, enums.mipmap_mode),
        (state.Filter, enums.texel_filter),
        (state.Polygon, enums.polygon_mode),
        (state.StencilOp, enums.stencil_op),
        (Topology, enums.topology),
    ],
)
def test_each_option_has_a_value_of_its_own(options, value_of):
    assert len({value_of(option) for option in get_args(options)}) == len(get_args(options))
