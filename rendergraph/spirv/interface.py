"""What goes into the shader compiler, and what the rest of the library learns from it. Plain data."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rendergraph.core.specs import Shape
from rendergraph.core.stages import STAGES, PrimitiveKind, Stage, stages_drawing

Language = Literal["glsl", "hlsl", "slang", "shadertoy", "spirv"]
Scalar = Literal["float", "int", "uint"]
ResourceKind = Literal["uniform", "storage", "texture", "sampler", "combined", "image", "structure"]
Dimension = Literal["2d", "array", "cube", "cube_array", "3d"]
Constants = tuple[tuple[str | int, float], ...]  # by name or id

SECOND_SOURCE = -1  # as the location of the output that only blend factors see


@dataclass(frozen=True)
class Source:
    """A shader file or text."""

    path: Path | None  # absolute
    text: str | None
    language: Language
    entry: str | None = None
    defines: tuple[tuple[str, str], ...] = ()
    folder: Path | None = None  # where the includes of a text are looked up
    constants: Constants = ()  # they change the compiled code, so neither the cache nor baked files know them


@dataclass(frozen=True, init=False)
class Recipe:
    """The sources of one pipeline. `Recipe(vertex=a)` is short for `Recipe(stages=[("vertex", a)])`."""

    stages: tuple[tuple[Stage, Source], ...]  # a stage may come more than once, as a ray pipeline's misses do
    shared: Source | None  # fills each stage of `open_to` that it has an entry for; GLSL's stage is its suffix
    open_to: tuple[Stage, ...]
    fullscreen: bool  # without a vertex stage, use the built-in triangle

    def __init__(
        self,
        *,
        stages: Iterable[tuple[Stage, Source]] = (),
        shared: Source | None = None,
        open_to: tuple[Stage, ...] = stages_drawing("triangles"),
        fullscreen: bool = False,
        **by_stage: Source | None,
    ) -> None:
        named = [(stage, source) for stage in STAGES if (source := by_stage.pop(stage, None))]
        assert not by_stage, by_stage
        self.__dict__.update(stages=(*stages, *named), shared=shared, open_to=open_to, fullscreen=fullscreen)


@dataclass(frozen=True)
class Leaf:
    """A member of a block that holds numbers, laid out as a strided numpy array.

    `Light lights[4]` with a member `vec3 colour` gives the path ("lights", "colour") and the shape (4, 3).
    """

    path: tuple[str, ...]
    dtype: str  # numpy's name; a bool is "uint32"
    offset: int
    shape: tuple[int, ...]  # array lengths from the outside in, then (components,) or the maths' (rows, columns)
    strides: tuple[int, ...]
    rank: int  # how many trailing axes belong to the type itself: 0 scalar, 1 vector, 2 matrix
    arrays: tuple[int, ...]  # for each name of the path, how many array axes it adds
    untyped: bool = False  # the words of a ByteAddressBuffer, which stand for any bytes
    any_width: bool = False  # the texels of a samplerBuffer, which have as many channels as a row of its content
    normalised: bool = False  # the integers of a texel buffer that a shader sees as fractions
    initial: Any = None  # what a loose uniform's initialiser gives it: a number, or nested tuples of its shape

    @property
    def unsized(self) -> bool:
        """Whether the first axis is a runtime array, whose length is given as 0."""
        return self.shape[:1] == (0,)


@dataclass(frozen=True)
class Block:
    """The layout of a uniform or storage block. A `StructuredBuffer<T>` has one member, whose name is ""."""

    leaves: tuple[Leaf, ...]
    size: int  # bytes; where there is a runtime array, its offset
    stride: int = 0  # of the runtime array, if there is one


class Element(NamedTuple):
    """A block's place in an array of blocks. Each is a resource of its own, and they share the first's descriptor."""

    at: int
    length: int
    keys: tuple[str, ...]  # of the whole array


@dataclass(frozen=True)
class ShaderResource:
    """Something that a stage really uses, at `binding` of descriptor set 0. Push constants become uniform blocks."""

    name: str  # for messages
    keys: tuple[str, ...]  # each name that binds it: the variable, the block's type, "t0, space1", and "t0" in space 0
    kind: ResourceKind
    binding: int
    stages: frozenset[Stage]
    count: int = 1  # above 1 for an array of textures or samplers
    unsized: bool = False  # an array with no length in the source: binding gives it a `count`, or a `capacity`
    capacity: int = 0  # of the texture table that is bound to it
    reads: bool = True
    writes: bool = False
    block: Block | None = None
    used: frozenset[tuple[str, ...]] = frozenset()  # the paths of the leaves that the code touches
    measured: bool = False  # the code asks for the length of the runtime array
    by_instance: bool = False  # the code indexes the block's array by exactly the instance index
    dimension: Dimension = "2d"
    shape: Shape = "any"
    scalar: Scalar = "float"
    multisampled: bool = False
    compares: bool = False  # used in a depth comparison: set on the sampler and on the texture
    samplers: frozenset[int] = frozenset()  # bindings of the samplers that a texture is sampled with; a combined's own
    state: str = ""  # of a sampler in HLSL: the text of its state block
    format: int = 0  # the SPIR-V ImageFormat that the source itself declares for a storage image; 0 if none
    texels: Literal["", "sampled", "stored"] = ""  # a storage block that is a texel buffer, and how it is accessed
    by_address: bool = False  # a storage block that a buffer reference stands for
    counts: tuple[str, ...] = ()  # the keys of the buffer that this is the counter of
    element: Element | None = None

    @property
    def descriptor(self) -> str:
        """What it is to a descriptor set."""
        return "uniform" if self.by_address else f"{self.texels} texels" if self.texels else self.kind


@dataclass(frozen=True)
class Variable:
    """A vertex input or a colour output that the code really uses."""

    name: str
    semantic: str  # as written, or ""
    location: int
    scalar: Scalar
    components: int
    # Of an input that is one vector of a matrix or an array: the shape of the whole, with 0 for an unknown length,
    # and the indices that pick this vector from it, with None for all of an axis.
    shape: tuple[int, ...] = ()
    part: tuple[int | None, ...] = ()


@dataclass(frozen=True)
class Code:
    stage: Stage
    entry: str
    spirv: bytes = field(repr=False)


@dataclass(frozen=True)
class Program:
    """Linked stages that Vulkan can take, and their interface. Programs with equal digests are equal."""

    digest: str
    label: str = field(compare=False)  # such as "post.hlsl"
    stages: tuple[Code, ...] = field(compare=False)
    resources: tuple[ShaderResource, ...] = field(compare=False)  # in the order of their bindings, 0 to n - 1
    inputs: tuple[Variable, ...] = field(compare=False)
    outputs: tuple[Variable, ...] = field(compare=False)
    declared: frozenset[str] = field(compare=False)  # names and binding points that can be bound, used or not
    files: frozenset[Path] = field(compare=False)  # sources and their includes
    capabilities: frozenset[int] = field(compare=False)  # SPIR-V's
    group_size: tuple[int, int, int] = field(compare=False, default=(1, 1, 1))
    shared_bytes: int = field(compare=False, default=0)  # a compute stage's workgroup memory
    discards: bool = field(compare=False, default=False)  # by discard, demotion or a sample mask
    builtin_triangle: bool = field(compare=False, default=False)
    numbers_vertices: bool = field(compare=False, default=True)  # it can tell where in their buffers its vertices lie
    takes: PrimitiveKind | None = field(compare=False, default=None)  # if a stage after the first sees whole primitives

    @cached_property
    def meshes(self) -> bool:
        """Whether it has a mesh stage."""
        return STAGES[self.stages[0].stage].meshes

    def components_at(self, location: int) -> int:
        """How many channels the fragment stage outputs there."""
        return next((output.components for output in self.outputs if output.location == location), 0)
