"""Drops disabled passes. Readers of a bypassed output get its input: by another name if they can, else by a copy."""

from functools import reduce
from operator import or_

from rendergraph.core.accesses import PassSpec, Role
from rendergraph.core.errors import GraphError
from rendergraph.core.outline import Disabled, GroupName, GroupSpec
from rendergraph.core.specs import ImageSpec, Part, ResourceSpec
from rendergraph.core.views import Previous
from rendergraph.planner.boxes import Place
from rendergraph.planner.copies import copy_uses
from rendergraph.planner.groups import Boundary
from rendergraph.planner.model import Step, Use
from rendergraph.planner.order import Declared
from rendergraph.planner.steps import Resources


def enabled_steps(declared: Declared, end: Step, disabled: Disabled, resources: Resources, output: str) -> list[Step]:
    later, loops = [end], 0  # walking backwards, a chain of bypasses resolves itself
    for index, (entry, steps) in reversed(list(enumerate(declared))):
        spec = entry.group if isinstance(entry, Boundary) else entry
        is_off = (GroupName(spec.name) if isinstance(entry, Boundary) else spec.name) in disabled
        if not is_off:
            later += reversed(steps)
        if isinstance(entry, Boundary):
            loops += 0 if is_off else sum((step.kind == "turn") - (step.kind == "loop") for step in steps)
            steps = [] if entry.begins else _inside(declared, index)
        if not (spec.bypass and steps):
            continue
        written = {use.resource for step in steps for use in step.uses if use.writes}
        if unwritten := dict(spec.bypass).keys() - written:
            name, kind = min(unwritten), "pass" if spec is entry else "group"
            raise GraphError(
                f'{spec}: bypass= names "{name}", which the {kind} does not write. Write {{output: input}}.'
            )
        for name, source in spec.bypass if is_off else ():
            if name == source:
                continue
            writes = [use for step in steps for use in step.uses if use.writes and use.resource == name]
            mask = reduce(or_, (use.mask for use in writes if not use.box), 0)
            if boxes := [use for use in writes if use.mask & ~mask]:
                later += [_box_copy(spec, resources[source], resources[name], use) for use in boxes]
                later += _copies(spec, resources[source], resources[name], mask)
            # In a loop, the next turn's readers stand before this step too.
            elif name != output and not loops and _can_rename(resources[name], resources[source], mask, later):
                later = [_renamed(step, name, source) for step in later]
            else:
                later += _copies(spec, resources[source], resources[name], mask)
    return later[::-1]


def _inside(declared: Declared, end: int) -> list[Step]:
    """The steps of the group that ends there."""
    boundary = declared[end][0]
    assert isinstance(boundary, Boundary)
    start = next(at for at in range(end, -1, -1) if declared[at][0] == boundary._replace(begins=True))
    return [step for _, steps in declared[start : end + 1] for step in steps]


def _is_current(use: Use, name: str) -> bool:
    return use.resource == name and not isinstance(use.view, Previous)


def _can_rename(output: ResourceSpec, source: ResourceSpec, mask: int, later: list[Step]) -> bool:
    uses = [(step, use) for step in later for use in step.uses if use.resource in (output.name, source.name)]
    if not (isinstance(output, ImageSpec) and isinstance(source, ImageSpec)):
        return False
    if any(use.writes or use.role is Role.DEPTH for _, use in uses):
        return False
    kinds = {(r.format.scalar, r.format.depth, r.format.stencil, r.mips, r.layers, r.samples, r.cube, r.volume,
              r.resolve) for r in (output, source)}  # fmt: skip
    identical = (output.format, output.extent) == (source.format, source.extent)
    only_sampled = all(use.role is Role.SAMPLED for _, use in uses if _is_current(use, output.name))
    only_bypassed = not any(use.mask & ~mask for _, use in uses if _is_current(use, output.name))
    # What is retained has readers after the frame too.
    return len(kinds) == 1 and (identical or only_sampled) and only_bypassed and not output.retained


def _renamed(step: Step, name: str, source: str) -> Step:
    if not any(use.resource == name for use in step.uses):
        return step
    return step._replace(uses=tuple(u._replace(resource=source) if _is_current(u, name) else u for u in step.uses))


def _copies(spec: PassSpec | GroupSpec, source: ResourceSpec, output: ResourceSpec, mask: int) -> list[Step]:
    """Copies into each part of the output that the pass would have written."""
    copies = []
    for part in output.parts(mask):
        for mip in range(part.mip, part.mip + part.mips):
            layer = part.layer if source.layers == output.layers else 0
            at = Part(mip if source.mips == output.mips else 0, 1, layer, min(part.layers, source.layers - layer))
            uses = copy_uses(Place(source, at), None, Place(output, part._replace(mip=mip, mips=1)), spec)
            copies.append(Step(f'bypass of "{spec.name}"', "copy", uses))
    return copies


def _box_copy(spec: PassSpec | GroupSpec, source: ResourceSpec, output: ResourceSpec, write: Use) -> Step:
    """An input of the output's shape gives the same texels, and any other all of its first mip."""
    target = Place(output, output.parts(write.mask)[0], write.box)
    shapes = {
        isinstance(each, ImageSpec) and (each.extent, each.mips, each.layers, each.volume) for each in (source, output)
    }
    at = target._replace(resource=source) if len(shapes) == 1 else Place(source, Part(0, 1, 0, source.layers))
    return Step(f'bypass of "{spec.name}"', "copy", copy_uses(at, None, target, spec))
