"""`rendergraph apply IN OUT STEP...`."""

import argparse
import inspect
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rendergraph.app.renderer import Renderer
from rendergraph.core.checks import Array
from rendergraph.core.errors import Error
from rendergraph.core.formats import FormatName
from rendergraph.engine.frame import Frame
from rendergraph.graph.graph import Graph
from rendergraph.graph.pictures import load_picture
from rendergraph.tools import video
from rendergraph.tools.inputs import files_of, refuse_inputs
from rendergraph.tools.saving import DEPTHS, WITHOUT_ALPHA, depth_for, is_opaque, save_picture
from rendergraph.tools.steps import EFFECTS, ORIGINAL, ApplyStep, add_steps, options_of, parse

_FORMATS: dict[str, FormatName] = {"uint8": "rgba8", "uint16": "rgba16", "float32": "rgba32f"}
_PLAYED, _NOT_PLAYED = ("GIF", "PNG"), ("WEBP", "TIFF")  # whether FFmpeg is known to read all the frames
_HELP = """example:
  rendergraph apply in.mp4 out.mp4 gaussian_blur sigma=3 tint.frag color=1,0.8,0.6 paper=paper.png

A fragment shader's texture gets the result of the step before, and one called `original` gets IN. A float called
`time` gets the seconds into a video.

effects, with their defaults:
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help="a picture or a video")
    parser.add_argument("output", type=Path, metavar="OUT", help=f"ends in {' '.join([*DEPTHS, *video.CODECS])}")
    parser.add_argument("steps", nargs="+", metavar="STEP", help="an effect or a shader file, then any NAME=VALUE")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = _HELP + "\n".join(f"  {name} {' '.join(_defaults(name))}" for name in EFFECTS)


def run(args: argparse.Namespace) -> int:
    source, target, steps = args.input, args.output, parse(args.steps)
    if target.suffix.lower() not in (*DEPTHS, *video.CODECS):
        raise Error(f'OUT cannot be "{target}". It must end in one of {", ".join([*DEPTHS, *video.CODECS])}.')
    if not source.is_file():
        raise Error(f'There is no file "{source}".')
    words = (value for step in steps for value in step.values.values() if isinstance(value, str))
    refuse_inputs("OUT", target, [source, *words])
    if target.suffix.lower() in video.CODECS:
        _apply_to_video(source, target, steps)
    else:
        _apply_to_picture(source, target, steps)
    print(f"Wrote {target}")
    return 0


class _Chain:
    """The steps, ready for pictures like `first`. Its results are of the type `dtype`, for the file `target`."""

    def __init__(self, steps: Sequence[ApplyStep], first: Array, dtype: str, target: Path) -> None:
        self._graph, self._target = Graph(), target
        self._graph.image(self._graph.output, _FORMATS[dtype])
        self._graph.image(ORIGINAL, _FORMATS[first.dtype.name], persistent=True)
        shows_alpha = target.suffix.lower() not in (*WITHOUT_ALPHA, *video.CODECS)
        self._timed = add_steps(self._graph, steps, opaque=is_opaque(first), shows_alpha=shows_alpha)
        self.renderer = Renderer(self._graph, (first.shape[1], first.shape[0]))

    def check_target(self) -> None:
        if self._timed:
            self._graph["time"] = 0.0
        refuse_inputs("OUT", self._target, files_of(self.renderer))

    def submit(self, pixels: Array, seconds: float) -> Frame:
        if self._timed:
            self._graph["time"] = seconds
        self.renderer.write(ORIGINAL, pixels)
        return self.renderer.render(read=self._graph.output)


def _apply_to_picture(source: Path, target: Path, steps: Sequence[ApplyStep]) -> None:
    if source.suffix.lower() in video.CODECS:
        raise Error(f'"{source}" is a video, so OUT must end in one of {", ".join(video.CODECS)}.')
    animated_as, profile = _header(source)
    if animated_as:
        raise _several_frames(source, animated_as)
    pixels = load_picture(source)
    chain = _Chain(steps, pixels, depth_for(target, pixels.dtype.name), target)
    with chain.renderer:
        chain.check_target()
        (result,) = chain.submit(pixels, 0.0).values()
    save_picture(target, result, profile)


def _header(source: Path) -> tuple[str | None, bytes | None]:
    """The format of a picture that has several frames, and a picture's RGB colour profile."""
    from PIL import Image

    # What Pillow cannot open, `load_picture` or FFmpeg either reads or explains.
    unknown = OSError, ValueError, NotImplementedError, Image.DecompressionBombError
    with suppress(*unknown), warnings.catch_warnings(action="ignore"), Image.open(source) as image:
        moves = getattr(image, "is_animated", False) and image.format != "MPO"  # a phone's photo may hold a second one
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
        return image.format if moves else None, profile
    return None, None


def _several_frames(source: Path, format: str) -> Error:
    advice = "Make OUT a video" if format in _PLAYED else "Convert it to an animated PNG or GIF and make OUT a video"
    return Error(f'"{source}" has several frames. {advice}, or save one frame by itself.')


def _apply_to_video(source: Path, target: Path, steps: Sequence[ApplyStep]) -> None:
    if (animated_as := _header(source)[0]) in _NOT_PLAYED:
        raise _several_frames(source, animated_as)
    with video.reading(source) as reader, video.writing(target, reader.rate, reader) as writer:
        pictures = reader.pictures(writer.carry)
        first = next(pictures)
        chain = _Chain(steps, first.pixels, first.pixels.dtype.name, target)
        frames = (
            (chain.submit(pixels, float((pts - first.pts) * reader.stream.time_base)), pts, duration)
            for pixels, pts, duration in itertools.chain([first], pictures)
        )
        with chain.renderer:
            chain.check_target()
            video.encode(frames, writer, reader.count)


def _defaults(effect: str) -> Iterator[str]:
    for name, default in options_of(effect).items():
        yield f"{name}={'...' if default is inspect.Parameter.empty else default}"
