"""A graph as the planner sees it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rendergraph.core.accesses import PassSpec
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.errors import Site
from rendergraph.core.spaces import Space
from rendergraph.core.structures import StructureSpec


class SizedBuffer(NamedTuple):
    """A declared buffer, at the size that its shaders' layout gives it."""

    name: str
    nbytes: int
    persistent: bool


class GroupName(NamedTuple):
    """Groups have a namespace of their own."""

    name: str


Disabled = frozenset[str | GroupName]  # the passes and groups that are off, by themselves or with a group around them


@dataclass(frozen=True)
class GroupSpec:
    """How often a loop runs is no part of it, so a plan holds for any number of turns but none."""

    name: str
    loops: bool
    swap: tuple[tuple[str, str], ...]
    bypass: tuple[tuple[str, str], ...]
    site: Site | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f'{"loop" if self.loops else "group"} "{self.name}" ({self.site})'


@dataclass(frozen=True)
class Outline:
    """All of a graph that a plan depends on, apart from the size and what is switched on."""

    output: str
    images: tuple[ImageDeclaration, ...]
    buffers: tuple[SizedBuffer, ...]
    passes: tuple[PassSpec, ...]
    space: Space = "default"
    groups: tuple[GroupSpec, ...] = ()
    structures: tuple[StructureSpec, ...] = ()

    @cached_property
    def _hash(self) -> int:
        return hash((self.images, self.passes))

    def __hash__(self) -> int:
        return self._hash
