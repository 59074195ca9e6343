"""What each kind of pass was declared with. `binding.kinds.BINDERS` has a row for each."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import NamedTuple

from rendergraph.core.accesses import QueueName
from rendergraph.core.mips import Reduce
from rendergraph.core.records import record
from rendergraph.core.structures import RayGroups
from rendergraph.core.views import View
from rendergraph.graph.draws import Rect
from rendergraph.graph.pipeline import Pipeline
from rendergraph.spirv.interface import Recipe


@record
class PassDeclaration:
    _: KW_ONLY
    once: bool = False
    bypass: tuple[tuple[str, str], ...] = ()


class ColorTargets(NamedTuple):
    located: tuple[tuple[int, View], ...]
    explicit: bool  # the user gave the locations, so a shader may have outputs that go nowhere
    listed: bool = False


@record
class TargetDeclaration(PassDeclaration):
    color: ColorTargets
    depth: View | None

    @property
    def colors(self) -> dict[int, View]:
        return dict(self.color.located)


@record
class RenderDeclaration(TargetDeclaration):
    """Its draws are in the pass's `DrawList`."""

    multiview: bool = False
    statistics: bool = False


@record
class FullscreenDeclaration(TargetDeclaration):
    pipeline: Pipeline
    viewport: Rect | None = None
    scissor: Rect | None = None
    stencil_ref: int = 0


@record
class ComputeDeclaration(PassDeclaration):
    recipe: Recipe
    indirect: View | None
    threads: View | tuple[int, ...] | None = None
    queue: QueueName = "main"


@record(kw_only=True)
class RayDeclaration(ComputeDeclaration):
    groups: RayGroups


@record
class CopyDeclaration(PassDeclaration):
    source: View
    target: View


@record
class MipmapDeclaration(PassDeclaration):
    image: View
    reduce: Reduce
    pipeline: Pipeline | None  # the user's own way to make a mip


@record
class CustomDeclaration(PassDeclaration):
    record: Callable[..., None]
    reads: tuple[View, ...]
    writes: tuple[View, ...]
