"""Checks that an array which a shader indexes by instance has an element for each instance."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rendergraph.binding.bound import BoundDraw, BoundPass, Values, ValueSource
from rendergraph.binding.buffers import BufferLayout
from rendergraph.binding.names import leaves_of
from rendergraph.binding.packing import is_array
from rendergraph.core.errors import BindingError
from rendergraph.core.views import View
from rendergraph.engine.values.feeds import length_of
from rendergraph.graph.addresses import WHICH, ManyAddress, ValueKey
from rendergraph.spirv import Leaf, ShaderResource


@dataclass(frozen=True, eq=False)
class LengthCheck:
    name: str
    array: tuple[ValueSource, Leaf] | int  # a bound value, or the fixed length of a graph buffer
    draw: BoundDraw
    many: ManyAddress | None
    where: str

    @property
    def triggers(self) -> list[ValueKey]:
        keys: list[ValueKey] = [] if isinstance(self.array, int) else [self.array[0][:2]]
        if self.many:
            keys.append((self.many, WHICH))
        return keys

    def run(self) -> None:
        have = self.array if isinstance(self.array, int) else length_of(*self.array, self.draw.number, self.where)
        needed = len(self.many.store.which) if self.many else self.draw.instances
        if isinstance(needed, int) and have < needed:
            raise BindingError(
                f'{self.where}: "{self.name}" is indexed by the instance, but has {have} elements for {needed} '
                f"{'objects' if self.many else 'instances'}. Give it one for each."
            )


def length_checks(bound: BoundPass, layouts: Mapping[str, BufferLayout]) -> Iterator[LengthCheck]:
    indexed = [[pair for pair in batch.pairs() if pair[0].by_instance] for batch in bound.batches]
    for draw in bound.draws:
        if draw.indirect or isinstance(draw.instances, View):
            continue
        merged = draw.geometry is not None and bound.geometries[draw.geometry].merged
        many, where = ManyAddress(bound.owner, draw.number) if merged else None, bound.batches[draw.batch].where
        for resource, binding in indexed[draw.batch]:
            arrays = _indexed_leaves(resource)
            if isinstance(binding, View) and any(leaf.unsized for leaf in arrays):
                yield LengthCheck(binding.name, layouts[binding.name].length(resource), draw, many, where)
            elif isinstance(binding, Values):
                for source, leaf in zip(binding.sources, leaves_of(resource), strict=True):
                    if source and leaf in arrays:
                        yield LengthCheck(source.key, (source, leaf), draw, many, where)


def _indexed_leaves(resource: ShaderResource) -> list[Leaf]:
    """With several arrays in a block, there is no telling which one the shader indexes."""
    arrays = [leaf for leaf in leaves_of(resource) if is_array(leaf) and leaf.arrays[0]]
    return arrays if len({leaf.path[0] for leaf in arrays}) == 1 else []
