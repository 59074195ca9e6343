"""An image that follows the renderer has the mips that its size allows, and passes over the others are left out."""

import pytest
from programs import hlsl

import rendergraph as rg

ONE = hlsl("float ps_main() : SV_Target { return 1; }")
MORE = hlsl("Texture2D<float> source; float ps_main() : SV_Target { return source[uint2(0, 0)] + 1; }")


def pyramid(**options):
    graph = rg.Graph(output="out")
    graph.image("out", "r32f")
    graph.image("levels", "r32f", **options)
    graph.fullscreen_pass("seed", ONE, color="levels")
    for mip in range(1, 6):
        above, below = rg.View("levels", mip=mip - 1), rg.View("levels", mip=mip)
        graph.fullscreen_pass(f"down {mip}", MORE, color=below, bind={"source": above})
    graph.fullscreen_pass("show", MORE, color="out", bind={"source": rg.View("levels", mip=5)})
    return graph


@pytest.mark.parametrize("mips", [6, True])
def test_the_image_keeps_its_size_and_a_reader_gets_its_last_mip(device, mips):
    with rg.Renderer(pyramid(mips=mips), (1, 1), device=device) as renderer:
        for width, levels in (32, 6), (31, 5), (1, 1), (5, 3), (63, 6):
            renderer.resize((width, 1))
            frame = renderer.render(["levels", "out"])
            assert frame["levels"].shape == (1, width) and (frame["out"] == levels + 1).all()


@pytest.mark.parametrize("options", [{"mips": 5}, {"mips": True, "size": (16, 16)}])
def test_a_mip_that_the_image_can_never_have_is_an_error(options):
    with pytest.raises(rg.GraphError, match='there is no "levels" mip 5'):
        rg.plan(pyramid(**options), (64, 64))
