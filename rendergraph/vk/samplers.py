"""Samplers."""

from typing import Any

from rendergraph.core.state import Sampler, axis_wraps
from rendergraph.vk import enums
from rendergraph.vk.api import struct, vk
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.limits import Demand, check_limits

_BUILT_IN_BORDERS = {(0, 0, 0, 0): "TRANSPARENT_BLACK", (0, 0, 0, 1): "OPAQUE_BLACK", (1, 1, 1, 1): "OPAQUE_WHITE"}


def make_sampler(gpu: Gpu, sampler: Sampler, integer: bool, alive: int, where: str) -> Handle:
    """`integer` is whether its textures hold integers, and `alive` how many other samplers there are."""
    demands = [
        Demand("the size of a sampler's lod_bias", abs(sampler.lod_bias), "maxSamplerLodBias", "Use less, or lod=."),
        Demand("the number of different samplers", alive + 1, "maxSamplerAllocationCount", "Share some."),
    ]
    if sampler.lod_bias:
        gpu.require("samplerMipLodBias", f"{where}: a sampler's lod_bias")
    if sampler.compare:
        gpu.require("mutableComparisonSamplers", f"{where}: a sampler that compares")
    check_limits(gpu, demands, where)
    filter, anisotropy = enums.texel_filter(sampler.filter), min(sampler.anisotropy, gpu.limits.maxSamplerAnisotropy)
    u, v, w = map(enums.address_mode, axis_wraps(sampler))
    lowest, highest = sampler.lod if isinstance(sampler.lod, tuple) else (0, vk.LOD_CLAMP_NONE)
    return gpu.create(
        "Sampler",
        str(sampler),
        magFilter=enums.texel_filter(sampler.mag_filter or sampler.filter),
        minFilter=filter,
        mipmapMode=enums.mipmap_mode(sampler.mip_filter or sampler.filter),
        addressModeU=u,
        addressModeV=v,
        addressModeW=w,
        mipLodBias=sampler.lod_bias,
        anisotropyEnable=anisotropy > 1 and "samplerAnisotropy" in gpu.adapter.features,
        maxAnisotropy=anisotropy,
        compareEnable=sampler.compare is not None,
        compareOp=enums.compare_op(sampler.compare or "never"),
        minLod=lowest,
        maxLod=highest,
        **_border(gpu, sampler, integer, where) if "border" in axis_wraps(sampler) else {},
    )


def _border(gpu: Gpu, sampler: Sampler, integer: bool, where: str) -> dict[str, Any]:
    color: Any = sampler.border or (float(bool(sampler.compare)),) * 4
    kind = "INT" if integer else "FLOAT"
    if color in _BUILT_IN_BORDERS:
        return {"borderColor": getattr(vk, f"BORDER_COLOR_{kind}_{_BUILT_IN_BORDERS[color]}")}
    for feature in ("customBorderColors", "customBorderColorWithoutFormat"):
        gpu.require(feature, f"{where}: a border that is not transparent, black or white")
    value = {"uint32": [round(part) % 2**32 for part in color]} if integer else {"float32": color}
    return {
        "borderColor": getattr(vk, f"BORDER_COLOR_{kind}_CUSTOM_EXT"),
        "pNext": struct("SamplerCustomBorderColorCreateInfoEXT", customBorderColor=value),
    }
