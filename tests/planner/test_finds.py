"""Scenarios that once went wrong, and the rules of bakes that the random search takes on trust."""

import pytest
from planner.scenario import Buffer, Image, Pass, Ref, Remove, Render, Resize, Salt, Toggle, Write
from planner.stage import compare, schedules

import rendergraph as rg

SCREEN, X, Y = Ref("screen"), Ref("x"), Ref("y")
FRAME = Render((SCREEN,))
CORNER = (0, 0, 2, 3)


def draw(name, *targets, source=None, **options):
    sources = {"reading": "one", "sources": (source,)} if source else {}
    return Pass(name, targets=targets, salt=len(name), **sources, **options)


def show(source, **options):
    return draw("show", SCREEN, source=source, **options)


STENCIL = Ref("y", stencil=True)
FINDS = {
    "a pass with no draws leaves a target unread, after a multisampled draw": [
        *(Image("x", samples=4, persistent=True), Image("y", clear=7), draw("multisampled", X)),
        *(Pass("nothing", "empty", (SCREEN, Y)), show(Y), FRAME, FRAME),
    ],
    "points mark a stencil that a new compute pass reads": [
        *(Buffer("x", words=80), Image("y", format="depth_stencil", clear=598), Pass("fill", "compute", (X,), 715)),
        Pass("mark", "points", salt=659, depth=Y, test="mark", shifts=X, vertices=X),
        *(show(STENCIL), Render((SCREEN, Y))),
        *(Pass("again", "compute", (SCREEN,), 702, "one", (STENCIL,)), Render((SCREEN, Y))),
    ],
    "a chain of two likes": [
        *(Image("x", scale=0.5), Image("y", like="x"), Image("z", like="y")),
        *(draw("fill", Ref("z")), show(Ref("z")), FRAME),
    ],
    "a bypass of one layer leaves the other alone": [
        *(Image("x", layers=2, clear=1), Image("y", layers=2, clear=2), draw("x", X), draw("in y", Y)),
        draw("effect", Ref("y", layer=1), source=X, bypass=("y", "x")),
        *(show(Y), Toggle("effect"), FRAME),
    ],
    "a bypass reaches the history of a persistent image": [
        *(Image("x"), Image("y", persistent=True), draw("x", X), draw("effect", Y, bypass=("y", "x"))),
        *(show(Ref("y", previous=True)), Toggle("effect"), FRAME, FRAME),
    ],
    "history that no live pass reads is still not discarded": [
        *(Image("x"), Image("y"), draw("both", SCREEN, X), draw("idle", Y, source=Ref("x", previous=True))),
        *(FRAME, Render((SCREEN, Y))),
    ],
    "a bake comes back when the one that covered it is switched off": [
        *(Image("x"), draw("under", X, once=True), draw("over", X, once=True), show(X)),
        *(FRAME, Toggle("over"), FRAME),
    ],
    "a reader between two bakes of one image sees the first": [
        *(Image("x"), draw("first", X, once=True), show(X), draw("second", X, once=True)),
        *(FRAME, FRAME),
    ],
    "a clear for an earlier reader does not wipe a bake": [
        *(Image("x"), Image("y"), draw("off", X), draw("early", Y, source=X), draw("bake", X, once=True)),
        Pass("show", targets=(SCREEN,), reading="two", sources=(X, Y)),
        *(Toggle("off"), FRAME, FRAME),
    ],
    "a bake sees history fall back to the clear value": [
        *(Image("x"), Image("y"), draw("bake", Y, source=Ref("x", previous=True), once=True), draw("fill", X)),
        *(show(Y), FRAME, Toggle("fill"), FRAME, FRAME),
    ],
    "what a bake resolves into can be written": [
        *(Image("x", samples=4), Image("y"), draw("bake", Ref("x", resolve=Y), once=True), show(Y)),
        *(FRAME, Write(Y, 1), FRAME),
    ],
    "an indirect draw after one with a count draws all its commands": [
        *(Image("x"), Buffer("y", "small", persistent=True), Write(Y, 2)),
        *(Pass("one object", "many", (X,), salt=5), show(X, kind="points", indices=Y, indirect=Y), FRAME),
    ],
}


@pytest.mark.parametrize("name", FINDS)
def test_a_find(device, name):
    assert compare([Image("screen"), *FINDS[name]], device).tally["compared"]


@pytest.mark.parametrize("format", ["r32ui", "depth"])
def test_a_resolve_into_a_layer_is_right_or_refused(device, format):
    view = Ref("x", clear=3, resolve=Ref("y", layer=1))
    events = [Image("screen"), Image("x", format, samples=4), Image("y", format, layers=2, persistent=True)]
    events.append(Pass("clear", "empty", **{"depth": view} if format == "depth" else {"targets": (view,)}))
    try:
        assert compare([*events, Render((Y,))], device).tally["compared"]
    except rg.DeviceError as error:
        assert 'lavapipe cannot resolve image "x"' in str(error)


SEED = Image("screen"), Image("x"), draw("seed", X, once=True), draw("step", X, scissor=CORNER), show(X)
BAKE = Image("screen"), Image("x", persistent=True), Image("y"), draw("bake", Y, source=X, once=True), show(Y)
SORT = Image("screen"), Buffer("x", persistent=True), Image("y", persistent=True)
SORT += Pass("sort", "compute", (X,), reading="one", sources=(Y,), in_place=True, once=True), show(Y, words=X)


@pytest.mark.parametrize(
    ("events", "change", "runs"),
    [
        (SEED, [], False),
        (SEED, [Salt("step", 9)], False),
        (SEED, [Toggle("step")], False),
        (SEED, [Remove("step")], False),
        (SEED, [Write(X, 1)], False),
        (SEED, [Salt("seed", 9)], True),
        (SEED, [Resize((4, 4))], True),
        (BAKE, [Salt("show", 9)], False),
        (BAKE, [Write(X, 1)], True),
        (SORT, [], False),
        (SORT, [Write(X, 1)], True),
    ],
)
def test_a_bake_runs_again_only_for_its_own_values_and_inputs(events, change, runs):
    ran = [any(step.once for step in plan.steps) for plan in schedules([*events, FRAME, *change, FRAME, FRAME])]
    assert ran == [True, runs, False]


def test_six_faces_baked_through_one_multisampled_image_run_once():
    events = [Image("screen"), Image("x", size=(4, 4), samples=4), Image("y", size=(4, 4), layers=6)]
    for face in range(6):
        events.append(draw(f"draw {face}", Ref("x", clear=0), scissor=CORNER, once=True))
        events.append(Pass(f"copy {face}", "copy", (Ref("y", layer=face),), sources=(X,), once=True))
    plans = schedules([*events, show(Y), FRAME, FRAME])
    assert [sum(step.once for step in plan.steps) for plan in plans] == [12, 0]
