"""What `rendergraph view --out` writes: a picture, a turntable video or the ground truth."""

import math
import zipfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from tqdm import tqdm

from rendergraph.app.device import Device
from rendergraph.app.renderer import Renderer
from rendergraph.core.checks import Array, Size
from rendergraph.core.files import whole_file
from rendergraph.engine.frame import Frame
from rendergraph.graph.graph import Graph
from rendergraph.scene.drawing.eyes import Eye, eye_of
from rendergraph.tools import video
from rendergraph.tools.saving import depth_for, save_picture
from rendergraph.tools.view_model import ALL_ROUND, ViewedModel

RATE, SECONDS = 60, 6  # of a video

_TRUTH = "depth", "object", "position", "normal", "albedo"


def write_picture(model: ViewedModel, device: Device, path: Path) -> None:
    graph, args = Graph(), model.args
    view = model.draw(graph, device)
    if model.camera is None:
        view.camera = model.framed(args.size, model.animation, [0], args.time).camera
    else:
        view.camera = model.cameras[model.camera]
    with Renderer(graph, args.size, device=device) as renderer:
        if depth_for(path, "uint8") == "uint8":
            pixels = _straight(renderer.render(graph.output)[graph.output])
        else:
            pixels = renderer.render("scene/hdr")["scene/hdr"] * np.array([*[args.exposure] * 3, 1], np.float32)
        save_picture(path, pixels, None)


def write_video(model: ViewedModel, device: Device, path: Path) -> None:
    """One turn. By default the animation plays a whole number of times meanwhile, so that the video loops."""

    def frames() -> Iterator[tuple[Frame, int, int]]:
        for n in range(count):
            view.time = args.time + n / RATE
            view.camera = own or orbit.turned(math.tau * n / count).camera
            yield renderer.render(graph.output), n, 1

    graph, args, period = Graph(), model.args, model.duration(model.animation) or SECONDS
    view, count = model.draw(graph, device), round(RATE * (args.seconds or period * math.ceil(SECONDS / period)))
    orbit = model.framed(args.size, model.animation, ALL_ROUND)
    own = None if model.camera is None else model.cameras[model.camera]
    with Renderer(graph, args.size, device=device) as renderer, video.writing(path, Fraction(RATE)) as writer:
        video.encode(frames(), writer, count)


def write_truth(model: ViewedModel, device: Device, path: Path) -> None:
    """Views are stacked in files beside the archive, since many of them need not fit into memory."""
    count = model.args.views or 1
    with whole_file(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        stacks: dict[str, Array] = {}
        for n, arrays in enumerate(tqdm(_views(model, device, count), total=count, unit=" views", disable=None)):
            for name, array in arrays.items():
                if not n:
                    stacks[name] = np.memmap(draft.with_name(name), array.dtype, "w+", shape=(count, *array.shape))
                stacks[name][n] = array
        if not model.args.views:
            stacks = {name: stack[0] for name, stack in stacks.items()}
        stacks["names"] = np.array(["", *(node.name for node in model.scene.nodes)])
        for name in tqdm(list(stacks), "Compressing", unit=" arrays", disable=None):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, stacks.pop(name))


def _views(model: ViewedModel, device: Device, count: int) -> Iterator[dict[str, Array]]:
    graph, args, turns = Graph(), model.args, np.linspace(0, math.tau, count, endpoint=False)
    outputs = [*_TRUTH, "motion"] if args.views else _TRUTH
    view, pose = model.draw(graph, device, outputs), model.scene.pose(args.time, model.animation)
    orbit = model.framed(args.size, model.animation, turns, args.time)
    with Renderer(graph, args.size, device=device) as renderer:
        for turn in turns:
            view.camera = orbit.turned(turn).camera if model.camera is None else model.cameras[model.camera]
            frame = renderer.render([graph.output, *(f"scene/{name}" for name in outputs)])
            yield (
                {"color": _straight(frame[graph.output])}
                | {name: frame[f"scene/{name}"] for name in outputs}
                | _calibration(eye_of(view.camera, pose, args.size), args.size)
            )


def _calibration(eye: Eye, size: Size) -> dict[str, Array]:
    """As `Camera.from_intrinsics` takes it. An orthographic camera has no K."""
    (width, height), placement = size, {"world_to_camera": np.diag([1, -1, -1, 1]) @ eye.view}
    focal = eye.lens[1, 1] * height / 2
    matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return placement if eye.is_parallel else placement | {"K": matrix}


def _straight(pixels: Array) -> Array:
    """A scene's colour is multiplied by alpha before it is encoded as sRGB, and a file's is not."""
    pixels, partly = pixels.copy(), (pixels[..., 3] > 0) & (pixels[..., 3] < 255)
    levels = np.arange(256) / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    pixels[partly, :3] = np.interp(light[pixels[partly, :3]] / levels[pixels[partly, 3:]], light, range(256)).round()
    return pixels
