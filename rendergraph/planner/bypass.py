"""Drops disabled passes. Readers of a bypassed output get its input: by another name if they can, else by a copy."""

from functools import reduce
from operator import or_

from rendergraph.core.accesses import PassSpec, Role
from rendergraph.core.errors import GraphError
from rendergraph.core.specs import ImageSpec, Part, ResourceSpec
from rendergraph.core.views import Previous
from rendergraph.planner.copies import copy_uses
from rendergraph.planner.model import Step, Use
from rendergraph.planner.order import Declared
from rendergraph.planner.steps import Resources


def enabled_steps(
    declared: Declared, end: Step, disabled: frozenset[str], resources: Resources, output: str
) -> list[Step]:
    later = [end]  # walking backwards, a chain of bypasses resolves itself
    for spec, steps in reversed(declared):
        written = {use.resource for step in steps for use in step.uses if use.writes}
        if unwritten := dict(spec.bypass).keys() - written:
            name = min(unwritten)
            raise GraphError(f'{spec}: bypass= names "{name}", which the pass does not write. Write {{output: input}}.')
        if spec.name not in disabled:
            later += reversed(steps)
            continue
        for name, source in spec.bypass:
            if name == source:
                continue
            if name != output and _can_rename(resources[name], resources[source], _written(steps, name), later):
                later = [_renamed(step, name, source) for step in later]
            else:
                later += _copies(spec, resources[source], resources[name], _written(steps, name))
    return later[::-1]


def _is_current(use: Use, name: str) -> bool:
    return use.resource == name and not isinstance(use.view, Previous)


def _written(steps: list[Step], name: str) -> int:
    return reduce(or_, (use.mask for step in steps for use in step.uses if use.writes and use.resource == name))


def _can_rename(output: ResourceSpec, source: ResourceSpec, mask: int, later: list[Step]) -> bool:
    uses = [(step, use) for step in later for use in step.uses if use.resource in (output.name, source.name)]
    if not (isinstance(output, ImageSpec) and isinstance(source, ImageSpec)):
        return False
    if any(use.writes or use.role is Role.DEPTH for _, use in uses):
        return False
    kinds = {(r.format.scalar, r.format.depth, r.format.stencil, r.mips, r.layers, r.samples, r.cube, r.volume)
             for r in (output, source)}  # fmt: skip
    identical = (output.format, output.extent) == (source.format, source.extent)
    only_sampled = all(use.role is Role.SAMPLED for _, use in uses if _is_current(use, output.name))
    only_bypassed = not any(use.mask & ~mask for _, use in uses if _is_current(use, output.name))
    # What is retained has readers after the frame too.
    return len(kinds) == 1 and (identical or only_sampled) and only_bypassed and not output.retained


def _renamed(step: Step, name: str, source: str) -> Step:
    if not any(use.resource == name for use in step.uses):
        return step
    return step._replace(uses=tuple(u._replace(resource=source) if _is_current(u, name) else u for u in step.uses))


def _copies(spec: PassSpec, source: ResourceSpec, output: ResourceSpec, mask: int) -> list[Step]:
    """Copies into each part of the output that the pass would have written."""
    copies = []
    for part in output.parts(mask):
        for mip in range(part.mip, part.mip + part.mips):
            layer = part.layer if source.layers == output.layers else 0
            at = Part(mip if source.mips == output.mips else 0, 1, layer, min(part.layers, source.layers - layer))
            uses = copy_uses(source, at, None, output, part._replace(mip=mip, mips=1), spec)
            copies.append(Step(f'bypass of "{spec.name}"', "copy", uses))
    return copies
