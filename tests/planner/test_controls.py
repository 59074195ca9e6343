"""The validation layer objects when one barrier is taken away. Otherwise its silence would mean little."""

from dataclasses import replace

import pytest
from planner.scenario import Buffer, Image, Pass, Ref
from planner.stage import Builder

import rendergraph as rg
from rendergraph.engine.recording import replay
from rendergraph.vk.instance import layer_version

FOLLOWS_DYNAMIC_RENDERING = 1 << 22 | 4 << 12  # 1.3.239 does not; the tests were written with 1.4.341

X, SCREEN = Ref("x"), Ref("screen")
SHOW = Pass("show", targets=(SCREEN,), reading="one", sources=(X,))
SHOW_WORDS = Pass("show", targets=(SCREEN,), words=X)
DRAW, AGAIN = Pass("draw", targets=(X,)), Pass("again", targets=(X,), scissor=(0, 0, 2, 2))
FILL = Pass("fill", "compute", (X,))
COPY_IN = Pass("copy", "copy", (X,), sources=(Ref("y"),))
DEPTH = Image("x", "depth"), Pass("draw", "points", (SCREEN,), depth=X, test="write")

# Left to the checker, since the layer lets them pass: two shaders that write the same resource, two passes that have
# the same target, and shared memory.
# The passes, the start of the reason of the barrier on "x", and what the layer must say.
CONTROLS = {
    "read after write": ([Image("x"), DRAW, SHOW], "show reads", "READ-AFTER-WRITE"),
    "write after read": ([Image("x", persistent=True), SHOW, AGAIN], "again writes", "WRITE-AFTER-READ"),
    "write after write": (
        [Buffer("x", words=80), Buffer("y", persistent=True), COPY_IN, SHOW_WORDS],
        "copy writes",
        "WRITE-AFTER-WRITE",
    ),
    "load after write": ([Image("x"), FILL, AGAIN, SHOW], "again writes", "AFTER-WRITE"),
    "copy": ([Image("x"), DRAW, Pass("copy", "copy", (SCREEN,), sources=(X,))], "copy reads", "READ-AFTER-WRITE"),
    "storage buffer": ([Buffer("x"), FILL, SHOW_WORDS], "show reads", "READ-AFTER-WRITE"),
    "uniform buffer": ([Buffer("x"), FILL, Pass("show", targets=(SCREEN,), table=X)], "show reads", "READ-AFTER-WRITE"),
    "vertices": ([Buffer("x"), FILL, Pass("show", "points", (SCREEN,), vertices=X)], "show reads", "READ-AFTER-WRITE"),
    "indices": (
        [Buffer("x", "small"), FILL, Pass("show", "points", (SCREEN,), indices=X)],
        "show reads",
        "READ-AFTER-WRITE",
    ),
    "indirect arguments": (
        [Buffer("x", "small"), FILL, Pass("show", "compute", (SCREEN,), indirect=X)],
        "show reads",
        "READ-AFTER-WRITE",
    ),
    "depth test": ([Image("y", "depth", persistent=True), DEPTH[0], COPY_IN, DEPTH[1]], "draw writes", "AFTER-WRITE"),
    "sampled depth": ([*DEPTH, replace(SHOW, reading="depth", scissor=(0, 0, 2, 2))], "show reads", "READ-AFTER-WRITE"),
    "resolve": (
        [Image("x"), Image("many", samples=4), Pass("draw", targets=(Ref("many", resolve=X),)), SHOW],
        "show reads",
        "READ-AFTER-WRITE",
    ),
    "depth across frames": (DEPTH, "draw starts", "WRITE-AFTER-WRITE"),
    "buffer across frames": ([Buffer("x", persistent=True), FILL, SHOW_WORDS], "fill writes", "WRITE-AFTER-READ"),
}


@pytest.fixture
def validated(device):
    if not device._gpu.instance._messenger:
        pytest.skip("needs RENDERGRAPH_VALIDATION=1")
    if layer_version() < FOLLOWS_DYNAMIC_RENDERING:
        pytest.skip("needs a validation layer of version 1.4, which follows dynamic rendering")
    return device


def reports(device, events):
    """All that the layer says of three frames, queued with no wait between them."""
    builder = Builder()
    for event in (Image("screen"), *events):
        builder.note(event)
    instance, queue = device._gpu.instance, device._gpu.queue
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(instance, "raise_reports", lambda: None)
        with rg.Renderer(builder.graph, (8, 8), device=device) as renderer, patch.context() as busy:
            busy.setattr(queue, "poll", lambda: queue.completed)  # the layer forgets a frame that it hears is over
            for _ in range(3):
                renderer.render()
    said, instance.messages[:] = instance.messages.copy(), []
    return said


def tamper(monkeypatch, reason, change):
    def tampered(*arguments):
        plan = schedule(*arguments)
        barriers = [each for wave in plan.waves for each in wave.barriers]
        (victim,) = (each for each in barriers if each.resource == "x" and each.reason.startswith(reason))
        waves = (
            wave._replace(barriers=tuple(filter(None, (change(b) if b is victim else b for b in wave.barriers))))
            for wave in plan.waves
        )
        return replace(plan, waves=tuple(waves))

    schedule = replay.schedule
    monkeypatch.setattr(replay, "schedule", tampered)


def without_waiting(barrier):
    """Drop it. If it changes a layout, keep only that, so that what the layer objects to is the hazard."""
    if barrier.old == barrier.new:
        return None
    if not (barrier.old and barrier.source_access):  # the change itself is the write that races
        return barrier._replace(source_stages=0, source_access=0)
    return barrier._replace(target_stages=0, target_access=0)


@pytest.mark.parametrize("name", CONTROLS)
def test_the_layer_objects_to_a_missing_barrier(validated, monkeypatch, name):
    events, reason, hazard = CONTROLS[name]
    assert reports(validated, events) == []
    tamper(monkeypatch, reason, without_waiting)
    said = [message.partition(":")[0] for message in reports(validated, events)]
    assert any(each.startswith("SYNC-HAZARD") and each.endswith(hazard) for each in said), said


def test_the_layer_objects_to_a_missing_change_of_layout(validated, monkeypatch):
    tamper(monkeypatch, "show reads", lambda barrier: barrier._replace(new=barrier.old))
    said = reports(validated, [Image("x"), DRAW, SHOW])
    assert any("layout" in message.lower() and not message.startswith("SYNC") for message in said), said
