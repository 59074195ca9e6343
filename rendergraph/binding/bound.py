"""A pass with every name resolved. Two equal ones record the same commands."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from rendergraph.core.accesses import PassSpec
from rendergraph.core.checks import Array
from rendergraph.core.state import PipelineState
from rendergraph.core.views import View
from rendergraph.graph.changes import Asset
from rendergraph.graph.draws import Rect, unpack
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.passes import Pass
from rendergraph.graph.values import Refs, Scope
from rendergraph.spirv import Program, Variable
from rendergraph.spirv.interface import ShaderResource


@dataclass(frozen=True)
class Column:
    """The address of the values that a pass's single draws bind: one for each draw."""

    owner: Any


@dataclass(frozen=True)
class Builtin:
    """The address of the values that the renderer fills in for a pass."""

    extent: View | tuple[int, ...] | None  # what rg_resolution and rg_threads measure; None for rg_frame


class ValueSource(NamedTuple):
    """Where a block member's numbers come from: `fields` of the value of `key` at an address."""

    address: Hashable  # a Scope, (pass, number) for a draw_many, a Column or a Builtin
    key: str
    fields: tuple[str, ...] = ()
    on_gpu: bool = False  # the value is a CudaArray


Key = tuple[Hashable, str]  # an address, and the name of a value there
FRAME_KEY: Key = Builtin(None), "rg_frame"


def scope_at(address: Any) -> Scope:
    return address if isinstance(address, Scope) else address[0]._draws.many[address[1]]


def which_at(address: Any) -> Array:
    """For each object of the draw_many at an address, the index of its mesh."""
    which: Array = address[0]._draws.many[address[1]]._which
    return which


def value_of(source: ValueSource, draw: int) -> Array:
    """The whole value that a user bound."""
    if isinstance(source.address, Column):
        return unpack(source.address.owner._draws.numbers[source.key][draw])
    value: Array = scope_at(source.address)._values[source.key]
    return value


@dataclass(frozen=True)
class Values:
    """A block that is filled from bound values: a source for each leaf, or None where the shader ignores it."""

    sources: tuple[ValueSource | None, ...]

    @property
    def per_draw(self) -> bool:
        return any(source and isinstance(source.address, Column) for source in self.sources)


Binding = Values | View | Refs  # a block of values, a graph buffer, or images and samplers


@dataclass(frozen=True)
class Batch:
    """What draws with the same pipeline and the same bound names share."""

    program: Program
    state: PipelineState | None  # None for compute
    bindings: tuple[Binding, ...]  # one for each of the program's resources
    where: str = field(compare=False)

    def pairs(self) -> "zip[tuple[ShaderResource, Binding]]":
        return zip(self.program.resources, self.bindings, strict=True)


@dataclass(frozen=True)
class Geometry:
    """Meshes, and the attribute of each that feeds each vertex input."""

    meshes: tuple[Mesh, ...]
    inputs: tuple[Variable, ...]
    attributes: tuple[tuple[str, ...], ...]
    merged: bool  # the meshes of a draw_many


class BoundDraw(NamedTuple):
    number: int
    batch: int
    geometry: int | None = None
    count: int | View | None = None  # type: ignore[assignment]  # None: all that a graph buffer holds
    first: int = 0
    base_vertex: int = 0
    instances: int = 1
    indirect: View | None = None
    stencil_ref: int = 0
    viewport: Rect | None = None
    scissor: Rect | None = None


@dataclass(frozen=True)
class BoundPass:
    owner: Pass
    spec: PassSpec
    batches: tuple[Batch, ...] = ()
    geometries: tuple[Geometry, ...] = ()
    draws: tuple[BoundDraw, ...] = ()
    assets: tuple[tuple[Asset, int], ...] = ()  # with how often each has changed its outline
    extent: View | tuple[int, ...] | None = None  # the first target, or a dispatch's threads
    record: Callable[..., None] | None = None
    missing: str | None = None  # what nobody bound; it is an error only while the pass is enabled

    def merged_draws(self) -> Iterator[tuple[BoundDraw, Geometry]]:
        """Each draw_many, with its meshes."""
        merged = {index: geometry for index, geometry in enumerate(self.geometries) if geometry.merged}
        if merged:
            yield from ((draw, merged[draw.geometry]) for draw in self.draws if draw.geometry in merged)

    @cached_property
    def offsets_indices(self) -> bool:
        """Then the range of a draw's vertices depends on what the indices are, not only on their number."""
        return any(draw.base_vertex for draw in self.draws)
