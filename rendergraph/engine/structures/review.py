"""Tells which acceleration structures the next frame has to build."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from rendergraph.binding.structures import BoundStructure
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.holdings import Holdings
from rendergraph.engine.resources import DeviceResource
from rendergraph.engine.slots import Slots
from rendergraph.engine.structures.feeds import StructureFeed
from rendergraph.engine.structures.resources import GraphStructure
from rendergraph.graph.assets import version_of


def built_structures(structures: Mapping[str, BoundStructure], holdings: Holdings) -> frozenset[str]:
    """The names of those that need no build."""
    return frozenset(
        name
        for name, bound in structures.items()
        if isinstance(resource := holdings.contents[name].resource, GraphStructure)
        and not bound.spec.sources
        and resource.feed.built == (version_of(bound.identity), _versions(bound))
    )


def _versions(bound: BoundStructure) -> list[int]:
    return [version_of(placed.mesh) for placed in bound.meshes]


class _InUse(NamedTuple):
    bound: BoundStructure
    feed: StructureFeed
    meshes: list[int]  # their versions
    builds: bool


class StructureReview:
    """The structures that a plan uses. Making it brings their meshes up to date.

    `pinned` are the names that `once` passes depend on, which any change makes due.
    """

    def __init__(
        self,
        context: DeviceContext,
        structures: Mapping[str, BoundStructure],
        physical: Mapping[str, DeviceResource],
        built: Collection[str],
        pinned: Collection[str],
    ) -> None:
        self._context, self._in_use = context, list[_InUse]()
        for name, bound in structures.items():
            if isinstance(resource := physical.get(name), GraphStructure):
                resource.feed.follow(context, bound, resource, versions := _versions(bound))
                self._in_use.append(_InUse(bound, resource.feed, versions, name not in built))
        self._pinned = [
            (each.identity, version_of(each.identity)) for name, each in structures.items() if name in pinned
        ]
        self.builds = [each for each in self._in_use if each.builds]

    def stands(self) -> bool:
        """Whether the plan still builds just those that it must."""
        for bound, feed, meshes, builds in self._in_use:
            if builds != (feed.built != (version_of(bound.identity), meshes) or bool(bound.spec.sources)):
                return False
        return not self._pinned or all(version_of(structure) == version for structure, version in self._pinned)

    def write(self, slots: Slots, slot: int) -> list[tuple[StructureFeed, object]]:
        """Returns what each feed has `built`, once the frame is submitted."""
        taken: list[tuple[StructureFeed, object]] = []
        for bound, feed, meshes, _ in self.builds:
            taken.append((feed, (version_of(bound.identity), meshes)))
            feed.write(self._context, bound, slots, slot)
        return taken
