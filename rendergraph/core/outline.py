"""A graph as the planner sees it."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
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

    def without_unused_images(self, kept: Set[str]) -> "Outline":
        used = {self.output, *kept}.union(*map(attrgetter("names"), self.passes))
        used.update(name for group in self.groups for pair in (*group.swap, *group.bypass) for name in pair)
        likes = {image.name: image.like for image in self.images if image.like}
        for name in used & likes.keys():
            while (name := likes.get(name, name)) not in used:
                used.add(name)
        return replace(self, images=tuple([image for image in self.images if image.name in used]))

    @cached_property
    def _hash(self) -> int:
        """Few outlines are compared, and their parts are mostly the same objects, so names tell them apart enough."""
        return hash((len(self.images), *map(attrgetter("name"), self.passes)))

    def __hash__(self) -> int:
        return self._hash
