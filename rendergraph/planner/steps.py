"""Turns passes into steps on subresources, and refuses those that Vulkan could not run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from rendergraph.core.accesses import Access, PassSpec, Role
from rendergraph.core.checks import Size
from rendergraph.core.declarations import clear_value
from rendergraph.core.errors import GraphError, suggestion
from rendergraph.core.specs import ImageSpec, Part, ResourceSpec
from rendergraph.core.structures import StructureSpec
from rendergraph.core.synchronisation import Layout
from rendergraph.core.views import Box, Previous, View, is_bare
from rendergraph.planner.boxes import Place, box_of, is_volume
from rendergraph.planner.model import DEPTH_LOCATION, Step, Use

Resources = Mapping[str, ResourceSpec]
TARGETS = (Role.COLOR, Role.DEPTH)
# `with_layouts` decides. Where it agrees, a step stays the same object from one plan to the next.
_LIKELY = {Role.COLOR: Layout.ATTACHMENT, Role.SAMPLED: Layout.READ_ONLY}


def _is_past_the_chain(view: View, resources: Resources) -> bool:
    """Whether it names a mip that the image has only at a larger size of the renderer."""
    resource = resources.get(view.name)
    return bool(view.mip and resource and resource.mips <= view.mip < resource.mips + resource.optional_mips)


def has_nothing_to_write(spec: PassSpec, resources: Resources) -> bool:
    """A chain of passes over mips ends where the image's does, on the way down and on the way back up."""
    absent = [access for access in spec.accesses if access.view.mip and _is_past_the_chain(access.view, resources)]
    if not absent:
        return False
    written = {(access.view.name, access.view.mip or 0) for access in spec.accesses if access.writes}
    return any(
        access.writes or access.role in TARGETS or (access.view.name, resources[access.view.name].mips - 1) in written
        for access in absent
    )


def locate_read(view: View, resources: Resources, where: object, *, all_mips: bool) -> tuple[ResourceSpec, Part]:
    """A pass that reads past the end of a chain gets its last mip, as a sampler would."""
    if view.mip and _is_past_the_chain(view, resources):
        view = replace(view, mip=resources[view.name].mips - 1)
    return locate(view, resources, where, all_mips=all_mips)


def locate(view: View, resources: Resources, where: object, *, all_mips: bool = False) -> tuple[ResourceSpec, Part]:
    """The subresources that a view lies in. A rectangle or a slice lies in one mip."""
    resource = resources.get(view.name)
    if resource is None:
        raise GraphError(f"{where}: the graph has no image or buffer {view}. {suggestion(view.name, resources)}")
    if isinstance(resource, StructureSpec):
        raise GraphError(f"{where}: {view} is an acceleration structure, which only rays can look into.")
    mip, volume = view.mip or 0, is_volume(resource)
    planes = Place(resource, Part(mip, 1, 0, 1)).planes if volume else resource.layers
    if mip >= resource.mips or (view.layer or 0) >= planes:
        has = f"{resource.mips} mips and {planes} {f'slices in mip {mip}' if volume else 'layers'}, counted from 0"
        size = f"At {resource.size}, " if isinstance(resource, ImageSpec) else ""
        raise GraphError(f'{where}: there is no {view}. {size}"{view.name}" has {has}.')
    if view.stencil and not has_stencil(resource):
        raise GraphError(f'{where}: {view} has no stencil. Declare it as "depth_stencil".')
    mips = (
        resource.mips if all_mips and view.mip is None and not (view.rect or (volume and view.layer is not None)) else 1
    )
    if view.layer is None or volume:
        return resource, Part(mip, mips, 0, resource.layers)
    return resource, Part(mip, mips, view.layer, 1)


def has_stencil(resource: ResourceSpec) -> bool:
    return isinstance(resource, ImageSpec) and resource.format.stencil


def uses_of(access: Access, spec: PassSpec, resources: Resources) -> Iterator[Use]:
    view, role, known = access.view, access.role, resources.get(access.view.name)
    if type(known) is ImageSpec and known.mips == known.layers == 1 and is_bare(view):  # most are, and have no pitfalls
        yield _use(access, 1, None, None)
        return
    if access.stages and isinstance(known, StructureSpec):
        yield Use(view.name, 1, role, view=view, stages=access.stages)
        return
    resource, part = locate_read(view, resources, spec, all_mips=role in (Role.SAMPLED, Role.CUSTOM))
    if view.rect or (isinstance(view.resolve, View) and view.resolve.rect):
        raise GraphError(
            f"{spec}: {view}: rect= is for reading back, write() and copies. Copy the part with a copy_pass."
        )
    box = box_of(view, resource, spec)
    if box and role not in TARGETS:
        raise GraphError(
            f'{spec}: {view} is a slice, which can only be drawn to, copied or read back. Use all of "{view.name}".'
        )
    is_written = access.writes or role in TARGETS  # a reader may be given a target's view, and ignores its options
    if is_written:
        check_written(view, spec, target=role in TARGETS)
    try:
        clear = None if view.clear is None or not is_written else _clear_for(view.clear, resource)
    except ValueError as error:
        raise GraphError(f"{spec}: for {view}, {error}.") from None
    yield (drawn := _use(access, resource.mask(part), clear, box))
    if is_written and isinstance(view.resolve, View):
        target, at = locate(view.resolve, resources, spec)
        check_written(view.resolve, spec, target=False)
        if resource.samples == 1 or target.samples > 1 or _shape(target, at) != _shape(resource, part):
            raise GraphError(
                f"{spec}: {view} cannot be resolved into {view.resolve}. The first needs samples= above 1, and the "
                "second one sample and the same format, size and layers. A copy_pass can convert."
            )
        yield Use(
            target.name,
            target.mask(at),
            Role.RESOLVE,
            writes=True,
            reads=False,
            observes=False,
            view=view.resolve,
            location=drawn.location,
        )


def _use(access: Access, mask: int, clear: tuple[float | None, ...] | None, box: Box | None) -> Use:
    view, role, writes, observes, stages, location, covers, stencil_only, resolved, _, _ = access
    reads = bool(box) or not (covers or (clear and None not in clear and role in TARGETS))
    if role in TARGETS:
        observes, location = (False, location) if role is Role.COLOR else (observes, DEPTH_LOCATION)
    what = view.name, mask, role, writes, reads, observes, view, stages, location, stencil_only, resolved
    return Use(*what, None if covers else clear, True, box, _LIKELY.get(role) or Layout.UNDEFINED)


def _shape(resource: ResourceSpec, part: Part) -> object:
    return isinstance(resource, ImageSpec) and (
        resource.format,
        resource.extent_at(part.mip),
        part.layers,
        resource.volume,
    )


def check_written(view: View, where: object, *, target: bool) -> None:
    if isinstance(view, Previous):
        raise GraphError(f'{where}: previous("{view.name}") can only be read. Write "{view.name}" itself.')
    if view.stencil or (view.resolve and not target):
        raise GraphError(
            f"{where}: {view} has an option that does not apply here. resolve= is for what a pass draws into, and "
            "stencil= for what it reads."
        )


def _clear_for(value: Any, resource: ResourceSpec) -> tuple[float | None, ...]:
    if isinstance(resource, ImageSpec):
        if resource.format.depth and len(value) == 2 and None in value:
            if value[0] is None and not resource.format.stencil:
                raise ValueError(f'clear={value!r} clears only a stencil. Declare it as "depth_stencil"')
            depth, stencil = clear_value([part or 0 for part in value], resource.format)
            return (None, stencil) if value[0] is None else (depth, None if resource.format.stencil else 0)
        return clear_value(value, resource.format)
    if value != (0,):
        raise ValueError("a buffer can only be cleared to 0")
    return (0,)


def shader_step(spec: PassSpec, resources: Resources) -> Step:
    uses = tuple([use for access in spec.accesses for use in uses_of(access, spec, resources)])
    _check_targets([use for use in uses if use.role in TARGETS], spec, resources)
    if shaped := [access for access in spec.accesses if access.shape != "any"]:
        _check_shapes(shaped, spec, resources)
    check_feedback(uses, spec)
    return Step(spec.name, spec.kind, uses, True, spec.once, spec.site, spec.traits)


def _check_targets(targets: list[Use], spec: PassSpec, resources: Resources) -> None:
    if len(targets) < 2:
        return
    shapes = {}
    for use in targets:
        resource = resources[use.resource]
        assert isinstance(resource, ImageSpec)
        (part,) = resource.parts(use.mask)
        width, height = resource.size_at(part.mip)
        shapes[str(use.view)] = (
            f"{width}x{height}, {resource.samples} samples, {Place(resource, part, use.box).planes} layers"
        )
    if len(set(shapes.values())) > 1:
        listed = "; ".join(f"{name} has {shape}" for name, shape in shapes.items())
        raise GraphError(f"{spec}: its targets differ: {listed}. Declare them alike, with like= and the same samples=.")


def _check_shapes(shaped: list[Access], spec: PassSpec, resources: Resources) -> None:
    def size_of(view: View) -> Size:
        resource, part = locate(view, resources, spec)
        assert isinstance(resource, ImageSpec)
        return resource.size_at(part.mip)

    for access in shaped:
        view, size = access.view, size_of(access.view)
        if access.shape == "row" and size[1] > 1:
            raise GraphError(f"{spec}: {view} is used as 1D, but its size is {size}. Give it size=({size[0]}, 1).")
        target = next((each.view for each in spec.accesses if each.role in TARGETS), None)
        if access.shape == "pixel" and target and size_of(target) != size:
            raise GraphError(
                f"{spec}: the subpass input {view} has the size {size}, and the target {target} {size_of(target)}. "
                "Declare them alike, with like=, or sample it as a texture."
            )


def check_feedback(uses: tuple[Use, ...], spec: PassSpec) -> None:
    written = {use.resource for use in uses if use.writes}
    current = [use for use in uses if use.resource in written and not isinstance(use.view, Previous)]
    for pair in combinations(current, 2):
        writer, other = pair if pair[0].writes else pair[::-1]
        if writer.resource != other.resource or not writer.mask & other.mask or not writer.writes:
            continue
        in_place = writer.role is other.role and writer.role in (Role.STORAGE, Role.CUSTOM)
        # That takes a layout of its own, and a view has one layout: it must not reach past the target.
        samples_depth = writer.stencil_only and other.view and not (other.view.stencil or other.mask & ~writer.mask)
        if not in_place and not samples_depth:
            if writer.box or other.box:
                raise GraphError(
                    f'{spec}: it writes one part of "{writer.resource}" and uses another in the same mip, which '
                    "count as one. Go through a second image, or use two passes."
                )
            depth = " or turn depth_write off," if writer.role is Role.DEPTH else ""
            raise GraphError(
                f"{spec}: it writes {writer.view} ({writer.role}) and also uses it ({other.role}). Write to another "
                f"image or buffer (to iterate, alternate between two),{depth} or pick other mips or layers with View. "
                f'For what the last frame left, read previous("{writer.resource}").'
            )


def describe_subresource(resource: ResourceSpec, mip: int, layer: int) -> str:
    """What follows a resource's name to point at one mip of one layer, where it has several."""
    return (f" mip {mip}" if resource.mips > 1 else "") + (f" layer {layer}" if resource.layers > 1 else "")
