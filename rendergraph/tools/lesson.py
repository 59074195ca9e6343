"""What a sample declares, and what it is told each frame. `playback.py` runs it."""

import copy
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import NoReturn

from rendergraph.core.checks import Array, finite, items, refuse
from rendergraph.core.errors import GraphError, one_of, user_site
from rendergraph.core.views import View
from rendergraph.graph.graph import Graph
from rendergraph.scene.camera import Camera

_STEP = 1 / 60


@dataclass(frozen=True)
class Moment:
    """All that a sample's `update` needs to set up one frame."""

    time: float
    """Seconds since the start."""
    dt: float
    """Seconds since the last frame: 1/60 without a window."""
    frame: int
    """How many frames came before this one."""
    size: tuple[int, int]
    """The picture's width and height in pixels."""
    mode: int
    """The chosen mode, counted from 1."""
    switches: frozenset[str]
    """The names of the switches that are on."""
    camera: Camera
    """The fly camera, where the user has taken it."""
    sliders: Mapping[str, float] = field(default_factory=dict)
    """The value of each slider."""
    mouse: tuple[int, int] | None = None
    """The pixel under the pointer, if that is over the picture."""
    results: Mapping[str | View, Array] = field(default_factory=dict)
    """What the sample's `read` asked for in the latest frame that has finished."""


@dataclass(frozen=True)
class Sample:
    """A small program with a window, a fly camera, modes and switches on keys, and a command line.

    `build(graph, shaders)` gets an empty `Graph` and the `shaders` folder beside its own file, or else the one a level
    up. It declares the frame and returns `update(now)`, which is called with a `Moment` before each frame.
    """

    build: Callable[..., Callable[[Moment], object]]
    _: KW_ONLY
    output: str = "screen"
    """The name of the graph's output image."""
    size: tuple[int, int] = (1280, 720)
    """The size of the window or picture, unless `--size` gives another."""
    camera: Camera = field(default_factory=Camera)
    """Where the fly camera starts."""
    modes: Sequence[str] = ()
    """The modes' names. Number keys and `--mode` choose one, and Tab goes to the next."""
    mode: int = 1
    """The mode to start in."""
    switches: Mapping[str, str] = field(default_factory=dict)
    """Names with a line of help each. They become `--NAME` and `--no-NAME`, and the keys F1, F2, ... in order."""
    on: Collection[str] = ()
    """The switches that start on."""
    sliders: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """Names with (lowest, start, highest) each. They become `--NAME X`, and sliders of the panel in a window."""
    options: Mapping[str, str] = field(default_factory=dict)
    """Names with a line of help each. `--NAME TEXT` reaches `build` as a keyword argument."""
    write: Callable[[Graph, tuple[int, int], Path, int], object] | None = None
    """For a sample that makes many files: `--write DIR --count N` calls `write(graph, size, folder, count)`."""
    warm_up: int = 0
    """Frames to render before a picture is taken, for a sample that builds on earlier frames."""
    read: Callable[[Moment], Sequence[str | View]] | None = None
    """In a window, `read(now)` names what to bring back. It arrives in a later `now.results`, with no wait."""
    window: Callable[[Graph, Callable[[Moment], object], Moment], object] | None = None
    """For a sample in another toolkit: `window(graph, update, now)` runs in place of the usual window."""

    def __post_init__(self) -> None:
        if not callable(self.build):
            raise refuse("Sample: build", f"needs a function, not {type(self.build).__name__}.")
        self._check(self.mode, self.on)
        for name, span in self.sliders.items():
            numbers = [finite(number, f'slider "{name}"') for number in items(span)]
            if len(numbers) != 3 or numbers != sorted(numbers):
                raise refuse(f'slider "{name}"', f"needs (lowest, start, highest), not {span!r}.")

    def start(self, **options: str) -> tuple[Graph, Callable[[Moment], object]]:
        """Build a fresh graph, and return it with its `update`."""
        graph, folder = Graph(self.output), self._file.parent
        shaders = next((path for path in (folder / "shaders", folder.parent / "shaders") if path.is_dir()), folder)
        return graph, self.build(graph, shaders, **options)

    def moments(
        self,
        size: tuple[int, int] | None = None,
        *,
        mode: int | None = None,
        time: float = 0.0,
        switches: Collection[str] | None = None,
    ) -> Iterator[Moment]:
        """The frames of a repeatable picture: those that warm up, 1/60 s apart, and last the one at `time`."""
        mode = self.mode if mode is None else mode
        on = frozenset(self.on if switches is None else switches)
        self._check(mode, on)
        camera, sliders = copy.deepcopy(self.camera), {name: start for name, (_, start, _) in self.sliders.items()}
        for frame in range(self.warm_up + 1):
            when = time - (self.warm_up - frame) * _STEP
            yield Moment(when, _STEP, frame, size or self.size, mode, on, camera, sliders)

    def main(self) -> NoReturn:
        """Run as the command line asks, in a window or into a file, and exit."""
        from rendergraph.tools import cli, playback

        arguments = playback.make_parser(self, self._file.name).parse_args()
        sys.exit(cli.exit_status(lambda: playback.play(self, arguments)))

    @property
    def _file(self) -> Path:
        return Path(self.build.__code__.co_filename).absolute()

    def _check(self, mode: int, switches: Collection[str]) -> None:
        if mode not in range(1, max(len(self.modes), 1) + 1):
            raise GraphError(f"mode ({user_site()}) is from 1 to {max(len(self.modes), 1)} here, not {mode!r}.")
        for name in switches:
            one_of(name, self.switches, "A switch")
