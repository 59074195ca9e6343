"""A pass with every name resolved. Two equal ones record the same commands."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from rendergraph.core.accesses import PassSpec
from rendergraph.core.checks import Array
from rendergraph.core.declarations import COUNT, BufferDeclaration, ImageDeclaration
from rendergraph.core.errors import BindingError
from rendergraph.core.outline import Disabled, Outline
from rendergraph.core.stages import STAGES
from rendergraph.core.state import PipelineState
from rendergraph.core.structures import RayGroups
from rendergraph.core.views import View
from rendergraph.graph.addresses import Address, ColumnAddress, TurnAddress
from rendergraph.graph.assets import Asset
from rendergraph.graph.draws import Rect
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.model import PassState
from rendergraph.graph.shared import SharedImage
from rendergraph.graph.structures import AccelerationStructure
from rendergraph.graph.texture import Texture
from rendergraph.graph.tree import GroupState
from rendergraph.graph.values import OwnTexture, Refs
from rendergraph.spirv import Program, Variable
from rendergraph.spirv.interface import Element, ShaderResource

if TYPE_CHECKING:
    from rendergraph.binding.buffers import BufferLayout
    from rendergraph.binding.structures import BoundStructure


class ValueSource(NamedTuple):
    """Where a block member's numbers come from: `fields` of the value of `key` at an address."""

    address: Address
    key: str
    fields: tuple[str | Element, ...] = ()
    on_gpu: bool = False  # the value is a CudaArray

    def value(self, draw: int = 0) -> Array:
        """The whole value that a user bound."""
        return self.address.value(self.key, draw)


@dataclass(frozen=True)
class Values:
    """A block that is filled from bound values: a source for each leaf, or None where the shader ignores it."""

    sources: tuple[ValueSource | None, ...]

    @cached_property
    def loop(self) -> GroupState | None:
        """The loop whose turn it takes."""
        turns = (source.address for source in self.sources if source)
        return next((address.loop for address in turns if isinstance(address, TurnAddress)), None)

    @property
    def per_draw(self) -> bool:
        return any(source and isinstance(source.address, ColumnAddress) for source in self.sources)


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

    @cached_property
    def own_textures(self) -> list[tuple[ShaderResource, int]]:
        """What reads which of a draw's own textures."""
        refs = ((resource, ref) for resource, refs in self.pairs() if isinstance(refs, tuple) for ref in refs)
        return [(resource, ref.target.at) for resource, ref in refs if isinstance(ref.target, OwnTexture)]


@dataclass(frozen=True)
class Geometry:
    """Meshes, and the attribute of each that feeds each vertex input."""

    meshes: tuple[Mesh, ...]
    inputs: tuple[Variable, ...]
    attributes: tuple[tuple[str, ...], ...]
    merged: bool  # the meshes of a draw_many


class BoundTexture(NamedTuple):
    """What an `OwnTexture` stands for in one draw."""

    texture: Texture
    reshapes: int
    version: int  # one that was updated while no pass had it must be uploaded, and recording does that


class BoundDraw(NamedTuple):
    number: int
    batch: int
    geometry: int | None = None
    count: int | View | None = None  # type: ignore[assignment]  # None: all that a graph buffer holds
    first: int = 0
    base_vertex: int = 0
    instances: int | View = 1
    indirect: View | None = None
    stencil_ref: int = 0
    viewport: Rect | None = None
    scissor: Rect | None = None
    groups: tuple[int, ...] = ()  # of a task or mesh stage
    textures: tuple[BoundTexture, ...] = ()


class BoundDispatch(NamedTuple):
    """It runs the pass's one batch, with the threads of the pass's `extent` or the groups that `indirect` holds."""

    indirect: View | None
    rays: RayGroups | None = None
    counter: View | None = None  # which holds the number of threads


class Missing(NamedTuple):
    """Something that a shader uses and nobody bound. It is an error only if the pass runs."""

    message: str
    written: bool  # then there is no telling whether anything needs the pass


@dataclass(frozen=True)
class BoundPass:
    owner: PassState
    spec: PassSpec
    batches: tuple[Batch, ...] = ()
    geometries: tuple[Geometry, ...] = ()
    draws: tuple[BoundDraw, ...] = ()
    dispatch: BoundDispatch | None = None
    common_assets: tuple[tuple[Asset, int], ...] = ()  # all but draws' own textures, with their `reshapes_of`
    extent: View | tuple[int, ...] | None = None  # the first target, or a dispatch's threads
    record: Callable[..., None] | None = None
    missing: tuple[Missing, ...] = ()
    multiview: bool = False
    statistics: bool = False
    counters: tuple[View, ...] = ()  # those that its `instances=` or `threads=` name
    offsets_indices: bool = False  # then the range of a draw's vertices depends on what the indices are
    lineage: object = field(default_factory=object, compare=False)  # stays while only single draws are retouched

    @cached_property
    def own_textures(self) -> list[tuple[Texture, int]]:
        """Those of all its draws, with their `reshapes_of`."""
        return list({each[:2]: None for draw in self.draws for each in draw.textures})

    @cached_property
    def work(self) -> "BoundPass":
        """All that decides its results: not its groups, nor the versions that its textures had when it was bound."""
        draws = (
            draw._replace(textures=tuple([each._replace(version=0) for each in draw.textures])) for draw in self.draws
        )
        return replace(self, spec=replace(self.spec, groups=()), draws=tuple(draws))

    @cached_property
    def assets(self) -> list[Asset]:
        return [asset for asset, _ in (*self.common_assets, *self.own_textures)]

    @cached_property
    def with_optional_stages(self) -> list[Batch]:
        return [batch for batch in self.batches if any(STAGES[code.stage].feature[1:] for code in batch.program.stages)]

    @cached_property
    def by_instance(self) -> bool:
        """Whether a shader indexes an array by the instance."""
        return any(resource.by_instance for batch in self.batches for resource in batch.program.resources)

    @cached_property
    def traces(self) -> bool:
        return any(isinstance(asset, AccelerationStructure) for asset, _ in self.common_assets)

    @cached_property
    def buffer_users(self) -> list[tuple[str, ShaderResource]]:
        pairs = (pair for batch in self.batches for pair in batch.pairs())
        return list({(binding.name, resource): None for resource, binding in pairs if isinstance(binding, View)})

    @cached_property
    def shared(self) -> list[SharedImage]:
        return [asset for asset, _ in self.common_assets if isinstance(asset, SharedImage)]

    def merged_draws(self) -> Iterator[tuple[BoundDraw, Geometry]]:
        """Each draw_many, with its meshes."""
        merged = {index: geometry for index, geometry in enumerate(self.geometries) if geometry.merged}
        if merged:
            yield from ((draw, merged[draw.geometry]) for draw in self.draws if draw.geometry in merged)

    @cached_property
    def laid_out(self) -> list[str]:
        """The graph buffers whose layouts decide its commands: texel buffers, and those whose counters it names."""
        texels = (binding for batch in self.batches for resource, binding in batch.pairs() if resource.texels)
        return [view.name.removesuffix(COUNT) for view in (*self.counters, *texels) if isinstance(view, View)]


@dataclass(frozen=True, eq=False)
class BoundGraph:
    """While nothing in it changes, the binder keeps giving the same one."""

    passes: dict[str, BoundPass]
    outline: Outline
    images: dict[str, ImageDeclaration]
    buffers: dict[str, BufferDeclaration]
    layouts: dict[str, "BufferLayout"]
    structures: dict[str, "BoundStructure"] = field(default_factory=dict)

    @cached_property
    def assets(self) -> list[Asset]:
        """Those that are uploaded."""
        every = {asset: None for bound in self.passes.values() for asset in bound.assets}
        return [asset for asset in every if not isinstance(asset, SharedImage)]

    @cached_property
    def shared(self) -> list[Asset]:
        return list({image: None for bound in self.passes.values() if bound.common_assets for image in bound.shared})

    @cached_property
    def measured(self) -> frozenset[str]:
        """The images that only give a dispatch its size may be among these."""
        extents = (bound.extent for bound in self.passes.values() if bound.dispatch)
        return frozenset(extent.name for extent in extents if isinstance(extent, View))

    @cached_property
    def _incomplete(self) -> list[BoundPass]:
        return [bound for bound in self.passes.values() if bound.missing]

    def refuse_missing(self, disabled: Disabled, culled: Collection[str] = ()) -> None:
        for bound in self._incomplete:
            name = bound.spec.name
            lacking = [each for each in bound.missing if each.written or name not in culled]
            if lacking and name not in disabled:
                raise BindingError(lacking[0].message) from None
