"""Replays schedules, and finds unordered accesses, wrong layouts, reads of discarded content and overlaps.

It reads a schedule as data, and imports nothing from the library. It is stricter than Vulkan, which keeps it short:

- A barrier counts only for the subresources that it names, and only in the stages that it names: none is implied.
- It must name all that was done to them since their last barrier, and all that is done until their next.
- A resource that takes over memory inherits what its last holders did there. If they wrote, the same call must also
  hold a barrier on all memory, since one on a resource does not cover writes through another.
- Each queue's barriers count for its own work only. `queue_checker` sees to what lies between the queues.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations

from planner import spec

ANYTHING, NOTHING = (-1, -1), (0, 0)  # scopes: a mask of stages and a mask of accesses


class Fault(AssertionError):
    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind = kind


@dataclass(slots=True)
class Subresource:
    layout: int
    defined: bool
    allowed: tuple = ANYTHING  # by its last barrier
    done: tuple = NOTHING  # since then
    inherited: tuple = NOTHING  # from the last holders of its memory
    begun: bool = True  # it has had a barrier in this frame, or needs none
    queue: str = "main"  # that those three are about
    elsewhere: tuple = (ANYTHING, NOTHING, NOTHING)  # the same for the other queue

    def on(self, queue):
        if queue != self.queue:
            here = self.allowed, self.done, self.inherited
            self.queue, (self.allowed, self.done, self.inherited), self.elsewhere = queue, self.elsewhere, here
        return self


def bits(mask):
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def _union(one, other):
    return one[0] | other[0], one[1] | other[1]


def _within(scope, outer):
    return not (scope[0] & ~outer[0] or scope[1] & ~outer[1])


def _awaited(scope):
    """Reads need only have finished. Writes must also be made available."""
    return scope[0], scope[1] & spec.WRITES


def lifetimes(groups):
    """The first and last group of steps in which each resource is used."""
    spans = {}
    for index, steps in enumerate(groups):
        for name in {use.resource for step in steps for use in step.uses}:
            spans[name] = spans.get(name, (index,))[0], index
    return spans


def written_out(schedule, turns):
    """The schedule as a GPU meets it: each loop's waves once for every turn, on the memory that its names then have."""
    if not any(step.loop for step in schedule.steps):
        return schedule

    def renamed(wave, names):
        barriers = tuple(each._replace(resource=names.get(each.resource, each.resource)) for each in wave.barriers)
        steps = [step for step in wave.steps if not step.loop or (step.kind == "copy" and turns[step.loop.name] % 2)]
        for at, step in enumerate(steps):
            uses = (use._replace(resource=names.get(use.resource, use.resource)) for use in step.uses)
            # A copy that may be left out counts as reading its target, and does not.
            steps[at] = step._replace(
                uses=tuple(use._replace(reads=False) if step.loop and use.writes else use for use in uses)
            )
        return wave._replace(barriers=barriers, steps=tuple(steps))

    def unroll(waves, names):
        waves = list(waves)
        while waves:
            wave = waves.pop(0)
            yield renamed(wave, names)
            if wave.steps[0].kind == "loop":
                loop, now = wave.steps[0].loop, dict(names)
                end = next(
                    at for at, each in enumerate(waves) if each.steps[0].kind == "turn" and each.steps[0].loop == loop
                )
                for _ in range(turns[loop.name]):
                    yield from unroll(waves[: end + 1], now)
                    for one, other in loop.swap:
                        now[one], now[other] = now.get(other, other), now.get(one, one)
                del waves[: end + 1]

    return replace(schedule, waves=tuple(unroll(schedule.waves, {})))


def _least_bytes(resource):
    if resource.kind == "buffer":
        return resource.nbytes
    if resource.kind == "scratch memory":  # only a driver knows
        return 1
    texels = sum(math.prod(max(1, side >> mip) for side in resource.extent) for mip in range(resource.mips))
    return texels * resource.layers * resource.samples * resource.format.block_bytes


def _check_memory(schedule):
    spans = lifetimes(wave.steps for wave in schedule.waves)
    for index, wave in enumerate(schedule.waves):  # a barrier can change a layout, and so write
        for name in {barrier.resource for barrier in wave.barriers} - {None}:
            first, last = spans.get(name, (index, index))
            spans[name] = min(first, index), max(last, index)
    transient = [name for name in spans if not schedule.resources[name].retained]
    if set(transient) != set(schedule.placements):
        raise Fault("overlap", f"{sorted(transient)} are transient, and {sorted(schedule.placements)} are placed")
    for name, at in schedule.placements.items():
        heap = schedule.heaps[at.heap]
        inside = 0 <= at.offset <= heap.nbytes - at.nbytes and not at.offset % heap.alignment
        if not inside or at.nbytes < _least_bytes(schedule.resources[name]):
            raise Fault("overlap", f"{name} does not fit {at} in {heap}")
    for (one, a), (other, b) in combinations(schedule.placements.items(), 2):
        share_bytes = a.heap == b.heap and a.offset < b.offset + b.nbytes and b.offset < a.offset + a.nbytes
        if share_bytes and spans[one][0] <= spans[other][1] and spans[other][0] <= spans[one][1]:
            raise Fault("overlap", f"{one} and {other} are live together")


class Checker:
    """Give it the schedule of each frame in turn."""

    def __init__(self):
        self._schedule = None
        self._parts = {}

    def frame(self, schedule):
        if schedule is not self._schedule:
            self._switch(schedule)
        self._started = set()
        for wave in schedule.waves:
            self._queue = wave.steps[0].queue if wave.steps else "main"
            on_all_memory = [barrier for barrier in wave.barriers if barrier.resource is None]
            named = set()
            for barrier in wave.barriers:
                self._check_masks(barrier)
                if barrier.resource is not None:
                    self._barrier(barrier, on_all_memory, named)
            for step in wave.steps:
                self._step(step)
        for name, parts in self._parts.items():
            resource = schedule.resources[name]
            if resource.retained and resource.kind == "image" and any(part.layout != spec.GENERAL for part in parts):
                raise Fault("layout", f"{name} is not left in GENERAL")
            if resource.retained and not all(part.defined for part in parts):
                raise Fault("discarded", f"{name} outlives the frame, and its content does not")

    def _switch(self, schedule):
        """The renderer waits for everything here. `frame` has seen to it that what is retained is whole."""
        _check_memory(schedule)
        self._schedule, self._parts = schedule, {}
        self._holders = defaultdict(dict)
        edges = defaultdict(set)
        for at in schedule.placements.values():
            edges[at.heap] |= {at.offset, at.offset + at.nbytes}
        self._stretches = {  # of bytes, each known by its start
            name: [edge for edge in edges[at.heap] if at.offset <= edge < at.offset + at.nbytes]
            for name, at in schedule.placements.items()
        }

    def _subresources(self, name, mask):
        resource = self._schedule.resources[name]
        count = resource.mips * resource.layers
        if not mask or mask >> count:
            raise Fault("invalid", f"{name} has no subresources {mask:b}")
        if name not in self._parts:
            layout = spec.GENERAL if resource.retained and resource.kind == "image" else spec.UNDEFINED
            self._parts[name] = [Subresource(layout, resource.retained) for _ in range(count)]
        if not resource.retained and name not in self._started:
            self._started.add(name)
            self._take_over(name)
        return [self._parts[name][bit].on(self._queue) for bit in bits(mask)]

    def _take_over(self, name):
        holders, stretches = self._holders[self._schedule.placements[name].heap], self._stretches[name]
        before = {holders[start] for start in stretches if start in holders}
        holders.update(dict.fromkeys(stretches, name))
        for queue in {"main", *(each.queue for each in self._schedule.submissions)}:
            inherited = NOTHING
            for part in (part.on(queue) for other in before - {name} for part in self._parts[other]):
                inherited = _union(inherited, part.done)
            for part in (part.on(queue) for part in self._parts[name]):
                part.defined, part.inherited, part.layout, part.begun = False, inherited, spec.UNDEFINED, False
                if name not in before:  # whoever took its memory waited for it, and is now waited for
                    part.done = NOTHING
                part.allowed = NOTHING if before else ANYTHING

    def _check_masks(self, barrier):
        for stages, access in (barrier[2:4], barrier[4:6]):
            for accesses, needed in spec.SUPPORTED.items():
                if access & accesses and not stages & (needed | spec.ALL_COMMANDS):
                    raise Fault("invalid", f"an access without its stage in {barrier}")

    def _barrier(self, barrier, on_all_memory, named):
        name, source, target = barrier.resource, barrier[2:4], barrier[4:6]
        is_image = self._schedule.resources[name].kind == "image"
        for bit, part in zip(bits(barrier.mask), self._subresources(name, barrier.mask), strict=True):
            if (name, bit) in named:
                raise Fault("unordered", f"two barriers of one call name the same part of {name}")
            named.add((name, bit))
            if not _within(_awaited(_union(part.done, part.inherited)), source):
                raise Fault("unordered", f"{barrier} does not wait for all of {part}")
            if part.done == NOTHING and part.allowed not in (ANYTHING, NOTHING) and not source[0] & part.allowed[0]:
                raise Fault("unordered", f"{barrier} does not wait for the barrier before it")
            part.allowed = target
            if part.inherited[1] & spec.WRITES:
                wide = next((each for each in on_all_memory if _within(_awaited(part.inherited), each[2:4])), None)
                if wide is None:
                    raise Fault("unordered", f"{name} takes over memory with writes that are not yet available")
                part.allowed = target[0] & wide.target_stages, target[1] & wide.target_access
            part.done = part.inherited = NOTHING
            if not part.begun:  # a first write follows, and waits put the other queue's work before or after that
                part.begun, part.elsewhere = True, (ANYTHING, NOTHING, NOTHING)
            if is_image:
                if barrier.old not in (spec.UNDEFINED, part.layout) or barrier.new == spec.UNDEFINED:
                    raise Fault("layout", f"{barrier} finds layout {part.layout}")
                part.defined &= barrier.old != spec.UNDEFINED
                part.layout = barrier.new

    def _step(self, step):
        """What one step does to a subresource is in order by Vulkan's own rules, or by its shader's."""
        touched = [
            (use, spec.touches(use, step), part)
            for use in step.uses
            for part in self._subresources(use.resource, use.mask)
        ]
        for use, scope, part in touched:
            what = f'"{step.name}" uses {use.resource} ({use.role.name})'
            if use.box and not _lies_inside(use, self._schedule.resources[use.resource]):
                raise Fault("invalid", f"{what} outside its extent, or in several mips: {use.box}")
            if not _within(scope, part.allowed):
                raise Fault("unordered", f"{what}, which its last barrier does not allow: {part}")
            if part.done != NOTHING and (scope[1] | part.done[1]) & spec.WRITES:
                raise Fault("unordered", f"{what} with no barrier after {part}")
            if self._schedule.resources[use.resource].kind == "image" and (
                use.layout != part.layout or use.layout not in spec.layouts_for(use)
            ):
                raise Fault("layout", f"{what} in {use.layout!r}, and it is in {part.layout!r}")
            if _depends_on_content(use, step) and not part.defined:
                raise Fault("discarded", f"{what}, whose content is undefined")
        for use, scope, part in touched:
            part.done = _union(part.done, scope)
            if use.writes:
                part.defined |= _fills(use) or step.kind == "gather"
                part.defined &= use.reads or not use.box  # what lies around a box is kept only if it is loaded
        for use, _, part in touched:
            if use.writes and use.role.name in ("COLOR", "DEPTH") and not use.store:
                part.defined = False


def _lies_inside(use, image):
    mip, *others = {bit // image.layers for bit in bits(use.mask)}
    axes = zip(use.box.offset, use.box.extent, image.extent, strict=True)
    return not others and all(0 <= start < start + length <= max(1, side >> mip) for start, length, side in axes)


def _depends_on_content(use, step):
    if use.role.name in ("COLOR", "DEPTH"):
        tested_or_resolved = use.role.name == "DEPTH" or step.kind == "resolve"
        return not use.clear and (use.reads or tested_or_resolved)
    return use.reads or (use.observes and use.role.name in ("STORAGE", "CUSTOM"))


def _fills(use):
    """A shader or a custom pass may write only some of it. A target that is not loaded is taken to be covered."""
    return use.role.name not in ("STORAGE", "CUSTOM") and not use.reads


def check(schedules):
    checker = Checker()
    for schedule in schedules:
        checker.frame(schedule)
