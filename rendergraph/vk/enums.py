"""Vulkan's value for each option that users spell as a string."""

from collections.abc import Callable

from rendergraph.core.stages import TOPOLOGIES
from rendergraph.vk.api import vk


def _enum(prefix: str, **spelled: str) -> Callable[[str], int]:
    """An option stands for the constant of its own name in capitals, unless `spelled` names another."""
    return lambda option: int(getattr(vk, f"{prefix}_{spelled.get(option, option.upper())}"))


address_mode = _enum("SAMPLER_ADDRESS_MODE", mirror="MIRRORED_REPEAT", clamp="CLAMP_TO_EDGE", border="CLAMP_TO_BORDER")
blend_factor = _enum("BLEND_FACTOR")
blend_op = _enum("BLEND_OP")
compare_op = _enum("COMPARE_OP", less_equal="LESS_OR_EQUAL", greater_equal="GREATER_OR_EQUAL")
cull_mode = _enum("CULL_MODE", front="FRONT_BIT", back="BACK_BIT")
front_face = _enum("FRONT_FACE", ccw="COUNTER_CLOCKWISE", cw="CLOCKWISE")
mipmap_mode = _enum("SAMPLER_MIPMAP_MODE")
polygon_mode = _enum("POLYGON_MODE")
stencil_op = _enum(
    "STENCIL_OP",
    increment="INCREMENT_AND_CLAMP",
    decrement="DECREMENT_AND_CLAMP",
    increment_wrap="INCREMENT_AND_WRAP",
    decrement_wrap="DECREMENT_AND_WRAP",
)
texel_filter = _enum("FILTER")
topology = _enum("PRIMITIVE_TOPOLOGY", **{name: row.vulkan for name, row in TOPOLOGIES.items()})
