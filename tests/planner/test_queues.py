"""Plans for two queues: random ones through both checkers, and the faults that those must notice. No GPU is needed."""

from dataclasses import replace
from itertools import combinations

import pytest
from planner import spec
from planner.checker import Fault, check, written_out
from planner.generator import with_more_compute
from planner.queue_checker import check_queues
from planner.search import search
from planner.stage import plans


def check_scenario(events):
    for planned, turns in {id(each[0]): each for each in plans(events, one_queue=False)}.values():
        for more in 0, 1:
            times = {name: count + more for name, count in turns.items()}
            check_queues(planned, times)
            check([written_out(planned, times)] * 2)


def test_random_plans_order_every_hazard_across_queues():
    search(check_scenario, 100, with_more_compute)


@pytest.fixture(scope="module")
def split_plans():
    """Without loops, for which one plan serves any number of turns."""
    made = (next(plans(with_more_compute(seed, 4 + seed % 14, 1), one_queue=False))[0] for seed in range(160))
    found = [plan for plan in made if len(plan.submissions) > 1 and not any(step.loop for step in plan.steps)]
    for plan in found:
        check_queues(plan, {})
    return found


def assert_all_noticed(mutants, kind, least):
    mutants = list(mutants)
    for mutant in mutants:
        with pytest.raises(Fault, match=kind):
            check_queues(mutant, {})
    assert len(mutants) >= least


def with_wait(plan, number, after):
    submissions = list(plan.submissions)
    submissions[number] = submissions[number]._replace(after=after)
    return replace(plan, submissions=tuple(submissions))


def waits(plans):
    return ((plan, at, each) for plan in plans for at, each in enumerate(plan.submissions) if each.after is not None)


def test_a_removed_wait(split_plans):
    assert_all_noticed((with_wait(plan, at, None) for plan, at, _ in waits(split_plans)), "unordered", 100)


def test_a_wait_for_too_early_a_submission(split_plans):
    mutants = (
        with_wait(plan, at, sooner)
        for plan, at, each in waits(split_plans)
        for sooner in range(each.after)
        if plan.submissions[sooner].queue != each.queue
    )
    assert_all_noticed(mutants, "unordered", 50)


def test_a_wait_that_comes_before_its_signal(split_plans):
    assert_all_noticed((with_wait(plan, at, at + 1) for plan, at, _ in waits(split_plans)), "invalid", 100)


def test_aliasing_of_what_no_wait_orders(split_plans):
    def mutants():
        for plan in split_plans:
            used = {name: [] for name in plan.placements}
            for index, wave in enumerate(plan.waves):
                for name in {use.resource for step in wave.steps for use in step.uses} & used.keys():
                    used[name].append(index)
            for (one, a), (other, b) in combinations(plan.placements.items(), 2):
                fine_on_one_queue = used[one][-1] < used[other][0]
                if fine_on_one_queue and b.first <= a.last:
                    moved = {one: a._replace(offset=1 << 29), other: b._replace(heap=a.heap, offset=1 << 29)}
                    queues = {plan.waves[index].steps[0].queue for index in (used[one][-1], used[other][0])}
                    if len(queues) == 2 and (used[other][0] <= a.last or b.first <= used[one][-1]):
                        yield replace(plan, placements={**plan.placements, **moved})

    assert_all_noticed(mutants(), "unordered", 20)


def test_an_image_that_is_not_shared(split_plans):
    mutants = (
        replace(plan, resources={**plan.resources, name: replace(each, concurrent=False)})
        for plan in split_plans
        for name, each in plan.resources.items()
        if getattr(each, "concurrent", False)
    )
    assert_all_noticed(mutants, "invalid", 50)


def test_a_stage_that_the_async_queue_lacks(split_plans):
    def mutants():
        for plan in split_plans:
            for index, wave in enumerate(plan.waves):
                if wave.barriers and wave.steps[0].queue == "async":
                    wrong = wave._replace(barriers=(wave.barriers[0]._replace(source_stages=spec.FRAGMENT_SHADER),))
                    yield replace(plan, waves=(*plan.waves[:index], wrong, *plan.waves[index + 1 :]))

    assert_all_noticed(mutants(), "invalid", 100)


def test_the_random_plans_reach_each_kind_of_async_step_and_still_alias(split_plans):
    aside = [step for plan in split_plans for step in plan.steps if step.queue == "async"]
    assert {step.kind for step in aside} == {"compute", "clear", "history"}
    assert any(step.once for step in aside) and max(len(plan.submissions) for plan in split_plans) > 6
    saved = [sum(at.nbytes for at in p.placements.values()) > sum(heap.nbytes for heap in p.heaps) for p in split_plans]
    assert sum(saved) > 10
