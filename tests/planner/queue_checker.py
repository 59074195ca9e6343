"""Checks what lies between queues, where `checker` checks each queue by itself. It imports nothing from the library.

Two touches of the same memory on different queues, of which one writes, must be ordered by waits, in the order of the
plan. A change of layout is a write. So is what comes before and after a frame, to everything, on the main queue.
"""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from planner import spec
from planner.checker import Fault, written_out

# What a queue may name or run if its family can compute and copy, and cannot draw.
COMPUTE_STAGES = spec.DRAW_INDIRECT | spec.COMPUTE_SHADER | spec.TRANSFER | spec.ALL_COMMANDS
COMPUTE_ROLES = {"SAMPLED", "STORAGE", "UNIFORM", "INDIRECT", "TRACED"}


class Touch(NamedTuple):
    wave: int
    submission: int
    resource: str
    mask: int
    writes: bool


def check_queues(schedule, turns):
    submissions = schedule.submissions
    if sorted(index for each in submissions for index in each.waves) != list(range(len(schedule.waves))):
        raise Fault("invalid", "the submissions do not hold each wave once")
    if len(submissions) == 1 and all(step.queue == "main" for step in schedule.steps):
        return
    earlier = _earlier(submissions)
    if (submissions[0].queue, submissions[-1].queue) != ("main", "main"):
        raise Fault("invalid", "a frame begins and ends on the main queue")
    if not all(0 in each for each in earlier[1:]) or len(earlier[-1]) < len(submissions) - 1:
        raise Fault("unordered", "a submission may run outside its frame")
    for queue in "main", "async":
        order = [index for each in submissions if each.queue == queue for index in each.waves]
        if order != sorted(order):
            raise Fault("unordered", f"the {queue} queue leaves the order of the plan")

    touches = sorted(touch for number in range(len(submissions)) for touch in _touches(schedule, number, turns))
    for one, other in combinations(touches, 2):
        if submissions[one.submission].queue == submissions[other.submission].queue:
            continue
        if one.resource == other.resource:
            conflicts = one.mask & other.mask and (one.writes or other.writes)
            _check_shared(schedule, one.resource)
        else:
            conflicts = _share_bytes(*map(schedule.placements.get, (one.resource, other.resource)))
        if conflicts and one.submission not in earlier[other.submission]:
            raise Fault("unordered", f"no wait puts {one} before {other}")


def _earlier(submissions):
    """For each, those that are sure to be before it. A signal covers all that its queue was given until then."""
    earlier = []
    for number, each in enumerate(submissions):
        if each.after is not None and not 0 <= each.after < number:
            raise Fault("invalid", f"submission {number} waits for a signal that is not yet submitted")
        direct = [at for at in range(number) if submissions[at].queue == each.queue or at == each.after]
        earlier.append(set(direct).union(*(earlier[at] for at in direct)))
    return earlier


def _touches(schedule, number, turns):
    submission = schedule.submissions[number]
    waves = tuple(schedule.waves[index] for index in submission.waves)
    kinds = [step.kind for wave in waves for step in wave.steps]
    if kinds.count("loop") != kinds.count("turn"):
        raise Fault("invalid", f"submission {number} holds a part of a loop")
    start = depth = 0
    for at, wave in enumerate(waves):
        depth += {"loop": 1, "turn": -1}.get(wave.steps[0].kind, 0)
        if not depth:
            for each in written_out(replace(schedule, waves=waves[start : at + 1]), turns).waves:
                _check_wave(schedule, each, submission)
                yield from {Touch(submission.waves[at], number, *touch) for touch in _touches_of(each)}
            start = at + 1


def _touches_of(wave):
    yield from ((each.resource, each.mask, True) for each in wave.barriers if each.old != each.new)
    yield from ((use.resource, use.mask, use.writes) for step in wave.steps for use in step.uses)


def _check_wave(schedule, wave, submission):
    if any(step.queue != submission.queue for step in wave.steps):
        raise Fault("invalid", f"{wave.steps} are not all for the {submission.queue} queue")
    for barrier in wave.barriers:
        if barrier.old != barrier.new and not barrier.source_stages:
            raise Fault("unordered", f"with no source stage, no wait holds up {barrier}")
        if submission.queue == "async" and (barrier.source_stages | barrier.target_stages) & ~COMPUTE_STAGES:
            raise Fault("invalid", f"a queue that cannot draw lacks a stage of {barrier}")
    for step in wave.steps if submission.queue == "async" else ():
        for use in step.uses:
            resource = schedule.resources[use.resource]
            is_depth = resource.kind == "image" and resource.format.depth
            runs = use.role.name in COMPUTE_ROLES and step.kind == "compute"
            if not (runs or (use.role.name in ("CLEAR", "COPY_FROM", "COPY_TO") and not is_depth)):
                raise Fault("invalid", f'a queue that cannot draw cannot run "{step.name}"')
            if resource.retained:
                _check_shared(schedule, use.resource)


def _check_shared(schedule, name):
    if schedule.resources[name].kind == "image" and not schedule.resources[name].concurrent:
        raise Fault("invalid", f"both queues use {name}, which belongs to one")


def _share_bytes(a, b):
    return a and b and a.heap == b.heap and a.offset < b.offset + b.nbytes and b.offset < a.offset + a.nbytes
