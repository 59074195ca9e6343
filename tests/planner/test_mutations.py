"""The checker notices every small fault put into a right plan. So it can fail, and no barrier has a bit to spare."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise

import pytest
from planner import spec, stage
from planner.checker import Fault, bits, check, lifetimes, written_out
from planner.generator import scenario

MASKS = ["source_stages", "source_access", "target_stages", "target_access", "mask"]


@pytest.fixture(scope="module")
def every_plan():
    return [plan for seed in range(200) for plan, _ in stage.plans(scenario(seed, 3 + seed % 9, 1))]


@pytest.fixture(scope="module")
def plans(every_plan):
    """Those without loops. One barrier serves all of a loop's turns, so in some turn it has bits to spare."""
    found = [plan for plan in every_plan if not any(step.loop for step in plan.steps)][:100]
    check(plan for plan in found for _ in range(2))
    return found


def with_wave(plan, index, **changes):
    return replace(plan, waves=(*plan.waves[:index], plan.waves[index]._replace(**changes), *plan.waves[index + 1 :]))


def with_each_barrier(plans, mutate):
    """`mutate(barrier, wave)` yields what may stand in its place: None drops it."""
    for plan in plans:
        for index, wave in enumerate(plan.waves):
            for at, barrier in enumerate(wave.barriers):
                for mutant in mutate(barrier, wave):
                    barriers = *wave.barriers[:at], *filter(None, [mutant]), *wave.barriers[at + 1 :]
                    yield with_wave(plan, index, barriers=barriers), f"{barrier} as {mutant}"


def assert_all_noticed(mutants, kinds=None, least=100):
    count = 0
    for mutant, description in mutants:
        count += 1
        try:
            check([mutant, mutant])
        except Fault as fault:
            assert kinds is None or fault.kind in kinds, f"{description}: {fault}"
        else:
            pytest.fail(f"not noticed: {description}")
    print(count, "mutants")
    assert count >= least


def test_a_dropped_barrier(plans):
    assert_all_noticed(with_each_barrier(plans, lambda barrier, wave: [None]))


@pytest.mark.parametrize("field", MASKS)
def test_a_barrier_that_lacks_one_bit(plans, field):
    def mutate(barrier, wave):
        mask = getattr(barrier, field)
        return [barrier._replace(**{field: mask & ~(1 << bit)}) for bit in bits(mask)]

    assert_all_noticed(with_each_barrier(plans, mutate))


@pytest.mark.parametrize("field", ["old", "new"])
def test_a_barrier_with_a_wrong_layout(plans, field):
    def mutate(barrier, wave):
        wrong = (
            spec.PREINITIALIZED if field == "old" else spec.GENERAL if barrier.new != spec.GENERAL else spec.READ_ONLY
        )
        return [barrier._replace(**{field: wrong})] if barrier.new else []

    assert_all_noticed(with_each_barrier(plans, mutate), ["layout"])


def test_a_barrier_that_discards_what_is_read(plans):
    def mutate(barrier, wave):
        uses = (use for step in wave.steps for use in step.uses if use.resource == barrier.resource)
        is_wanted = any(use.mask & barrier.mask and (use.reads or not use.writes) for use in uses)
        return [barrier._replace(old=spec.UNDEFINED)] if barrier.old and is_wanted else []

    assert_all_noticed(with_each_barrier(plans, mutate), ["discarded"])


def test_a_target_that_is_not_stored_for_its_next_reader(plans):
    def mutants():
        for plan in plans:
            for index, wave in enumerate(plan.waves):
                for at, step in enumerate(wave.steps):
                    for use in step.uses:
                        if use.role.name in ("COLOR", "DEPTH") and use.writes and use.store:
                            mutant = step.using(
                                each._replace(store=False) if each is use else each for each in step.uses
                            )
                            yield with_wave(plan, index, steps=(*wave.steps[:at], mutant, *wave.steps[at + 1 :])), use

    assert_all_noticed(mutants(), ["discarded"])


def test_a_write_of_a_rectangle_or_slice_that_discards_the_rest(every_plan):
    def mutants():
        for plan in (plan for plan in every_plan if not any(step.loop for step in plan.steps)):
            for index, wave in enumerate(plan.waves):
                for at, step in enumerate(wave.steps):
                    for use in (use for use in step.uses if use.box and use.writes and use.store):
                        mutant = step.using(each._replace(reads=False) if each is use else each for each in step.uses)
                        yield with_wave(plan, index, steps=(*wave.steps[:at], mutant, *wave.steps[at + 1 :])), use

    assert_all_noticed(mutants(), ["discarded"], least=20)


def test_two_waves_made_one(plans):
    def mutants():
        for plan in plans:
            for index, (one, other) in enumerate(pairwise(plan.waves)):
                both = one._replace(barriers=one.barriers + other.barriers, steps=one.steps + other.steps)
                yield replace(plan, waves=(*plan.waves[:index], both, *plan.waves[index + 2 :])), both

    assert_all_noticed(mutants())


def test_two_live_resources_that_overlap(plans):
    def mutants():
        for plan in plans:
            spans = lifetimes(wave.steps for wave in plan.waves)
            roomy = tuple(heap._replace(nbytes=1 << 30, alignment=1) for heap in plan.heaps)
            for (one, a), (other, b) in combinations(plan.placements.items(), 2):
                if spans[one][0] <= spans[other][1] and spans[other][0] <= spans[one][1]:
                    # Both move clear of all others, and then share a single byte.
                    moved = {one: a._replace(offset=1 << 29), other: b._replace(offset=(1 << 29) + a.nbytes - 1)}
                    yield replace(plan, heaps=roomy, placements={**plan.placements, **moved}), moved

    assert_all_noticed(mutants(), ["overlap"])


def test_a_back_edge_without_its_barriers(every_plan):
    def mutants():
        for plan in every_plan:
            for index, (last, wave) in enumerate(pairwise(plan.waves), 1):
                inner_does_it = last.steps[0].kind == "turn"
                if (
                    wave.steps[0].kind == "turn"
                    and any(each.source_access for each in wave.barriers)
                    and not inner_does_it
                ):
                    for times in 3, 4, 5:  # with a swap, the third turn is the first to write where another did
                        yield written_out(with_wave(plan, index, barriers=()), defaultdict(partial(int, times))), wave

    assert_all_noticed(mutants())
