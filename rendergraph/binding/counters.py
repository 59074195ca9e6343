"""The counters of append and consume buffers. Every graph buffer has one, which exists once a pass names it."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace

from rendergraph.core.accesses import Access, PassSpec, Role
from rendergraph.core.declarations import COUNT, BufferDeclaration
from rendergraph.core.errors import GraphError, suggestion
from rendergraph.core.views import View

Pairs = Sequence[tuple[str, str]]


class WithCounters(Mapping[str, BufferDeclaration]):
    """A graph's buffers. It lists the declared ones, and finds their counters too."""

    def __init__(self, declared: Mapping[str, BufferDeclaration]) -> None:
        self._declared = declared

    def __getitem__(self, name: str) -> BufferDeclaration:
        if name in self._declared or not name.endswith(COUNT):
            return self._declared[name]
        return self._declared[name.removesuffix(COUNT)].counter

    def __iter__(self) -> Iterator[str]:
        return iter(self._declared)

    def __len__(self) -> int:
        return len(self._declared)


def with_counters_in_use(
    buffers: Mapping[str, BufferDeclaration], named: Set[str], pairs: Pairs
) -> dict[str, BufferDeclaration]:
    """The declared buffers, the counters that are `named`, and those that stand in for them by `swap=` or `bypass=`."""
    used = {name.removesuffix(COUNT) for name in (*named, *buffers) if name.endswith(COUNT)}
    for _ in pairs:  # one pair may lead to another
        used.update(*(pair for pair in pairs if not used.isdisjoint(pair)))
    counters = WithCounters(buffers)
    return {**buffers, **{name + COUNT: counters[name + COUNT] for name in buffers if name in used}}


def with_counter_pairs(pairs: Pairs, buffers: Container[str]) -> tuple[tuple[str, str], ...]:
    """A counter is swapped or bypassed when its buffer is."""
    counters = ((one + COUNT, other + COUNT) for one, other in pairs)
    listed = {name for pair in pairs for name in pair}
    return *pairs, *(pair for pair in counters if all(name in buffers and name not in listed for name in pair))


def with_counter_bypasses(
    pairs: Pairs, buffers: Container[str], passes: Iterable[PassSpec], swaps: Iterable[Pairs] = ()
) -> tuple[tuple[str, str], ...]:
    """A counter that none of the `passes` and `swaps` would change needs no bypass."""
    if not (counters := with_counter_pairs(pairs, buffers)[len(pairs) :]):
        return tuple(pairs)
    changed = {access.view.name for spec in passes for access in spec.accesses if access.writes}
    changed.update(*(pair for swap in swaps for pair in with_counter_pairs(swap, buffers)))
    return *pairs, *(pair for pair in counters if pair[0] in changed)


def bypassing_counters(spec: PassSpec, buffers: Container[str]) -> PassSpec:
    pairs = with_counter_bypasses(spec.bypass, buffers, [spec])
    return spec if pairs == spec.bypass else replace(spec, bypass=pairs)


def as_counter(threads: object, images: Container[str], buffers: Container[str]) -> View | None:
    """What is not an image, and is or looks like a buffer, is meant as a counter."""
    if isinstance(threads, View) and threads.name not in images:
        return threads if threads.name in buffers or threads.name.endswith(COUNT) else None
    return None


def counter_access(view: View, buffers: Mapping[str, BufferDeclaration], where: str) -> Access:
    """For `instances=` or `threads=`. A small dispatch makes a command of the counter."""
    if not (view.name.endswith(COUNT) and view.name.removesuffix(COUNT) in buffers):
        hint = suggestion(view.name, [name + COUNT for name in buffers if not name.endswith(COUNT)])
        raise GraphError(
            f'{where} can name the counter of a graph buffer, as "NAME{COUNT}", and {view} is none. {hint}'
        )
    return Access(view, Role.STORAGE, stages=frozenset({"compute"}))
