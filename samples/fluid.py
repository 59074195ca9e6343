"""A fluid, whose pressure is solved by one pass that a loop runs many times.

Each frame the flow carries itself along, which leaves more going into some cells than comes out. Jacobi's method finds
the pressure that undoes this: every turn reads "pressure" and writes "next", and `swap=` then exchanges the two without
a copy. The loop is planned once, so the slider can change the number of turns while it runs. Pressure is persistent,
which lets each frame start from the last one's answer.
"""

import numpy as np

import rendergraph as rg

MODES = ["ink", "pressure", "what still diverges"]
INKS = [(1.0, 0.16, 0.05), (0.02, 0.55, 0.9), (1.0, 0.62, 0.08)]


def jets(time):
    """For each ink, a place and a velocity, in heights of the picture from its middle. They sway as they spray."""
    places = np.array([(-0.72, 0.12), (0.72, -0.1), (0.05, 0.42)])
    aims = np.array([0, np.pi, -np.pi / 2]) + 0.55 * np.sin(np.array([3.1, 2.6, 3.7]) * time + (0, 1, 2))
    return np.column_stack([places, np.column_stack([np.cos(aims), np.sin(aims)]) * [[1.5], [1.5], [0.9]]])


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("velocity", "rg32f", scale=0.25, persistent=True)
    graph.image("carried", "rg32f", like="velocity")
    graph.image("divergence", "r32f", like="velocity")
    graph.image("pressure", "r32f", like="velocity", persistent=True)
    graph.image("next", "r32f", like="velocity")
    graph.image("ink", "rgba32f", scale=0.5)

    folder = shaders / "fluid"
    with graph.group("flow"):
        graph.fullscreen_pass("carry", folder / "carry.frag", color="carried")
        graph.fullscreen_pass("diverge", folder / "diverge.frag", color="divergence")
        with graph.loop("jacobi", times=40, swap=("pressure", "next")) as jacobi:
            graph.fullscreen_pass("relax", folder / "relax.frag", color="next")
        graph.fullscreen_pass("project", folder / "project.frag", color="velocity")
    graph.fullscreen_pass("stain", folder / "stain.frag", color="ink", bind={"ink": rg.previous("ink"), "inks": INKS})
    show = graph.fullscreen_pass("show", folder / "show.frag", color="screen")

    def update(now):
        graph["jets"], graph["dt"] = jets(now.time), min(now.dt, 1 / 30)
        jacobi.times, show["mode"] = round(now.sliders["turns"]), now.mode

    return update


sample = rg.Sample(build, modes=MODES, sliders={"turns": (1, 40, 200)}, warm_up=120)

if __name__ == "__main__":
    sample.main()
