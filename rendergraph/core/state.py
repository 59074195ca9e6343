"""The fixed-function state of pipelines and samplers."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, get_args

from rendergraph.core.checks import finite, instance, items, refuse, whole
from rendergraph.core.errors import one_of
from rendergraph.core.records import record
from rendergraph.core.spaces import Space
from rendergraph.core.stages import PrimitiveKind, Topology

Compare = Literal["never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"]
StencilOp = Literal["keep", "zero", "replace", "increment", "decrement", "invert", "increment_wrap", "decrement_wrap"]
BlendOp = Literal["add", "subtract", "reverse_subtract", "min", "max"]
Factor = Literal[
    "zero", "one", "src_color", "one_minus_src_color", "dst_color", "one_minus_dst_color",
    "src_alpha", "one_minus_src_alpha", "dst_alpha", "one_minus_dst_alpha",
    "src1_color", "one_minus_src1_color", "src1_alpha", "one_minus_src1_alpha",
]  # fmt: skip
Polygon = Literal["fill", "line"]
Cull = Literal["none", "front", "back"]
Front = Literal["ccw", "cw"]
BlendName = Literal["alpha", "premultiplied", "add", "multiply", "min", "max"]


def _check_options(owner: object, **options: object) -> None:
    for name, literal in options.items():
        if (value := getattr(owner, name)) is not None:
            one_of(value, get_args(literal), f"{type(owner).__name__}: {name}")


@dataclass(frozen=True)
class Stencil:
    """The stencil test and what it writes. `back` gives back faces a state of their own."""

    test: Compare = "always"
    _: KW_ONLY
    on_pass: StencilOp = "keep"
    on_fail: StencilOp = "keep"
    on_depth_fail: StencilOp = "keep"
    read_mask: int = 0xFF
    write_mask: int = 0xFF
    back: "Stencil | None" = None

    def __post_init__(self) -> None:
        for name in ("test", "on_pass", "on_fail", "on_depth_fail"):
            one_of(getattr(self, name), get_args(Compare if name == "test" else StencilOp), f"Stencil: {name}")
        whole(self.read_mask, "Stencil: read_mask", 0, 255)
        whole(self.write_mask, "Stencil: write_mask", 0, 255)
        if self.back is not None:
            instance(self.back, Stencil, "Stencil: back")


def writes_stencil(face: Stencil) -> bool:
    changes = {face.on_pass, face.on_fail, face.on_depth_fail} != {"keep"}
    return (changes and face.write_mask != 0) or (face.back is not None and writes_stencil(face.back))


@dataclass(frozen=True)
class Blend:
    """`op(source * src, target * dst)`. Alpha is blended the same way unless it is given its own terms.

    The "src1" factors come from the fragment shader's second source: `SV_Target1`, or the output with `index = 1`.
    """

    src: Factor = "one"
    dst: Factor = "zero"
    op: BlendOp = "add"
    _: KW_ONLY
    src_alpha: Factor | None = None
    dst_alpha: Factor | None = None
    op_alpha: BlendOp | None = None

    def __post_init__(self) -> None:
        for name in ("src", "dst", "op"):
            one_of(getattr(self, name), get_args(BlendOp if name == "op" else Factor), f"Blend: {name}")
        _check_options(self, src_alpha=Factor, dst_alpha=Factor, op_alpha=BlendOp)


BLENDS = {
    "alpha": Blend("src_alpha", "one_minus_src_alpha", src_alpha="one"),
    "premultiplied": Blend("one", "one_minus_src_alpha"),
    "add": Blend("one", "one"),
    "multiply": Blend("dst_color", "zero"),
    "min": Blend("one", "one", "min"),
    "max": Blend("one", "one", "max"),
}


@record
class PipelineState:
    """A pipeline's fixed-function state, checked and in one spelling."""

    depth_test: Compare | None
    depth_write: bool
    depth_bias: tuple[float, float] | None
    stencil: Stencil | None
    cull: Cull
    front: Front
    blend: Blend | tuple[Blend | None, ...] | None  # a tuple goes by location
    color_write: str
    topology: Topology
    primitive: PrimitiveKind
    polygon: Polygon
    line_width: float = 1
    primitive_restart: bool = False
    alpha_to_coverage: bool = False
    depth_clamp: bool = False
    space: Space = "default"  # of the graph that it draws in

    def without_depth(self) -> "PipelineState":
        return replace(self, depth_test=None, depth_write=False, depth_bias=None)

    def channels_written(self, components: int) -> str:
        """Channels that the shader does not output are masked, since Vulkan would leave them undefined."""
        return "".join(channel for channel in "rgba"[:components] if channel in self.color_write)

    def blend_at(self, location: int) -> Blend | None:
        return self.blend[location] if isinstance(self.blend, tuple) else self.blend

    @property
    def second_source_factors(self) -> set[str]:
        blends = filter(None, self.blend if isinstance(self.blend, tuple) else [self.blend])
        factors = (factor for each in blends for factor in (each.src, each.dst, each.src_alpha, each.dst_alpha))
        return {factor for factor in factors if factor and "src1" in factor}


Filter = Literal["nearest", "linear"]


Wrap = Literal["repeat", "mirror", "clamp", "border"]


@dataclass(frozen=True)
class Sampler:
    """How a texture is filtered and wrapped. `compare` makes it a comparison sampler, for shadow maps.

    `wrap` may be a tuple, for u, v and w. Outside the texture, "border" gives the colour `border`: a number, RGB or
    RGBA. Without one it gives transparent black, or the far plane to a comparison.
    `lod_bias` is added to the mip level, which `lod` then holds to one level or to (lowest, highest).
    `mip_filter` is for between mips, and `mag_filter` for a magnified texture; by default both follow `filter`.
    """

    filter: Filter = "linear"
    wrap: Wrap | tuple[Wrap, ...] = "clamp"
    _: KW_ONLY
    anisotropy: float = 1
    compare: Compare | None = None
    lod_bias: float = 0
    lod: float | tuple[float, float] | None = None
    border: float | tuple[float, ...] | None = None
    mip_filter: Filter | None = None
    mag_filter: Filter | None = None

    def __post_init__(self) -> None:
        one_of(self.filter, get_args(Filter), "Sampler: filter")
        _check_options(self, compare=Compare, mip_filter=Filter, mag_filter=Filter)
        if self.anisotropy is None:
            object.__setattr__(self, "anisotropy", 1)
        if finite(self.anisotropy, "Sampler: anisotropy") < 1:
            raise refuse("Sampler: anisotropy", f"must be at least 1, not {self.anisotropy}.")
        # In one spelling, so that samplers which do the same are equal, and can be hashed.
        vars(self).update(
            wrap=_wrap(self.wrap),
            lod_bias=finite(self.lod_bias, "Sampler: lod_bias"),
            lod=None if self.lod is None else _lod_range(self.lod),
            border=None if self.border is None else _border(self.border),
        )
        if self.border is not None and "border" not in axis_wraps(self):
            raise refuse("Sampler: border", f'shows only with wrap="border", not {self.wrap!r}.')


def axis_wraps(sampler: Sampler) -> tuple[Wrap, ...]:
    """For u, v and w."""
    return (sampler.wrap,) * 3 if isinstance(sampler.wrap, str) else sampler.wrap


def _wrap(value: object) -> object:
    if not isinstance(value, list | tuple):
        return one_of(value, get_args(Wrap), "Sampler: wrap")
    if len(value) not in (1, 2, 3):
        raise refuse("Sampler: wrap", f"needs one mode, or two or three for the axes, not {value!r}.")
    modes = [one_of(mode, get_args(Wrap), "Sampler: wrap") for mode in value]
    return modes[0] if len(set(modes)) == 1 else (*modes, modes[-1])[:3]


def _lod_range(value: object) -> tuple[float, float]:
    parts = [
        1000.0 if isinstance(part, float) and part == math.inf else finite(part, "Sampler: lod")
        for part in items(value)
    ]
    if len(parts) not in (1, 2) or parts[0] > parts[-1]:
        raise refuse("Sampler: lod", f"needs a mip level or (lowest, highest), not {value!r}.")
    return parts[0], parts[-1]


def _border(value: object) -> tuple[float, ...]:
    parts = tuple(finite(part, "Sampler: border") for part in items(value))
    if len(parts) not in (1, 3, 4):
        raise refuse("Sampler: border", f"needs a number, RGB or RGBA, not {value!r}.")
    return parts * 4 if len(parts) == 1 else (*parts, 1.0)[:4]


def unfiltered(sampler: Sampler) -> Sampler:
    """The same, taking the nearest texel."""
    return replace(sampler, filter="nearest", mip_filter=None, mag_filter=None, anisotropy=1)
