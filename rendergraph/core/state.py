"""The fixed-function state of pipelines and samplers."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, get_args

from rendergraph.core.checks import finite, instance, items, refuse, whole
from rendergraph.core.errors import one_of
from rendergraph.core.spaces import Space
from rendergraph.core.stages import Primitive, Topology

Compare = Literal["never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"]
StencilOp = Literal["keep", "zero", "replace", "increment", "decrement", "invert", "increment_wrap", "decrement_wrap"]
BlendOp = Literal["add", "subtract", "reverse_subtract", "min", "max"]
Factor = Literal[
    "zero", "one", "src_color", "one_minus_src_color", "dst_color", "one_minus_dst_color",
    "src_alpha", "one_minus_src_alpha", "dst_alpha", "one_minus_dst_alpha",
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

    @property
    def _writes(self) -> bool:
        changes = {self.on_pass, self.on_fail, self.on_depth_fail} != {"keep"}
        return (changes and self.write_mask != 0) or (self.back is not None and self.back._writes)


@dataclass(frozen=True)
class Blend:
    """`op(source * src, target * dst)`. Alpha is blended the same way unless it is given its own terms."""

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


@dataclass(frozen=True)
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
    primitive: Primitive
    polygon: Polygon
    space: Space = "default"  # of the graph that it draws in

    def without_depth(self) -> "PipelineState":
        return replace(self, depth_test=None, depth_write=False, depth_bias=None)

    def channels_written(self, components: int) -> str:
        """Channels that the shader does not output are masked, since Vulkan would leave them undefined."""
        return "".join(channel for channel in "rgba"[:components] if channel in self.color_write)

    def blend_at(self, location: int) -> Blend | None:
        return self.blend[location] if isinstance(self.blend, tuple) else self.blend


Filter = Literal["nearest", "linear"]


Wrap = Literal["repeat", "mirror", "clamp", "border"]


@dataclass(frozen=True)
class Sampler:
    """How a texture is filtered and wrapped. `compare` makes it a comparison sampler, for shadow maps.

    Outside the texture, "border" gives transparent black, or the far plane to a comparison. `wrap` may be a tuple, one
    for each axis. `mip_filter` chooses between mips, by default as `filter` does, and `lod` is the first and last used.
    """

    filter: Filter = "linear"
    wrap: Wrap | tuple[Wrap, ...] = "clamp"
    _: KW_ONLY
    anisotropy: float = 1
    compare: Compare | None = None
    mip_filter: Filter | None = None
    lod: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        one_of(self.filter, get_args(Filter), "Sampler: filter")
        wraps = tuple(one_of(each, get_args(Wrap), "Sampler: wrap") for each in items(self.wrap))
        if not 1 <= len(wraps) <= 3:
            raise refuse("Sampler: wrap", f"needs one mode, or one for each of up to three axes, not {self.wrap!r}.")
        object.__setattr__(self, "wrap", wraps if len(set(wraps)) > 1 else wraps[0])
        _check_options(self, mip_filter=Filter)
        if self.lod is not None:
            lod = tuple(finite(each, "Sampler: lod") for each in items(self.lod))
            if len(lod) != 2 or not 0 <= lod[0] <= lod[1]:
                raise refuse("Sampler: lod", f"needs (first, last) with 0 <= first <= last, not {self.lod!r}.")
            object.__setattr__(self, "lod", lod)
        if self.compare is not None:
            one_of(self.compare, get_args(Compare), "Sampler: compare")
        if self.anisotropy is None:
            object.__setattr__(self, "anisotropy", 1)
        if finite(self.anisotropy, "Sampler: anisotropy") < 1:
            raise refuse("Sampler: anisotropy", f"must be at least 1, not {self.anisotropy}.")
