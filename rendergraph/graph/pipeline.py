"""Immutable pipeline state."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, get_args

from rendergraph.errors import one_of
from rendergraph.graph.checks import finite, flag, instance, items, refuse, whole
from rendergraph.graph.shader import ShaderLike, source_of
from rendergraph.spirv.interface import Recipe

# Each list is in the order of Vulkan's enum, so an option's index is its value.
Compare = Literal["never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"]
StencilOp = Literal["keep", "zero", "replace", "increment", "decrement", "invert", "increment_wrap", "decrement_wrap"]
BlendOp = Literal["add", "subtract", "reverse_subtract", "min", "max"]
Factor = Literal[
    "zero", "one", "src_color", "one_minus_src_color", "dst_color", "one_minus_dst_color",
    "src_alpha", "one_minus_src_alpha", "dst_alpha", "one_minus_dst_alpha",
]  # fmt: skip
Topology = Literal["points", "lines", "line_strip", "triangles", "triangle_strip"]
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


_BLENDS = {
    "alpha": Blend("src_alpha", "one_minus_src_alpha", src_alpha="one"),
    "premultiplied": Blend("one", "one_minus_src_alpha"),
    "add": Blend("one", "one"),
    "multiply": Blend("dst_color", "zero"),
    "min": Blend("one", "one", "min"),
    "max": Blend("one", "one", "max"),
}


@dataclass(frozen=True)
class State:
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
    polygon: Polygon

    def without_depth(self) -> "State":
        return replace(self, depth_test=None, depth_write=False, depth_bias=None)

    def blend_at(self, location: int) -> Blend | None:
        return self.blend[location] if isinstance(self.blend, tuple) else self.blend


@dataclass(frozen=True, init=False)
class Pipeline:
    """Shaders and the state that they draw with. Immutable.

    `shader` is one file with several entries; `vertex`, `fragment` and `geometry` give single stages.
    `depth_test=None` turns the test and the write off; without a depth target both are ignored.
    `depth_bias` is a constant, or (constant, slope). `blend` may be a list, with an entry for each colour location.
    """

    _recipe: Recipe = field(repr=False)
    _state: State

    def __init__(
        self,
        shader: ShaderLike | None = None,
        *,
        vertex: ShaderLike | None = None,
        fragment: ShaderLike | None = None,
        geometry: ShaderLike | None = None,
        depth_test: Compare | None = "less",
        depth_write: bool = True,
        depth_bias: float | tuple[float, float] | None = None,
        stencil: Stencil | None = None,
        cull: Cull = "none",
        front: Front = "ccw",
        blend: BlendName | Blend | Sequence[BlendName | Blend | None] | None = None,
        color_write: str = "rgba",
        topology: Topology = "triangles",
        polygon: Polygon = "fill",
    ) -> None:
        if shader is None and vertex is None and fragment is None:
            raise refuse("Pipeline", "needs a shader, or vertex= and fragment=.")
        if not isinstance(color_write, str) or set(color_write) - set("rgba"):
            raise refuse("Pipeline: color_write", f'needs some of the letters "rgba", or "", not {color_write!r}.')
        if isinstance(depth_test, bool):
            raise refuse("Pipeline: depth_test", f'needs a comparison such as "less", or None, not {depth_test}.')
        state = State(
            None if depth_test is None else one_of(depth_test, get_args(Compare), "Pipeline: depth_test"),
            flag(depth_write, "Pipeline: depth_write") and depth_test is not None,
            None if depth_bias is None else _bias(depth_bias),
            None if stencil is None else instance(stencil, Stencil, "Pipeline: stencil"),
            one_of(cull, get_args(Cull), "Pipeline: cull"),
            one_of(front, get_args(Front), "Pipeline: front"),
            tuple(map(_blend, blend)) if isinstance(blend, list | tuple) else _blend(blend),
            color_write,
            one_of(topology, get_args(Topology), "Pipeline: topology"),
            one_of(polygon, get_args(Polygon), "Pipeline: polygon"),
        )
        recipe = Recipe(source_of(shader), source_of(vertex), source_of(geometry), source_of(fragment))
        self.__dict__.update(_recipe=recipe, _state=state)


def _blend(value: object) -> Blend | None:
    if value is None or isinstance(value, Blend):
        return value
    return _BLENDS[str(one_of(value, _BLENDS, "Pipeline: blend"))]


def _bias(value: object) -> tuple[float, float]:
    parts = [finite(part, "Pipeline: depth_bias") for part in items(value)]
    if len(parts) not in (1, 2):
        raise refuse("Pipeline: depth_bias", f"needs a constant or (constant, slope), not {value!r}.")
    return parts[0], parts[1] if len(parts) == 2 else 0.0
