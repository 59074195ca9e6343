"""Random graphs through the checker, and what must hold of all their plans. No GPU is needed."""

from collections import Counter
from itertools import pairwise, product
from statistics import median

import pytest
from planner.checker import Checker, bits, check, lifetimes, written_out
from planner.generator import scenario
from planner.search import search
from planner.stage import plans


def assert_no_barrier_between_reads(schedule):
    """Each barrier has a write on one side of it, in this frame or the one before."""
    timelines = {}
    for wave in schedule.waves:
        for barrier in wave.barriers:
            for bit in bits(barrier.mask):
                timelines.setdefault((barrier.resource, bit), []).append("|")
        for use in (use for step in wave.steps for use in step.uses):
            for bit in bits(use.mask):
                timelines.setdefault((use.resource, bit), []).append("w" if use.writes else "r")
    for (name, _), marks in timelines.items():
        phases = "".join(marks * 3).split("|")[1:-1]
        for before, after in pairwise(phases):
            assert "w" in before + after, f"a barrier on {name} lies between two reads"


def assert_independent_steps_share_a_barrier(schedule):
    """A wave has one barrier call. A new one begins only at a step that depends on the wave before it."""
    for before, after in pairwise(schedule.waves):
        assert any(
            use.resource == other.resource and use.mask & other.mask and (use.writes or other.writes)
            for use in after.steps[0].uses
            for step in before.steps
            for other in step.uses
        )


def check_scenario(events):
    checker, last = Checker(), None
    for planned, turns in plans(events):
        schedule = written_out(planned, turns)
        checker.frame(schedule)
        if schedule is not last:
            checker.frame(schedule)  # only a second frame tests the barriers between frames
            if schedule is planned:
                assert_no_barrier_between_reads(schedule)
                assert_independent_steps_share_a_barrier(schedule)
            else:  # a loop's plan holds for any number of turns
                check([written_out(planned, {name: times + 1 for name, times in turns.items()})] * 2)
        last = schedule


def test_random_plans_are_right_and_have_few_barriers():
    search(check_scenario, 600)


@pytest.fixture(scope="module")
def full_size_plans():
    return [next(plans(scenario(seed, 8 + seed % 23, 1), (1280, 720)))[0] for seed in range(300)]


def peak_of_live_bytes(schedule, groups):
    spans = lifetimes(groups)
    live = Counter()
    for name, at in schedule.placements.items():
        live.update(dict.fromkeys(range(spans[name][0], spans[name][1] + 1), at.nbytes))
    return max(live.values())


def test_memory_is_near_the_peak_of_live_bytes(full_size_plans):
    flat = (plan for plan in full_size_plans if not any(step.loop for step in plan.steps))
    plans = [plan for plan in flat if len(plan.placements) >= 4]
    assert len(plans) > 100
    for order, groups_of in {
        "as planned": lambda plan: [wave.steps for wave in plan.waves],
        "one pass at a time": lambda plan: [[step] for step in plan.steps],
    }.items():
        ratios = sorted(sum(heap.nbytes for heap in p.heaps) / peak_of_live_bytes(p, groups_of(p)) for p in plans)
        ninetieth = ratios[len(ratios) * 9 // 10]
        print(f"{order}: median {median(ratios):.3f}, 90% {ninetieth:.3f}, worst {ratios[-1]:.3f} of {len(ratios)}")
        assert ratios[0] >= 1
        assert median(ratios) <= 1.1


def test_the_generator_reaches_every_kind_of_step_role_stage_and_layout(full_size_plans):
    steps = [step for plan in full_size_plans for step in plan.steps]
    uses = [use for step in steps for use in step.uses]
    assert len({step.kind for step in steps}) == 10
    boxes = {(use.role.name, use.box.is_slice) for use in uses if use.box}
    assert boxes >= {("COLOR", True), *product(("COPY_FROM", "COPY_TO"), (False, True))}
    volumes = {
        use.role.name
        for plan in full_size_plans
        for step in plan.steps
        for use in step.uses
        if getattr(plan.resources[use.resource], "volume", False)
    }
    assert volumes == {"COLOR", "SAMPLED", "STORAGE", "COPY_FROM", "COPY_TO", "CLEAR"}
    of_rays = {"TRACED", "BUILT", "BUILD_INPUT"}  # tests/rays has random graphs of its own
    assert {use.role.name for use in uses} == type(uses[0].role).__members__.keys() - of_rays
    assert {use.layout for use in uses} == set(type(uses[0].layout))
    assert {stage for use in uses for stage in use.stages} == {"vertex", "geometry", "fragment", "compute"}
