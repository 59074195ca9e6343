"""`rendergraph view FILE`: a model in a window, a picture, a turntable video or arrays of ground truth."""

import argparse
import math
import re
from functools import partial
from pathlib import Path

from rendergraph.app.device import Device
from rendergraph.app.renderer import Renderer
from rendergraph.core.errors import Error
from rendergraph.core.text import printable
from rendergraph.graph.graph import Graph
from rendergraph.present.ticks import Tick
from rendergraph.present.window import NoDisplayError, Window
from rendergraph.scene.drawing.eyes import eye_of
from rendergraph.scene.drawing.view import SceneView
from rendergraph.tools import video
from rendergraph.tools.arguments import is_video, number_argument
from rendergraph.tools.cli import size_argument
from rendergraph.tools.inputs import refuse_inputs
from rendergraph.tools.inspector import Inspector
from rendergraph.tools.saving import DEPTHS, WITHOUT_ALPHA
from rendergraph.tools.view_files import RATE, SECONDS, write_picture, write_truth, write_video
from rendergraph.tools.view_model import ALL_ROUND, ViewedModel, for_a_shell

_WRITERS = dict.fromkeys(DEPTHS, write_picture) | dict.fromkeys(video.CODECS, write_video) | {".npz": write_truth}
_CONTROLS = (
    "Drag to orbit, drag with the right button to move, and zoom with the wheel. F frames the model, C takes its next "
    "camera, N its next animation, Space pauses, I opens the inspector, and Esc quits."
)
_TURN_PER_HEIGHT = math.pi  # of a drag across the window


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def number(flag: str, low: float, high: float, default: float, metavar: str, text: str) -> None:
        kind = partial(number_argument, low, high)
        add(flag, type=kind, default=default, metavar=metavar, help=f"{text} (default: {default})")

    add, seconds = parser.add_argument, partial(number_argument, 1 / RATE, 86400)
    parser.usage, parser.epilog = "%(prog)s FILE [options]", _CONTROLS
    add("file", type=Path, metavar="FILE", help="a .gltf, .glb, .obj, .ply or .stl file")
    add("--out", type=_out_argument, metavar="FILE", help="write a picture, a video, or ground truth as .npz")
    add("--size", type=size_argument, default=(960, 720), metavar="WxH", help="in pixels (default: 960x720)")
    add("--seconds", type=seconds, metavar="S", help=f"a video's length (default: {SECONDS}, or whole animations)")
    add("--views", type=_views_argument, metavar="N", help="ground truth from N sides, in even steps round the model")
    add("--environment", type=_light_argument, metavar="FILE", help="a panorama or cube, or one radiance such as 0.5")
    add("--background", type=_background_argument, metavar="R,G,B", help='linear colour, one number, or "transparent"')
    number("--exposure", 1e-9, 1e9, 1, "X", "what the light is multiplied by")
    number("--azimuth", -360, 360, 25, "DEGREES", "the camera's way round from +z towards +x")
    number("--elevation", -90, 90, 18, "DEGREES", "its way up from the level")
    add("--camera", metavar="NAME", help="look through one of the file's cameras, by name or number")
    add("--animation", metavar="NAME", help="by name or number (default: the first, and those that go with it)")
    number("--time", 0, 86400, 0, "T", "the seconds into the animation")
    add("--scene", metavar="NAME", help="one of a glTF file's scenes, by name or number")
    add("--root", type=Path, metavar="DIR", help="the folder that the model may read from (default: its own)")
    add("--z-up", action="store_true", help="turn an OBJ, PLY or STL model so that its z points up")
    add("--samples", type=int, choices=(1, 2, 4, 8), default=4, help="for multisampling (default: 4)")
    add("--no-shadows", action="store_true", help="the file's lights cast none")
    number("--point-size", 1, 64, 2, "PIXELS", "the width of points")


def run(args: argparse.Namespace) -> int:
    _check(args)
    try:
        model = ViewedModel(args)
        (_write if args.out else _show)(model, args)
    except NoDisplayError:
        raise Error("There is no display for a window. Render to a file with --out FILE.png.") from None
    except Error as error:
        raise Error(for_a_shell(error)) from error
    return 0


def _check(args: argparse.Namespace) -> None:
    suffix = args.out.suffix.lower() if args.out else ""
    if args.seconds and not is_video(args.out):
        raise Error("--seconds is the length of a video. Add --out FILE.mp4.")
    if args.views and suffix != ".npz":
        raise Error("--views is for ground truth. Add --out FILE.npz.")
    if args.views and args.camera is not None:
        raise Error("--views goes round the model, and --camera stays where the file has it. Leave out one of them.")
    if args.background and not args.background[3] and suffix in ("", *video.CODECS, *WITHOUT_ALPHA):
        raise Error("--background transparent needs a file that has alpha, such as --out FILE.png.")


def _write(model: ViewedModel, args: argparse.Namespace) -> None:
    refuse_inputs("--out", args.out, model.files)
    with Device() as device:
        _WRITERS[args.out.suffix.lower()](model, device, args.out)
    print("Wrote", args.out)


def _show(model: ViewedModel, args: argparse.Namespace) -> None:
    graph = Graph()
    with Window(args.size, printable(args.file.name)) as window, Device() as device:
        controls = Controls(model, model.draw(graph, device), window.size)
        with Renderer(graph, window, device=device) as renderer, Inspector(graph, window, renderer) as inspector:
            print(_CONTROLS)
            for tick in window.ticks():
                if "escape" in tick.pressed:
                    return
                controls.follow(inspector.update(tick), window.size)
                window.title = controls.title
                inspector.render()


class Controls:
    """Steers a view by the mouse, the keys and the clock."""

    def __init__(self, model: ViewedModel, view: SceneView, size: tuple[int, int]) -> None:
        self._model, self._view = model, view
        self._camera, self._animation = model.camera, model.animation
        self._orbit = model.framed(size, self._animation, ALL_ROUND)
        self._time: float = model.args.time
        self._paused = False
        self._grabbed_at: tuple[float, float] | None = None

    @property
    def title(self) -> str:
        parts, scene = [self._model.args.file.name], self._model.scene
        if self._camera is not None:
            parts.append(f"camera {self._model.cameras[self._camera].name or self._camera}")
        if self._animation is not None:
            parts.append(f"animation {scene.animations[self._animation].name or self._animation}")
        return printable(" - ".join(parts + ["paused"] * self._paused))

    def follow(self, tick: Tick, size: tuple[int, int]) -> None:
        self._follow_keys(tick.pressed, size)
        self._follow_mouse(tick, size)
        self._time += 0 if self._paused else tick.dt
        view = self._view
        view.time, view.animation = self._time, self._animation
        view.camera = self._orbit.camera if self._camera is None else self._model.cameras[self._camera]

    def _follow_keys(self, pressed: frozenset[str], size: tuple[int, int]) -> None:
        model = self._model
        self._paused ^= "space" in pressed
        if "n" in pressed:
            self._animation, self._time = _after(self._animation, len(model.scene.animations)), 0.0
        if "c" in pressed:
            self._camera = _after(self._camera, len(model.cameras))
        if "f" in pressed:
            self._camera, self._orbit = None, model.framed(size, self._animation, ALL_ROUND)

    def _follow_mouse(self, tick: Tick, size: tuple[int, int]) -> None:
        (x, y), (last_x, last_y) = tick.mouse, self._grabbed_at if tick.buttons and self._grabbed_at else tick.mouse
        self._grabbed_at = tick.mouse if tick.buttons else None
        right, down, orbit = (x - last_x) / size[1], (y - last_y) / size[1], self._orbit
        if not (right or down or tick.scroll):
            return
        if self._camera is not None:
            pose = self._model.scene.pose(self._time, self._animation)
            orbit = orbit.seen_from(eye_of(self._model.cameras[self._camera], pose, size))
            self._camera = None
        if tick.buttons == {"left"} and not tick.keys & {"left_shift", "right_shift"}:
            orbit = orbit.turned(-right * _TURN_PER_HEIGHT, down * _TURN_PER_HEIGHT)
        else:
            orbit = orbit.panned(right, down)
        self._orbit = orbit.zoomed(tick.scroll)


def _after(index: int | None, count: int) -> int | None:
    """Each in turn, and then None again."""
    following = 0 if index is None else index + 1
    return following if following < count else None


def _out_argument(text: str) -> Path:
    if Path(text).suffix.lower() not in _WRITERS:
        raise argparse.ArgumentTypeError(f"{text!r} must end in one of {' '.join(_WRITERS)}")
    return Path(text)


def _views_argument(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 10_000):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 10000")
    return int(text)


def _light_argument(text: str) -> Path | float:
    return number_argument(0, 65000, text) if re.fullmatch(r"[-+\d.e]+", text) else Path(text)


def _background_argument(text: str) -> tuple[float, ...]:
    if text == "transparent":
        return 0, 0, 0, 0
    if not re.fullmatch(r"[\d.]+((, ?[\d.]+){2})?", text):
        raise argparse.ArgumentTypeError(f'{text!r} is not a colour such as 0.2,0.3,0.5, one number, or "transparent"')
    color = [number_argument(0, 65000, each) for each in text.split(",")]
    return *(color * 3)[:3], 1
