"""Tells which `once` passes are up to date, by comparing all that each depends on with what it last ran with."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import NamedTuple

from rendergraph.binding.bound import BoundGraph, BoundPass, Values
from rendergraph.core.checks import Array
from rendergraph.core.outline import Outline
from rendergraph.core.specs import ImageSpec
from rendergraph.core.views import View
from rendergraph.engine.holdings import Holdings
from rendergraph.graph.addresses import FRAME_KEY, WHICH, ManyAddress, ValueKey
from rendergraph.graph.assets import version_of
from rendergraph.graph.dirty import DirtyValues
from rendergraph.graph.tables import TextureTable
from rendergraph.planner.model import Request
from rendergraph.planner.once import OnceNeeds, once_needs
from rendergraph.planner.pipeline import expand
from rendergraph.tensors.arrays import CudaArray

Fingerprints = Mapping[str, object]  # for each `once` pass that can be skipped, all that it depends on


class OnceReview(NamedTuple):
    fingerprints: Fingerprints  # what they will all have run with, after the next frame
    up_to_date: frozenset[str]
    watched: frozenset[ValueKey]
    inputs: frozenset[str]  # the resources whose content from outside the frame matters
    tables: Mapping[TextureTable, int]  # with their versions, since an edit of one stamps nothing

    def has_edited_table(self) -> bool:
        return any(version_of(table) != version for table, version in self.tables.items())

    def is_touched(self, dirty: DirtyValues) -> bool:
        return not (self.watched.isdisjoint(dirty.values) and self.watched.isdisjoint(dirty.rows))


class OncePasses:
    def __init__(self) -> None:
        self._needs: dict[Hashable, dict[str, OnceNeeds]] = {}

    def review(
        self, graph: BoundGraph, holdings: Holdings, request: Request, written: Collection[str], ran_with: Fingerprints
    ) -> OnceReview:
        """If none is due and none has gone, the review's fingerprints are `ran_with` itself."""
        needs = self._needs_of(graph.outline, request)
        keys = {name: [key for each in needs[name].passes for key in _keys_of(graph.passes[each])] for name in needs}
        keys = {name: each for name, each in keys.items() if FRAME_KEY not in each}
        prints = {name: _fingerprint(needs[name], keys[name], graph, holdings) for name in keys}
        up_to_date = frozenset(
            name for name in keys if prints[name] == ran_with.get(name) and needs[name].inputs.isdisjoint(written)
        )
        assets = (asset for name in keys for each in needs[name].passes for asset in graph.passes[each].assets)
        return OnceReview(
            ran_with if up_to_date == prints.keys() == ran_with.keys() else prints,
            up_to_date,
            frozenset(key for each in keys.values() for key in each),
            frozenset(each for name in keys for each in needs[name].inputs),
            {asset: version_of(asset) for asset in assets if isinstance(asset, TextureTable)},
        )

    def _needs_of(self, outline: Outline, request: Request) -> dict[str, OnceNeeds]:
        key = outline, request.size, request.disabled
        if key not in self._needs:
            if len(self._needs) > 64:
                self._needs.clear()
            found = {}
            if any(spec.once for spec in outline.passes):
                frame = expand(outline, request)
                found = once_needs(frame.steps[:-1], frame.resources, frame.written)
            self._needs[key] = {name: needs for name, needs in found.items() if not needs.volatile}
        return self._needs[key]


def _fingerprint(needs: OnceNeeds, keys: list[ValueKey], graph: BoundGraph, holdings: Holdings) -> object:
    passes = [graph.passes[each] for each in needs.passes]
    turns = passes[0].owner.graph.turns
    measured = (holdings.specs[bound.extent.name] for bound in passes if isinstance(bound.extent, View))
    return (
        needs.steps,
        [group.times for bound in passes for group in bound.owner.groups if group.times],
        [turns.get(step.loop.name) for step in needs.steps if step.loop],
        [bound.work for bound in passes],
        [version_of(asset) for bound in passes for asset in bound.assets],
        {each: holdings.contents.get(each) or holdings.specs.get(each) for each in needs.resources},
        [(spec.extent, spec.layers) for spec in measured if isinstance(spec, ImageSpec)],
        [list(map(_comparable, address.every_value(key))) for address, key in keys],
    )


def _keys_of(bound: BoundPass) -> Iterator[ValueKey]:
    blocks = (binding for batch in bound.batches for binding in batch.bindings if isinstance(binding, Values))
    yield from dict.fromkeys(source[:2] for values in blocks for source in values.sources if source)
    for draw, _ in bound.merged_draws():
        yield ManyAddress(bound.owner, draw.number), WHICH


def _comparable(value: Array | bytes) -> object:
    return value if isinstance(value, bytes | CudaArray) else (value.dtype, value.shape, value.tobytes())
