import numpy as np
import pytest

import rendergraph as rg


@pytest.fixture
def apply(device):
    """`apply(effect, picture, *inputs, **options)` gives the effect's result. Arrays in `images=` become images."""

    def apply(effect, picture, *inputs, format="rgba32f", images=(), **options):
        graph = rg.Graph()
        arrays = {"picture": (format, picture), **dict(images)}
        for name, (its_format, _) in arrays.items():
            graph.image(name, its_format, persistent=True)
        result = effect(graph, "picture", *inputs, **options)
        with rg.Renderer(graph, picture.shape[1::-1], device=device) as renderer:
            for name, (_, array) in arrays.items():
                renderer.write(name, array)
            return renderer.render(read=[result])[result].astype(float)

    return apply


@pytest.fixture
def picture():
    return np.random.default_rng(1).random((23, 37, 4), np.float32)
