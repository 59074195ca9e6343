"""A schedule in words."""

from rendergraph.core.accesses import Role
from rendergraph.core.errors import quoted
from rendergraph.core.specs import ImageSpec, ResourceSpec
from rendergraph.core.synchronisation import MemoryAccess, PipelineStage
from rendergraph.core.text import printable
from rendergraph.core.views import Box
from rendergraph.planner.model import Barrier, Schedule, Use


def describe_part(resource: ResourceSpec, mask: int) -> str:
    def span(unit: str, first: int, count: int, total: int) -> str:
        return "" if count == total else f" {unit} {first}" if count == 1 else f" {unit}s {first}-{first + count - 1}"

    spans = [
        span("mip", part.mip, part.mips, resource.mips) + span("layer", part.layer, part.layers, resource.layers)
        for part in resource.parts(mask)
    ]
    return f'"{resource.name}"' + ",".join(spans)


def _describe_box(box: Box, image: ResourceSpec, mask: int) -> str:
    """In the terms of the view that picked it."""
    (x, y, z), (width, height, _), is_slice = box
    assert isinstance(image, ImageSpec)
    whole = image.size_at(image.parts(mask)[0].mip)
    rect = x, whole[1] - y - height if image.bottom_up else y, width, height
    return f" slice {z}" * is_slice + f" rect {rect}" * ((width, height) != whole)


def describe_use(use: Use, schedule: Schedule) -> str:
    text = f"{'writes' if use.writes else 'reads'} {describe_part(schedule.resources[use.resource], use.mask)}"
    text += _describe_box(use.box, schedule.resources[use.resource], use.mask) if use.box else ""
    details = [str(use.role), *sorted(use.stages)]
    if use.role in (Role.COLOR, Role.DEPTH):
        details.append("clear" if use.clear else "load" if use.reads else "no load")
        details.append("no store" if not (use.writes and use.store) else "store")
    return f"{text} ({', '.join(details)})"


def describe_barrier(barrier: Barrier, schedule: Schedule) -> str:
    def scope(stages: int, access: int) -> str:
        return f"{PipelineStage(stages).name}{f' {MemoryAccess(access).name}' if access else ''}".lower()

    what = describe_part(schedule.resources[barrier.resource], barrier.mask) if barrier.resource else "all memory"
    layouts = f", {barrier.old.name} -> {barrier.new.name}".lower() if barrier.old is not barrier.new else ""
    source = scope(barrier.source_stages, barrier.source_access)
    target = scope(barrier.target_stages, barrier.target_access)
    return f"{what}: {source} -> {target}{layouts}"


def _queue_headings(schedule: Schedule) -> dict[int, str]:
    """For each wave that waits, or is on another queue than the one before it."""
    queues, submissions = [wave.steps[0].queue for wave in schedule.waves], schedule.submissions
    headings = {at: f"on the {queue} queue" for at, queue in enumerate(queues) if at and queue != queues[at - 1]}
    for each in submissions:
        if each.after is not None:
            awaited = schedule.waves_of(submissions[each.after])
            last = awaited[-1].steps[-1] if awaited else None
            what = "the frame's start" if last is None else f'"{last.name}"' if last.declared else last.name
            headings[each.waves[0]] = f"on the {each.queue} queue, after {what}"
    return headings


def as_text(schedule: Schedule) -> str:
    lines, headings = [], _queue_headings(schedule)
    for index, wave in enumerate(schedule.waves):
        if index in headings:
            lines.append(headings[index])
        if wave.barriers:
            lines.append("barrier")
        lines += [f"  {describe_barrier(each, schedule)}  [{each.reason}]" for each in wave.barriers]
        for step in wave.steps:
            around = "".join(f' in "{group}"' for group in reversed(schedule.groups.get(step.name, ())))
            lines.append(f'{step.kind} pass "{step.name}"{around}' if step.declared else step.name)
            lines += [f"  {describe_use(use, schedule)}" for use in step.uses]
    if schedule.culled:
        lines.append(f"culled: {quoted(schedule.culled)}")
    lines.append(f"transient memory: {sum(heap.nbytes for heap in schedule.heaps):,} bytes")
    for name, at in sorted(schedule.placements.items(), key=lambda item: (item[1].first, item[1])):
        usage = ", ".join(sorted(schedule.roles[name]))
        lines.append(f'  "{name}": heap {at.heap}, bytes {at.offset:,} to {at.offset + at.nbytes:,} ({usage})')
    return "\n".join(map(printable, lines))
