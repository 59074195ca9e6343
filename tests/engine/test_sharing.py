"""One renderer's image as another's texture."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from planner.harsh import harsh
from programs import hlsl

import rendergraph as rg

FILL = hlsl("float k; float ps_main() : SV_Target { return k; }")
LOOK = hlsl("""Texture2D<float> source;
float2 ps_main() : SV_Target { uint w, h; source.GetDimensions(w, h); return float2(source[uint2(0, 0)], w); }""")


def writer(**options):
    graph = rg.Graph(output="out")
    graph.image("out", "r32f", clear=7, **options)
    graph.fullscreen_pass("fill", FILL, color="out")
    graph["k"] = 1
    return graph


def reader(source, space="default", **options):
    graph = rg.Graph(output="seen", space=space)
    graph.image("seen", "rg32f")
    graph.fullscreen_pass("look", LOOK, color="seen", bind={"source": source}, **options)
    return graph


@pytest.mark.parametrize(("options", "once"), [({}, False), ({}, True), ({"samples": 4}, False)])
def test_a_reader_sees_the_last_frame_submitted_at_any_size(device, monkeypatch, options, once):
    graph = writer(**options)
    with harsh(device, monkeypatch), rg.Renderer(graph, (2, 2), device=device) as first:
        looking = reader(first.share("out"), once=once)
        with rg.Renderer(looking, (1, 1), device=device) as second:
            frames, expected = [second.render("seen")], [[7, 2]]
            for graph["k"], width in enumerate([2, 2, 5, 5, 2]):
                first.resize((width, 2))
                frames.append(second.render("seen"))
                first.render()
                frames.append(second.render("seen"))
                expected += [expected[-1], [graph["k"], width]]
            assert [frame["seen"][0, 0].tolist() for frame in frames] == expected
            second.render()
            assert second.plan.passes == ([] if once else ["look"])


def test_steady_frames_of_both_record_nothing(device):
    with rg.Renderer(writer(), (2, 2), device=device) as first:
        with rg.Renderer(reader(first.share("out")), (1, 1), device=device) as second:
            counts = [(first.render(), second.render()) and second.stats.recordings for _ in range(8)]
        assert counts[3] == counts[-1]


def test_a_batch_on_the_same_device_reads_it(device):
    with rg.Renderer(writer(), (2, 2), device=device) as first, rg.Renderer(writer(), (3, 3), device=device) as other:
        first.render()
        graph = rg.Graph(output="seen")
        graph.fullscreen_pass("look", LOOK, color=graph.image("seen", "rg32f"))
        graph["source"] = first.share("out")
        results = rg.render_batch(graph, (1, 1), [{}, {"source": other.share("out")}, {}], device=device)
        assert [each["seen"][0, 0].tolist() for each in results] == [[1, 2], [7, 3], [1, 2]]
        with ThreadPoolExecutor(1) as pool, pytest.raises(rg.Error, match="cannot be pickled"):
            rg.render_batch(graph, (1, 1), [{}], executor=pool)


def test_what_cannot_be_shared_or_read_is_named(device):
    graph = writer()
    graph.image("passing")
    graph.image("kept", "r32f", persistent=True)
    with rg.Renderer(graph, (2, 2), device=device) as first:
        with pytest.raises(rg.GraphError, match="only the output and persistent images"):
            first.share("passing")
        kept, out = first.share("kept"), first.share("out")
        with pytest.raises(rg.Error, match="cannot be pickled"):
            pickle.dumps(reader(out))
        with pytest.raises(rg.BindingError, match="upside down"):
            rg.plan(reader(out, "opengl"), (1, 1))
        with pytest.raises(rg.DeviceError, match="another device"):
            rg.render(reader(out), (1, 1))
        own = graph.fullscreen_pass("own", LOOK, color="kept", bind={"source": out})
        with pytest.raises(rg.BindingError, match="which is its own"):
            first.render()
        own.remove()
        with rg.Renderer(looking := reader(kept), (1, 1), device=device) as second:
            second.render()
            graph.remove("kept")
            first.render()
            with pytest.raises(rg.BindingError, match="no longer has it"):
                second.render()
            looking.passes["look"]["source"] = out
            frame = second.render("seen")
            first.close()
            with pytest.raises(rg.BindingError, match="its renderer is closed"):
                second.render()
            assert frame["seen"][0, 0].tolist() == [1, 2]


def test_the_last_frame_is_read_and_shared_after_a_resize_and_a_write(device):
    graph = writer()
    graph.image("kept", "r32f", persistent=True)
    with rg.Renderer(graph, (2, 2), device=device) as first:
        first.write("kept", [[5, 5], [5, 5]])
        first.render()
        first.resize((3, 1))
        first.write("kept", [[6, 6, 6]])
        assert (first.read().tolist(), first.read("kept").tolist()) == ([[1, 1]] * 2, [[5, 5]] * 2)
        assert rg.render(reader(first.share("out")), (1, 1), device=device).tolist() == [[[1, 2]]]
        first.render()
        assert (first.read().tolist(), first.read("kept").tolist()) == ([[1] * 3], [[6] * 3])


def test_an_image_that_is_declared_again_can_be_shared_again(device):
    graph = writer()
    with rg.Renderer(graph, (2, 2), device=device) as first:
        for clear in 3, 4:
            kept = first.share(graph.image("kept", "r32f", clear=clear, persistent=True))
            assert rg.render(reader(kept), (1, 1), device=device).tolist() == [[[clear, 2]]]
            graph.remove("kept")
            first.render()
