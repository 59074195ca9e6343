"""Small plans, spelt out. No GPU is needed."""

import pytest
from programs import COPY, FLAT, MESH, glsl, quad

import rendergraph as rg

SIZE = (64, 64)
IMAGE_BYTES = 64 * 64 * 4
WRITE_WORDS = glsl("layout(local_size_x = 1) in; buffer B { uint words[]; }; void main() { words[0] = 1; }")


def fill(graph, name, color, **options):
    return graph.fullscreen_pass(name, options.pop("pipeline", FLAT), color=color, bind={"color": (1, 1, 1)}, **options)


def show(graph, name, source, color="screen", **options):
    return graph.fullscreen_pass(name, COPY, color=color, bind={"src": source}, **options)


def graph_with(*names, **options):
    graph = rg.Graph()
    for name in names:
        graph.image(name, **options)
    return graph


def lines_of(graph, name):
    """What `str(plan)` says that a pass does."""
    after = str(rg.plan(graph, SIZE)).split(f'pass "{name}"\n')[1].splitlines()
    return [line.strip() for line in after[: next(at for at, line in enumerate(after) if line[0] != " ")]]


def test_what_feeds_nothing_is_culled():
    graph = graph_with("a", "b", "c")
    graph.image("kept", persistent=True)
    fill(graph, "overdrawn", "screen")
    fill(graph, "unread", "a")
    show(graph, "feeds the unread", "a", "b")
    show(graph, "feeds only itself", rg.previous("c"), "c")
    fill(graph, "persistent", "kept")
    fill(graph, "off", "screen", enabled=False)
    fill(graph, "last", "screen")
    plan = rg.plan(graph, SIZE)
    assert plan.passes == ["persistent", "last"]
    assert plan.culled == ["overdrawn", "unread", "feeds the unread", "feeds only itself"]


def test_what_the_next_frame_reads_is_not_culled():
    graph = graph_with("a")
    show(graph, "show", rg.previous("a"))
    fill(graph, "late", "a")
    assert rg.plan(graph, SIZE).passes == ["show", "late"]


def test_culling_tells_layers_apart():
    graph = graph_with("a", layers=2)
    for layer in range(2):
        fill(graph, f"layer {layer}", rg.View("a", layer=layer))
    show(graph, "show", rg.View("a", layer=1))
    assert rg.plan(graph, SIZE).culled == ["layer 0"]


@pytest.mark.parametrize(
    ("options", "load"),
    [
        ({}, "no load"),
        ({"scissor": (0, 0, 1, 1)}, "clear"),
        ({"viewport": (0, 0, 1, 1)}, "clear"),
        ({"pipeline": rg.Pipeline(FLAT, blend="add")}, "clear"),
        ({"pipeline": rg.Pipeline(FLAT, color_write="rgb")}, "clear"),
    ],
)
def test_a_target_is_cleared_unless_it_is_sure_to_be_covered(options, load):
    graph = rg.Graph()
    fill(graph, "fill", "screen", **options)
    assert lines_of(graph, "fill") == [f'writes "screen" (colour target, {load}, store)']


def test_depth_is_stored_only_for_a_later_reader():
    graph = graph_with("depth", format="depth")
    bind = dict.fromkeys(("camera", "model"), [[1, 0, 0, 0]] * 4) | {"color": (1, 1, 1)}

    def scene(name, **state):
        graph.render_pass(name, color="screen", depth="depth", bind=bind).draw(rg.Pipeline(MESH, **state), quad())

    scene("first")
    assert 'writes "depth" (depth target, clear, no store)' in lines_of(graph, "first")
    scene("second", depth_write=False)
    assert 'writes "depth" (depth target, clear, store)' in lines_of(graph, "first")
    assert lines_of(graph, "second") == [
        'writes "screen" (colour target, load, store)',
        'reads "depth" (depth target, load, no store)',
    ]


def test_samples_are_resolved_by_the_pass_that_drew_them_and_not_stored():
    graph = graph_with("a", samples=4)
    fill(graph, "fill", "a")
    show(graph, "show", "a")
    assert lines_of(graph, "fill") == [
        'writes "a" (colour target, no load, no store)',
        'writes "resolved(a)" (resolve target)',
    ]


def test_a_bypass_costs_no_copy():
    graph = graph_with("a", "b")
    fill(graph, "fill", "a")
    show(graph, "effect", "a", "b", bypass={"b": "a"}, enabled=False)
    show(graph, "show", "b")
    assert 'reads "a" (sampled, fragment)' in lines_of(graph, "show")
    assert rg.plan(graph, SIZE).transient_bytes == IMAGE_BYTES


def test_a_chain_of_32_images_needs_the_memory_of_two():
    names = [f"image {at}" for at in range(32)]
    graph = rg.Graph()
    for at, name in enumerate(names):
        graph.image(name, ["rgba8", "rg16f", "r32f"][at % 3])
    fill(graph, "fill", names[0])
    for source, target in zip(names, [*names[1:], "screen"], strict=True):
        show(graph, f"to {target}", source, target)
    plan = rg.plan(graph, SIZE)
    assert (plan.transient_bytes, plan.unaliased_bytes) == (2 * IMAGE_BYTES, 32 * IMAGE_BYTES)


def test_no_heap_is_over_a_gibibyte_unless_one_resource_is():
    graph = rg.Graph()
    sizes = {"a": 600 << 20, "b": 600 << 20, "c": 300 << 20, "d": 1500 << 20}
    for name, nbytes in sizes.items():
        graph.compute_pass(name, WRITE_WORDS, threads=1, bind={"words": graph.buffer(name, nbytes=nbytes)})
    graph.custom_pass("all", print, reads=list(sizes), writes="screen")
    assert sorted(heap.nbytes >> 20 for heap in rg.plan(graph, SIZE)._schedule.heaps) == [600, 900, 1500]


def test_sizes_follow_a_chain_of_likes_and_are_at_least_one():
    graph = rg.Graph()
    graph.image("half", scale=0.5)
    graph.image("quarter", like="half", scale=0.5)
    graph.image("eighth", like="quarter", scale=0.5)
    fill(graph, "fill", "screen")
    resources = rg.plan(graph, (35, 3))._schedule.resources
    assert [resources[name].size for name in ("half", "quarter", "eighth")] == [(17, 1), (8, 1), (4, 1)]


def test_the_text_of_a_plan():
    graph = graph_with("a", "unused")
    fill(graph, "fill", "a")
    fill(graph, "idle", "unused")
    show(graph, "show", "a")
    assert str(rg.plan(graph, SIZE)).splitlines() == [
        "barrier",
        '  "a": fragment -> color_output color_write, undefined -> attachment  [fill starts it afresh]',
        'render pass "fill"',
        '  writes "a" (colour target, no load, store)',
        "barrier",
        '  "a": color_output color_write -> fragment sampled_read, attachment -> read_only'
        "  [show reads what fill wrote]",
        '  "screen": transfer -> color_output color_write, undefined -> attachment'
        "  [show writes what end of frame read in the frame before]",
        'render pass "show"',
        '  reads "a" (sampled, fragment)',
        '  writes "screen" (colour target, no load, store)',
        "barrier",
        '  "screen": color_output color_write -> transfer transfer_read, attachment -> general'
        "  [end of frame reads what show wrote]",
        "end of frame",
        '  reads "screen" (copy source)',
        'culled: "idle"',
        "transient memory: 16,384 bytes",
        '  "a": heap 0, bytes 0 to 16,384 (colour target, sampled)',
    ]
