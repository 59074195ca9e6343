"""Resolves a multisampled image where a step wants it with one sample."""

from collections import defaultdict
from dataclasses import replace

from rendergraph.core.accesses import Role, Traits
from rendergraph.core.specs import ImageSpec, ResourceSpec
from rendergraph.planner.copies import drawn
from rendergraph.planner.loops import spans
from rendergraph.planner.model import DEPTH_LOCATION, Step, Use
from rendergraph.planner.steps import TARGETS


def resolved_name(name: str) -> str:
    return f"resolved({name})"


def with_resolves(
    steps: list[Step], resources: dict[str, ResourceSpec], output: str, resolves_integers: bool
) -> tuple[list[Step], dict[str, ResourceSpec]]:
    resolved = {
        name: replace(resource, name=resolved_name(name), samples=1, persistent=False, retained=name == output)
        for name, resource in resources.items()
        if resource.samples > 1
    }
    if not resolved:
        return steps, resources
    fresh: dict[str, int] = defaultdict(int)
    last_writer: dict[str, int] = {}
    result: list[Step] = []
    loops = spans(steps)
    for index, step in enumerate(steps):
        if step.loop:
            last_writer.clear()  # a pass on the other side runs more often, or less
        for use in (use for each in steps[index : loops.get(index, -1) + 1] for use in each.uses if use.writes):
            fresh[use.resource] &= ~use.mask  # by the turn before
        uses = []
        for use in step.uses:
            single = resolved.get(use.resource) if use.resolved else None
            if single and use.mask & ~fresh[use.resource]:
                _resolve(result, use, single, last_writer.pop(use.resource, None))
                fresh[use.resource] |= use.mask
            uses.append(use._replace(resource=single.name) if single else use)
        for use in step.uses:
            if use.writes and use.resource in resolved:
                fresh[use.resource] &= ~use.mask
                last_writer[use.resource] = len(result)
        result.append(step.using(uses))
    result = [each for step in result for each in _with_shaders(step, resources, resolves_integers)]
    return result, resources | {single.name: single for single in resolved.values()}


def _resolve(steps: list[Step], wanted: Use, single: ResourceSpec, writer: int | None) -> None:
    """Have the pass that drew the image resolve it as it ends, which costs least; else add a step."""
    into = Use(single.name, wanted.mask, Role.RESOLVE, writes=True, reads=False, observes=False)
    if writer is not None and not steps[writer].once:
        uses = steps[writer].uses
        taken = {use.location for use in uses if use.role is Role.RESOLVE}
        is_free = all(use.resource != single.name for step in steps[writer:] for use in step.uses)
        for use in uses:
            same = (use.resource, use.mask) == (wanted.resource, wanted.mask)
            if same and use.role in TARGETS and use.location not in taken and is_free:
                steps[writer] = steps[writer]._replace(uses=(*uses, into._replace(location=use.location)))
                return
    role, location = (
        (Role.DEPTH, DEPTH_LOCATION) if isinstance(single, ImageSpec) and single.format.depth else (Role.COLOR, 0)
    )
    source = Use(wanted.resource, wanted.mask, role, writes=True, location=location)
    steps.append(Step(f'resolve "{wanted.resource}"', "resolve", (source, into._replace(location=location))))


def _with_shaders(step: Step, resources: dict[str, ResourceSpec], resolves_integers: bool) -> list[Step]:
    """The step, and a draw for each of its resolves that attachments cannot do. They still resolve a stencil."""
    targets = {use.location: use for use in step.uses if use.role in TARGETS}
    kept, draws = [], []
    for use in step.uses:
        image = resources[targets[use.location].resource] if use.role is Role.RESOLVE else None
        if isinstance(image, ImageSpec) and (
            image.resolves_by_shader or not (resolves_integers or image.format.scalar == "float")
        ):
            uses = drawn((Use(image.name, targets[use.location].mask, Role.COPY_FROM), use), image)
            draws.append(step._replace(kind="copy", uses=uses, traits=Traits.NONE))
            if not image.format.stencil:
                continue
        kept.append(use)
    return draws if step.kind == "resolve" and len(kept) == 1 else [step.using(kept), *draws]
