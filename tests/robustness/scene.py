"""A small graph that uses every kind of Vulkan object, and a story of changes whose every picture is known."""

import numpy as np
from programs import ADD, COPY, MANY, MESH, hlsl, quad

import rendergraph as rg

DOUBLE = hlsl("""
StructuredBuffer<uint> numbers; RWStructuredBuffer<uint> doubled;
[numthreads(4, 1, 1)] void cs_main(uint3 i : SV_DispatchThreadID) { doubled[i.x] = 2 * numbers[i.x]; }""")
EYE = np.eye(4, dtype=np.float32)


def flat(color, size=2):
    return np.full((size, size, 4), color, np.uint8)


class Scene:
    """The screen's red comes from a texture, its green from a draw, and its blue from the objects of a draw_many."""

    def __init__(self):
        graph = self.graph = rg.Graph()
        self.red, self.green, self.objects, self.extra, self.numbers = 10, 20, 1, 0, np.arange(4, dtype=np.uint32)
        self.texture, self.mesh = rg.Texture(flat((self.red, 0, 0, 255))), quad(color=[(0, 0, 1 / 255, 0)] * 4)
        graph.image("baked", size=(4, 4))
        graph.image("lit")
        graph.image("depth", "depth_stencil")
        graph.image("final")
        graph.buffer("numbers", self.numbers)
        graph.buffer("doubled", nbytes=16)
        graph.compute_pass("double", DOUBLE, threads=4)
        graph.fullscreen_pass("bake", COPY, color="baked", bind={"src": self.texture}, once=True)
        graph.copy_pass("enlarge", "baked", "lit")
        add = {"blend": "add", "depth_test": "less_equal"}
        self.pass_ = graph.render_pass("scene", color="lit", depth="depth", bind={"camera": EYE})
        self.draw = self.pass_.draw(rg.Pipeline(MESH, **add), self.mesh, bind={"model": EYE})
        self.many = self.pass_.draw_many(rg.Pipeline(MANY, **add), [self.mesh], [0], bind={"models": EYE[None]})
        bind = {"src": "lit", "amount": (5 / 255, 0, 0, 0)}
        self.tint = graph.fullscreen_pass("tint", ADD, color="final", bind=bind, bypass={"final": "lit"}, enabled=False)
        graph.copy_pass("show", "final", "screen")
        self.set_green(self.green)

    def set_green(self, green):
        self.green, self.draw["color"] = green, (0, green / 255, 0, 0)

    def set_red(self, red, size=2):
        self.red = red
        self.texture.update(flat((red, 0, 0, 255), size))

    def set_objects(self, count):
        self.objects, self.many.which, self.many["models"] = count, [0] * count, np.tile(EYE, (count, 1, 1))

    def set_tint(self, on):
        self.extra, self.tint.enabled = 5 * on, on

    def write(self, renderer, start):
        self.numbers = np.arange(start, start + 4, dtype=np.uint32)
        renderer.write("numbers", self.numbers)

    @property
    def color(self):
        return self.red + self.extra, self.green, self.objects, 255

    def check(self, renderer):
        frame = renderer.render(read=["screen", "doubled"])
        assert frame["screen"].shape[1::-1] == renderer.size
        assert (frame["screen"] == self.color).all(), (frame["screen"][0, 0], self.color)
        assert np.array_equal(frame["doubled"].view(np.uint32), 2 * self.numbers)

    def story(self, renderer):
        """Steps that may each be tried again."""

        def check():
            self.check(renderer)

        def read():
            assert (renderer.read() == self.color).all()

        def change():
            self.set_red(30)
            self.set_green(40)
            self.set_objects(70)  # past the room that was made for them
            self.set_tint(True)

        def reshape():
            self.set_red(50, size=3)
            renderer.resize((5, 3))

        return [lambda: self.write(renderer, 7), check, change, check, reshape, check, read, lambda: renderer.timings]
