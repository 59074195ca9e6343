"""Finds where groups begin and end among the passes, and checks what they ask for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rendergraph.core.accesses import PassSpec, Role
from rendergraph.core.errors import GraphError
from rendergraph.core.outline import GroupSpec, Outline
from rendergraph.core.specs import ImageSpec, Part, ResourceSpec
from rendergraph.core.views import View
from rendergraph.planner.model import Step, Use
from rendergraph.planner.steps import Resources, locate


class Boundary(NamedTuple):
    group: GroupSpec
    begins: bool


def with_boundaries(outline: Outline) -> Iterator[PassSpec | Boundary]:
    """The passes in order, between the boundaries of those groups that matter to a plan."""
    groups = {group.name: group for group in outline.groups if group.loops or group.bypass}
    if not groups:
        yield from outline.passes
        return
    around: list[str] = []
    unseen = dict(groups)
    for spec in (*outline.passes, None):
        wanted = [name for name in spec.groups if name in groups] if spec else []
        while around != wanted[: len(around)]:
            yield Boundary(groups[around.pop()], begins=False)
        for name in wanted[len(around) :]:
            around.append(name)
            yield Boundary(unseen.pop(name), begins=True)
        if spec:
            if spec.once and (loop := next((groups[name] for name in around if groups[name].loops), None)):
                raise GraphError(f"{spec}: once=True cannot hold inside {loop}. Move the pass in front of the loop.")
            yield spec
    for group in unseen.values():
        if group.swap or group.bypass:
            raise GraphError(f"{group}: it has no passes, so nothing to swap or bypass. Add one, or remove the group.")


def boundary_steps(boundary: Boundary, resources: Resources) -> list[Step]:
    """Until it is culled, the end of a turn reads and writes all that it swaps."""
    group = boundary.group
    if not group.loops:
        return []
    if boundary.begins:
        return [Step(f'loop "{group.name}"', "loop", (), site=group.site, loop=group)]
    uses = (
        Use(name, _swapped(group, pair, resources).whole, Role.COPY_TO, True) for pair in group.swap for name in pair
    )
    return [Step(f'end of a turn of "{group.name}"', "turn", tuple(uses), site=group.site, loop=group)]


def _swapped(loop: GroupSpec, pair: tuple[str, str], resources: Resources) -> ResourceSpec:
    one, other = (locate(View(name), resources, f"{loop}, in swap=")[0] for name in pair)
    alike = replace(other, name=one.name, clear=one.clear, persistent=one.persistent, retained=one.retained)
    if type(one) is not type(other) or replace(alike, optional_mips=one.optional_mips) != one:
        raise GraphError(
            f'{loop}: "{one.name}" ({_summary(one)}) and "{other.name}" ({_summary(other)}) cannot be swapped. '
            "Declare them alike, but for persistent="
            + (", which like= helps with." if isinstance(one, ImageSpec) else ".")
        )
    return one


def _summary(resource: ResourceSpec) -> str:
    if not isinstance(resource, ImageSpec):
        return f"a {resource.kind} of {resource.part_bytes(Part(0, 1, 0, 1)):,} bytes"
    size = "x".join(map(str, resource.extent if resource.volume else resource.size))
    counts = (f"{count} {unit}" for unit in ("mips", "layers", "samples") if (count := getattr(resource, unit)) > 1)
    return ", ".join([f'"{resource.format.name}"', size, *counts, *["a cube"] * resource.cube])
