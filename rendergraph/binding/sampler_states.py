"""The `Sampler` that an HLSL state block describes, such as `Filter = MIN_MAG_MIP_POINT; AddressU = Wrap;`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, get_args

from rendergraph.core.errors import Error, quoted
from rendergraph.core.state import Compare, Sampler

_FILTERS = {"point": "nearest", "linear": "linear", "anisotropic": "linear", "none": "nearest"}
_WRAPS = {"wrap": "repeat", "mirror": "mirror", "clamp": "clamp", "border": "border"}
_COMPARISONS = {name.replace("_", ""): name for name in get_args(Compare)}
_PREFIX = re.compile(r"^(?:d3d1\d_)?(?:filter_|texture_address_)?(?:comparison_)?(?:func_)?|^d3dt[a-z]+_")
_PARTS = ("minfilter", "magfilter", "mipfilter")
_KEYS = {
    *("filter", *_PARTS, "addressu", "addressv", "addressw", "bordercolor", "comparisonfunc", "maxanisotropy"),
    *("miplodbias", "minlod", "maxlod", "texture"),
}
_LAST_LOD = 1000.0  # Vulkan's VK_LOD_CLAMP_NONE


@lru_cache(256)
def sampler_of(block: str, compares: bool) -> Sampler:
    """Raises ValueError for a state that has no counterpart. One that is not given is as in a plain `Sampler`."""
    states = {key: _PREFIX.sub("", value, 1) for key, value in re.findall(r"(\w+)=([^;]*);", block.lower())}
    if unknown := sorted(states.keys() - _KEYS):
        raise ValueError(f"{quoted(unknown)} is no sampler state")
    filters = {**dict.fromkeys(_PARTS, "linear"), **_split_filter(states.get("filter", "min_mag_mip_linear")), **states}
    smaller, larger, mips = (_choice(filters, part, _FILTERS) for part in _PARTS)
    is_anisotropic = "anisotropic" in (filters["minfilter"], filters["magfilter"])
    first, last = (_numbers(states, key, default)[0] for key, default in (("minlod", 0), ("maxlod", _LAST_LOD)))
    last = 0 if filters["mipfilter"] == "none" else min(last, _LAST_LOD)
    wraps = tuple(_choice({key: "clamp", **states}, key, _WRAPS) for key in ("addressu", "addressv", "addressw"))
    try:
        return Sampler(
            smaller,
            wraps,
            mag_filter=None if larger == smaller else larger,
            mip_filter=None if mips == smaller else mips,
            anisotropy=max(1, _numbers(states, "maxanisotropy", 16)[0]) if is_anisotropic else 1,
            compare=_choice({"comparisonfunc": "lessequal", **states}, "comparisonfunc", _COMPARISONS)
            if compares
            else None,
            lod=None if (max(first, 0), last) == (0, _LAST_LOD) else (max(first, 0), last),
            lod_bias=_numbers(states, "miplodbias", 0)[0],
            border=_border(states) if "border" in wraps else None,
        )
    except Error as error:
        raise ValueError(str(error).rstrip(".")) from None


def _split_filter(name: str) -> dict[str, str]:
    """In "min_point_mag_mip_linear", each filter is for the parts that precede it."""
    name = "min_mag_mip_anisotropic" if name == "anisotropic" else name
    groups = re.findall(r"((?:min_|mag_|mip_)+)(point|linear|anisotropic)_?", name)
    found = {f"{part}filter": kind for parts, kind in groups for part in parts.split("_")[:-1]}
    if len(found) != 3 or "_".join(parts + kind for parts, kind in groups) != name:
        raise ValueError(f"Filter cannot be {name.upper()}")
    return found


def _choice(states: Mapping[str, str], key: str, choices: Mapping[str, Any]) -> Any:
    if (value := states[key].replace("_", "")) not in choices:
        raise ValueError(f"{key} cannot be {states[key].upper()}")
    return choices[value]


def _numbers(states: Mapping[str, str], key: str, default: float) -> list[float]:
    """One number, or those of `float4(...)`."""
    text = re.sub(r"^\w*\(|\)$", "", states.get(key, str(default)))
    try:
        return [_LAST_LOD if part.endswith("_max") else float(part.rstrip("f")) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"{key} needs numbers, not {states[key]}") from None


def _border(states: Mapping[str, str]) -> tuple[float, ...] | None:
    if "bordercolor" not in states:
        return None
    if re.fullmatch(r"0x[0-9a-f]{1,8}", states["bordercolor"]):  # Direct3D 9's ARGB
        alpha, *rgb = int(states["bordercolor"], 16).to_bytes(4)
        return tuple(part / 255 for part in (*rgb, alpha))
    parts = _numbers(states, "bordercolor", 0)
    return tuple(parts * 4 if len(parts) == 1 else parts)
