"""Which bound value feeds which member of a block. The nearest scope wins, then the most specific key."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rendergraph.binding.bound import ValueSource
from rendergraph.binding.packing import leaf_name
from rendergraph.core.errors import BindingError, quoted
from rendergraph.graph.addresses import Address
from rendergraph.spirv import Leaf, Program, ShaderResource
from rendergraph.spirv.interface import Element


class Level(NamedTuple):
    """One scope's bindings, as a draw sees them."""

    address: Address
    values: Mapping[str, Any]


class Spelling(NamedTuple):
    key: str
    fields: tuple[str, ...]  # the rest of the member's path, to be found in a structured value
    alone: bool  # the key covers no other member, so a plain array will do
    element: tuple[Element, ...] = ()  # where the key covers a whole array of blocks


def leaves_of(resource: ShaderResource) -> tuple[Leaf, ...]:
    return resource.block.leaves if resource.block else ()


def block_keys(resource: ShaderResource) -> tuple[str, ...]:
    """The names of a whole block. A block with one member also goes by that member's name."""
    members = {leaf.path[0] for leaf in leaves_of(resource)}
    return (*resource.keys, *filter(None, members)) if len(members) == 1 and not resource.element else resource.keys


@lru_cache(1024)
def spellings(program: Program, binding: int) -> tuple[tuple[Spelling, ...], ...]:
    """For each leaf of a block, the keys that can feed it."""
    resource = program.resources[binding]
    return tuple(tuple(_spell(resource, leaf)) for leaf in leaves_of(resource))


def _spell(resource: ShaderResource, leaf: Leaf) -> Iterator[Spelling]:
    if element := resource.element:
        plain = replace(resource, element=None)
        yield from (each for each in _spell(plain, leaf) if each.key.startswith(resource.keys))
        yield from (each._replace(element=(element,)) for each in _spell(replace(plain, keys=element.keys), leaf))
        return
    paths = [tuple(filter(None, other.path)) for other in leaves_of(resource)]
    path = tuple(filter(None, leaf.path))
    for depth in range(len(path), 0, -1):
        member, alone = ".".join(path[:depth]), sum(other[:depth] == path[:depth] for other in paths) == 1
        for key in (*(f"{block}.{member}" for block in resource.keys), member):
            yield Spelling(key, path[depth:], alone)
    for block in resource.keys:
        yield Spelling(block, path, len(paths) == 1)
        if len(block_keys(resource)) > len(resource.keys):
            yield Spelling(block, path[1:], False)


def _has_numbers_at(dtype: np.dtype[Any], fields: tuple[str, ...]) -> bool:
    for name in fields:
        if name not in (dtype.names or ()):
            return False
        dtype = dtype[name].base
    return not dtype.names


def find_source(options: Sequence[Spelling], levels: Sequence[Level], where: str) -> ValueSource | None:
    for level in levels:
        for key, fields, alone, element in options:
            value = level.values.get(key)
            if value is None:
                continue
            if isinstance(value, tuple):
                raise BindingError(f'{where}: "{key}" holds numbers, but an image, buffer or sampler is bound to it.')
            if _has_numbers_at(value.dtype, fields):
                return ValueSource(level.address, key, (*element, *fields), not isinstance(value, np.ndarray))
            if not value.dtype.names and alone:
                return ValueSource(level.address, key, element, not isinstance(value, np.ndarray))
            if not value.dtype.names or not fields:
                wanted = f'a dict or structured array with the field "{fields[0]}"' if fields else "plain numbers"
                raise BindingError(f'{where}: "{key}" needs {wanted}, not {value.dtype} of shape {value.shape}.')
    return None


def refuse_ambiguous(fed: Sequence[tuple[ShaderResource, Leaf, ValueSource]], where: str) -> None:
    """A bare member name may feed the like-typed members of two stages' blocks, and no other pair."""
    first: dict[ValueSource, tuple[ShaderResource, Leaf]] = {}
    for resource, leaf, source in fed:
        other, other_leaf = first.setdefault(source, (resource, leaf))
        differs = resource.stages & other.stages or (leaf.shape, leaf.dtype) != (other_leaf.shape, other_leaf.dtype)
        if other is not resource and differs and not source.key.startswith("rg_"):
            both = quoted(f"{each.keys[0]}.{leaf_name(leaf, '')}" for each in (other, resource))
            raise BindingError(f'{where}: "{source.key}" is ambiguous. Write one of {both}.')


def used_names(program: Program) -> set[str]:
    members = {leaf.path[0] for resource in program.resources for leaf in leaves_of(resource)}
    return {resource.name for resource in program.resources} | members - {""}


def is_declared(key: object, declared: frozenset[str] | set[str]) -> bool:
    return isinstance(key, str) and all(part in declared for part in key.split("."))
