"""Random edits of a long frame with many draws, which is recorded in parts. numpy says what they give."""

import os
from dataclasses import dataclass
from random import Random

import numpy as np
import pytest
from programs import ADD, hlsl

import rendergraph as rg

WIDTH, DRAWS, PASSES = 16, 300, 150
SEEDS = range(int(os.environ.get("RENDERGRAPH_SEARCH", 1)))
SOURCE = """Texture2D<float> picture; float gain;
struct Varyings { float4 at : SV_Position; nointerpolation float level : LEVEL; };
Varyings vs_main(float2 position : POSITION, float level : LEVEL) {
    Varyings result = { float4(position, 0, 1), level };
    return result;
}
float4 ps_main(Varyings input) : SV_Target { return SIGN (input.level + gain + picture.Load(0)); }"""
PIPELINES = {
    sign: rg.Pipeline(hlsl(SOURCE.replace("SIGN", f"{sign} *")), blend=rg.Blend("one", "one")) for sign in (1, -1)
}


def column(x, level, spare):
    """A rectangle over the pixel `x`, after some vertices that nothing uses. Many keep it out of a page."""
    left, right = 2 * x / WIDTH - 1, 2 * (x + 1) / WIDTH - 1
    position = [(0, 0)] * spare + [(left, -1), (right, -1), (left, 1), (right, 1)]
    return {
        "indices": np.add([0, 1, 2, 2, 1, 3], spare),
        "position": np.float32(position),
        "level": np.full(len(position), level, "f4"),
    }


@dataclass(eq=False)
class Thing:
    """A mesh or a texture, and what it stands for."""

    made: object
    value: int
    x: int = 0


@dataclass(eq=False)
class Drawn:
    draw: rg.Draw
    mesh: Thing
    texture: Thing
    gain: int | None = None
    sign: int = 1
    instances: int = 1
    reach: int = WIDTH


@dataclass(eq=False)
class Added:
    pass_: rg.Pass
    target: str
    source: str
    amount: int
    reach: int = WIDTH


class Story:
    """A pass of draws that add up, then passes that each add a number to an earlier image."""

    def __init__(self, seed):
        self.random, self.graph, self.names = Random(seed), rg.Graph(output="0"), iter(range(1, 10**6))
        self.scene = self.graph.render_pass("scene", color=self.graph.image("0", "rgba32f"), bind={"gain": 0})
        self.gain, self.drawn, self.added = 0, [], []
        self.meshes, self.textures = [self.new_mesh() for _ in range(20)], [self.new_texture() for _ in range(20)]
        for _ in range(DRAWS):
            self.add_a_draw()
        for at in range(PASSES):
            self.add_a_pass(at)

    def number(self):
        return self.random.randrange(1, 9)

    def new_mesh(self):
        x, level = self.random.randrange(WIDTH), self.number()
        return Thing(rg.Mesh(**column(x, level, self.random.choice([0, 1, 5, 600]))), level, x)

    def new_texture(self):
        return Thing(rg.Texture(np.full((1, 1), value := self.number(), "f4")), value)

    def add_a_draw(self):
        mesh, texture = self.random.choice(self.meshes), self.random.choice(self.textures)
        self.drawn.append(
            Drawn(self.scene.draw(PIPELINES[1], mesh.made, bind={"picture": texture.made}), mesh, texture)
        )

    def remove_a_draw(self):
        self.drawn.pop(self.random.randrange(len(self.drawn))).draw.remove()

    def refill(self):
        self.scene.clear_draws()
        for each in self.drawn:
            bind = {"picture": each.texture.made} | ({} if each.gain is None else {"gain": each.gain})
            options = {"instances": each.instances, "scissor": (0, 0, each.reach, 1), "bind": bind}
            each.draw = self.scene.draw(PIPELINES[each.sign], each.mesh.made, **options)

    def change_a_draw(self):
        each = self.random.choice(self.drawn)
        match self.random.randrange(8):
            case 0:
                each.mesh = self.random.choice([self.new_mesh(), *self.meshes[:2]])
                each.draw.mesh = each.mesh.made
            case 1 | 2:
                each.texture = self.random.choice([self.new_texture(), *self.textures[:2]])
                each.draw["picture"] = each.texture.made
            case 3:
                each.gain = each.draw["gain"] = self.number()
            case 4 if each.gain is not None:
                each.gain = None
                del each.draw["gain"]
            case 5:
                each.sign *= -1
                each.draw.pipeline = PIPELINES[each.sign]
            case 6:
                each.instances = each.draw.instances = self.random.randrange(3)
            case _:
                each.reach = self.number()
                each.draw.scissor = 0, 0, each.reach, 1

    def update_a_mesh(self):
        mesh = self.random.choice(self.meshes)
        mesh.x, mesh.value = self.random.randrange(WIDTH), self.number()
        spare = self.random.choice([len(mesh.made.attributes["level"]) - 4] * 3 + [0, 600])
        mesh.made.update(**column(mesh.x, mesh.value, spare))

    def update_a_texture(self):
        texture = self.random.choice(self.textures)
        texture.value = self.number()
        texture.made.update(np.full((1, self.random.choice([1, 1, 2])), texture.value, "f4"))

    def change_the_gain(self):
        self.gain = self.scene["gain"] = self.number()

    def add_a_pass(self, at=None):
        at = self.random.randrange(len(self.added)) if at is None else at
        source, target, amount = self.added[at - 1].target if at else "0", str(next(self.names)), self.number()
        with self.graph.after(self.added[at - 1].pass_ if at else self.scene):
            self.graph.image(target, "rgba32f")
            bind = {"src": source, "amount": [amount] * 4}
            pass_ = self.graph.fullscreen_pass(f"add {target}", ADD, color=target, bind=bind, bypass={target: source})
        self.added.insert(at, Added(pass_, target, source, amount))
        if at + 1 < len(self.added):
            self.read_from(self.added[at + 1], target)

    def read_from(self, added, source):
        added.source = added.pass_["src"] = source
        added.pass_.bypass = {added.target: source}

    def remove_a_pass(self):
        gone = self.added.pop(self.random.randrange(len(self.added) - 1))
        for each in self.added:
            if each.source == gone.target:
                self.read_from(each, gone.source)
        gone.pass_.remove()

    def change_a_pass(self):
        each = self.added[at := self.random.randrange(2, len(self.added))]
        match self.random.randrange(4):
            case 0:
                each.amount = self.number()
                each.pass_["amount"] = [each.amount] * 4
            case 1:
                each.pass_.enabled = not each.pass_.enabled
            case 2:
                self.read_from(each, self.added[at - self.random.choice([1, 2])].target)
            case _:
                each.reach = self.random.randrange(WIDTH - 2, WIDTH + 1)
                each.pass_.scissor = 0, 0, each.reach, 1

    def edit(self):
        rare = self.add_a_draw, self.remove_a_draw, self.refill, self.add_a_pass, self.remove_a_pass
        common = self.change_a_draw, self.change_a_pass, self.update_a_mesh, self.update_a_texture, self.change_the_gain
        self.random.choice([*rare, *common, *[self.change_a_draw] * 3, self.change_a_pass])()

    def expected(self):
        """The first image and the last."""
        rows = {"0": np.zeros(WIDTH)}
        for each in self.drawn:
            level = each.mesh.value + each.texture.value + (self.gain if each.gain is None else each.gain)
            rows["0"][each.mesh.x] += level * each.sign * each.instances * (each.mesh.x < each.reach)
        for each in self.added:
            drawn = (rows[each.source] + each.amount) * (np.arange(WIDTH) < each.reach)
            rows[each.target] = drawn if each.pass_.enabled else rows[each.source]
        return {name: rows[name].tolist() for name in ("0", self.added[-1].target)}


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs_that_are_recorded_in_parts_follow_each_edit(device, seed):
    story, frames = Story(seed), []
    with rg.Renderer(story.graph, (WIDTH, 1), device=device, frames_in_flight=2 + seed % 2) as renderer:
        for _ in range(40):
            for _ in range(story.random.choice([1, 1, 3])):
                story.edit()
            expected = story.expected()
            frames += [(renderer.render(list(expected)), expected) for _ in range(story.random.choice([1, 1, 2, 6]))]
        for frame, expected in frames:
            assert {name: frame[name][0, :, 0].tolist() for name in expected} == expected
