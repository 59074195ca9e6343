"""Tells which `once` passes are up to date, by comparing all that each depends on with what it last ran with."""

from collections.abc import Hashable, Iterator

from rendergraph.binding.binder import Binder
from rendergraph.binding.bound import FRAME_KEY, BoundPass, Builtin, Column, Key, Values, scope_at, which_at
from rendergraph.core.outline import Outline
from rendergraph.core.views import View
from rendergraph.engine.storage import Storage
from rendergraph.graph.changes import Changes
from rendergraph.graph.draws import WHICH
from rendergraph.planner.model import Request
from rendergraph.planner.once import Bake, find_bakes
from rendergraph.planner.pipeline import expand
from rendergraph.tensors.arrays import CudaArray


class Bakes:
    def __init__(self, binder: Binder, storage: Storage) -> None:
        self._binder, self._storage = binder, storage
        self._found: dict[Hashable, dict[str, Bake]] = {}
        self._bakes: dict[str, Bake] = {}
        self._keys: dict[str, list[Key]] = {}
        self._ran_with: dict[str, object] = {}
        self.watched: set[Key] = set()
        self.due: dict[str, object] = {}  # with what each will run with
        self.baked: frozenset[str] = frozenset()

    def follow(self, request: Request) -> None:
        """Take up a change of structure."""
        outline = self._binder.outline
        key = outline, request.size, request.disabled
        if key not in self._found:
            if len(self._found) > 64:
                self._found.clear()
            self._found[key] = _bakes_of(outline, request)
        passes = self._binder.passes
        keys = {
            name: [key for each in bake.passes for key in _keys_of(passes[each])]
            for name, bake in self._found[key].items()
            if not bake.volatile
        }
        self._keys = {name: each for name, each in keys.items() if FRAME_KEY not in each}
        self._bakes = {name: self._found[key][name] for name in self._keys}
        self._ran_with = {name: stamp for name, stamp in self._ran_with.items() if name in self._bakes}
        self.watched = {key for each in self._keys.values() for key in each}
        self.review()

    def is_touched(self, changes: Changes) -> bool:
        rows = ((Column(owner), key) for owner, key in changes.rows)
        return not (self.watched.isdisjoint(changes.values) and self.watched.isdisjoint(rows))

    def review(self) -> None:
        stamps = {name: self._stamp(name) for name in self._bakes}
        self.due = {name: stamp for name, stamp in stamps.items() if stamp != self._ran_with.get(name)}
        self.baked = frozenset(self._bakes.keys() - self.due.keys())

    def ran(self) -> None:
        self._ran_with.update(self.due)
        self.due, self.baked = {}, frozenset(self._bakes)

    def _stamp(self, name: str) -> object:
        bake, storage = self._bakes[name], self._storage
        passes = [self._binder.passes[each] for each in bake.passes]
        return (
            bake.steps,
            passes,
            [asset._version for bound in passes for asset, _ in bound.assets],
            {each: (storage.specs.get(each), storage.resets[each]) for each in bake.resources},
            {each: storage.versions[each] for each in bake.inputs},
            [
                getattr(storage.specs[bound.extent.name], "size", None)
                for bound in passes
                if isinstance(bound.extent, View)
            ],
            [_snapshot(*key) for key in self._keys[name]],
        )


def _bakes_of(outline: Outline, request: Request) -> dict[str, Bake]:
    if not any(spec.once for spec in outline.passes):
        return {}
    frame = expand(outline, request)
    return find_bakes(frame.steps[:-1], frame.resources, frame.written)


def _keys_of(bound: BoundPass) -> Iterator[Key]:
    blocks = (binding for batch in bound.batches for binding in batch.bindings if isinstance(binding, Values))
    yield from dict.fromkeys(source[:2] for values in blocks for source in values.sources if source)
    for draw, _ in bound.merged_draws():
        yield (bound.owner, draw.number), WHICH


def _snapshot(address: Hashable, key: str) -> object:
    if isinstance(address, Builtin):
        return None
    if isinstance(address, Column):
        values = list(address.owner._draws.numbers[key].values())
    else:
        values = [which_at(address) if key == WHICH else scope_at(address)._values[key]]
    return [
        value if isinstance(value, bytes | CudaArray) else (value.dtype, value.shape, value.tobytes())
        for value in values
    ]
