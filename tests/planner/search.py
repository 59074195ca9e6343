"""Seeded searches through random scenarios. RENDERGRAPH_SEARCH=N makes each N times as long, with new seeds."""

import os

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from planner.generator import scenario
from planner.scenario import Declared, Group, Image, Pass, Render, Write

LENGTH = int(os.environ.get("RENDERGRAPH_SEARCH", "0"))


def search(test, examples, make=scenario):
    """Calls `test` with random scenarios, and reports the shortest form of the first that fails."""

    @settings(
        max_examples=examples * max(1, LENGTH),
        derandomize=not LENGTH,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # dropping events shrinks far better than changing a seed does
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    @given(st.randoms(use_true_random=True))
    def run(random):
        events = make(random.getrandbits(64), random.randint(2, 14), random.randint(2, 6))
        try:
            test(events)
        except Exception as error:
            error.add_note("Shortened:\n" + "".join(f"    {each!r},\n" for each in shortened(events, test)))
            raise

    run()


def shortened(events, test):
    failure = _failure(events, test)
    while True:
        before = len(events)
        for index in reversed(range(before)):
            fewer = events[:index] + events[index + 1 :]
            if _is_valid(fewer) and _failure(fewer, test) == failure:
                events = fewer
        if len(events) == before:
            return events


def _failure(events, test):
    try:
        test(events)
    except Exception as error:
        return type(error), str(error)[:6]
    return None


def _is_valid(events):
    declared = Declared()
    try:
        for event in events:
            if isinstance(event, Group) and not all(declared.inside(each) for each in event.members):
                return False
            declared.note(event)
            if isinstance(event, Image) and event.like and event.like not in declared.resources:
                return False
            if isinstance(event, Write) and event.ref.name not in declared.kept():
                return False
            if isinstance(event, Pass | Render) and not declared.is_sound():
                return False
    except (KeyError, ValueError):
        return False
    return True
