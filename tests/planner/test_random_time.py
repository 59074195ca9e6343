"""Random graphs in which content lasts, and the faults in keeping it that they must notice."""

from collections import Counter

import pytest
from planner.generator import about_time
from planner.stage import assert_same_frames, compare

from rendergraph.engine import once
from rendergraph.engine.preparation import Preparer

pytestmark = [pytest.mark.one_driver, pytest.mark.slow]


def play(device):
    tally = Counter()
    for seed in range(20):
        events = about_time(seed, seed, 2)
        plain = compare(events, device, disturbed=False)
        assert_same_frames(plain, compare(events, device))
        tally += plain.tally
    return tally


def test_random_graphs_keep_and_redo_what_the_interpreter_does(device):
    tally = play(device)
    assert min(tally["due: True"], tally["due: False"]) > 20


def looking_takes_effect(monkeypatch):
    follow = Preparer._follow_graph

    def follow_for_good(self):
        graph, request, self.holdings = follow(self)
        return graph, request, self.holdings

    monkeypatch.setattr(Preparer, "_follow_graph", follow_for_good)


def any_write_reruns_once_passes(monkeypatch):
    write = Preparer.write

    def write_and_forget(self, *arguments):
        write(self, *arguments)
        self._ran_with = {}

    monkeypatch.setattr(Preparer, "write", write_and_forget)


def once_passes_miss_updates(monkeypatch):
    monkeypatch.setattr(once, "version_of", lambda asset: 0)


@pytest.mark.parametrize("fault", [looking_takes_effect, any_write_reruns_once_passes, once_passes_miss_updates])
def test_they_notice(device, monkeypatch, fault):
    fault(monkeypatch)
    with pytest.raises(AssertionError):
        play(device)
