"""Puts the declared steps in order, and refuses a read of what nothing has written."""

from collections import defaultdict
from collections.abc import Iterable

from rendergraph.core.accesses import PassSpec, Role, Traits
from rendergraph.core.errors import GraphError, user_site
from rendergraph.core.outline import Outline
from rendergraph.core.views import Previous, View
from rendergraph.planner.boxes import box_of
from rendergraph.planner.copies import copy_steps
from rendergraph.planner.groups import Boundary, boundary_steps, with_boundaries
from rendergraph.planner.levels import level_steps
from rendergraph.planner.model import Step, Use
from rendergraph.planner.recall import Recall
from rendergraph.planner.steps import Resources, describe_subresource, has_nothing_to_write, locate, shader_step

Declared = list[tuple[PassSpec | Boundary, list[Step]]]
_DEPTH = Role.DEPTH  # an enum's members are slow to look up


def declared_steps(outline: Outline, resources: Resources, recall: Recall | None = None) -> Declared:
    entries, find = list(with_boundaries(outline)), resources.get
    inputs = {spec.name: (spec, *map(find, spec.names)) for spec in outline.passes}
    steps = (recall or Recall()).steps.get(inputs, lambda spec, *_: _steps_of(spec, resources))
    return [
        (each, boundary_steps(each, resources) if isinstance(each, Boundary) else steps[each.name]) for each in entries
    ]


def _steps_of(spec: PassSpec, resources: Resources) -> list[Step]:
    if has_nothing_to_write(spec, resources):
        return []
    if Traits.FILLS_MIPS in spec.traits:
        return copy_steps(spec, resources)
    return level_steps(spec, resources) if Traits.EACH_MIP in spec.traits else [shader_step(spec, resources)]


def written_masks(declared: Declared, resources: Resources) -> dict[str, int]:
    """What any pass writes, enabled or not. Raises if one reads what no earlier one writes."""
    written: dict[str, int] = defaultdict(int)
    for entry, steps in declared:
        spec = entry.group if isinstance(entry, Boundary) else entry
        if isinstance(entry, Boundary) and not entry.begins:
            written |= {name: resources[name].whole for pair in entry.group.swap for name in pair}
            continue
        for _, source in spec.bypass:
            resource, part = locate(View(source), resources, f"{spec}, in bypass=")
            _require(Use(source, resource.mask(part), Role.COPY_FROM), written, resources, spec, declared)
        for step in steps:
            for use in step.uses:
                if not use.writes and use.mask & ~written[use.resource] and not _makes_its_own(step, use):
                    _require(use, written, resources, spec, declared)
            for use in step.uses:
                if use.writes or use.role is _DEPTH:
                    written[use.resource] |= use.mask
    return written


def _makes_its_own(step: Step, read: Use) -> bool:
    """A depth target starts cleared, and so does what a step changes in place."""
    in_place = (use.resource for use in step.uses if use.writes and use.role in (Role.STORAGE, Role.CUSTOM))
    return read.role is Role.DEPTH or (read.role is not Role.SAMPLED and read.resource in in_place)


def end_step(outline: Outline, read: Iterable[View], written: dict[str, int], resources: Resources) -> Step:
    """What is read back. The output is always among it, so that it can be read or shown after the frame."""
    where = f"read= ({user_site()})"
    views = dict.fromkeys(sorted(read, key=repr))
    output = resources[outline.output]
    if output.persistent or written[output.name]:
        views[View(output.name)] = None
    elif View(output.name) in views or not (views or any(m and resources[n].retained for n, m in written.items())):
        raise GraphError(f'({user_site()}): no pass writes the output "{output.name}". Give one color="{output.name}".')
    uses = []
    for view in views:
        resource, part = locate(view, resources, where)
        box = box_of(view, resource, where)
        uses.append(Use(resource.name, resource.mask(part), Role.COPY_FROM, view=view, resolved=True, box=box))
        if isinstance(view, Previous) and not resource.retained:
            raise GraphError(f'{where}: no pass reads previous("{view.name}"), so it is not kept. Make it persistent.')
        if view in read:
            _require(uses[-1], written, resources, where)
    return Step("end of frame", "end", tuple(uses))


def _require(
    use: Use, written: dict[str, int], resources: Resources, where: object, declared: Declared | None = None
) -> None:
    resource, lacking = resources[use.resource], use.mask & ~written[use.resource]
    if not lacking or resource.persistent or isinstance(use.view, Previous):
        return
    part = resource.parts(lacking)[0]
    name, fix = f'"{resource.name}"', "Move its writer before this, make it persistent, or read previous() of it."
    if written[use.resource]:
        name += describe_subresource(resource, part.mip, part.layer)
        fix = "Write that part first (a mipmap_pass fills mips), or read only what is written, with View."
    writers = (
        spec
        for spec, steps in declared or ()
        for step in steps
        for u in step.uses
        if u.writes and u.resource == use.resource and u.mask & lacking
    )
    if later := next((spec for spec in writers if isinstance(spec, PassSpec) and spec is not where), None):
        fix = f"Move its writer, {later}, before this, make it persistent, or read previous() of it."
    raise GraphError(f"{where}: it reads {name}, which no earlier pass writes. {fix}")
