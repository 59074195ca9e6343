"""Runs a `Sample` from its command line: in a window, or into a file."""

import argparse
import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from rendergraph.app.renderer import Renderer
from rendergraph.core.errors import Error
from rendergraph.core.files import whole_file
from rendergraph.engine.frame import Frame
from rendergraph.present.ticks import Tick
from rendergraph.present.window import NoDisplayError, Window, check_display
from rendergraph.tools import video
from rendergraph.tools.arguments import is_video, number_argument, out_argument
from rendergraph.tools.cli import size_argument
from rendergraph.tools.inputs import files_of, refuse_inputs
from rendergraph.tools.inspector import Inspector
from rendergraph.tools.lesson import Moment, Sample
from rendergraph.tools.panel import Panel

_CAMERA_KEYS = "WASD, Space and Shift fly, a right drag looks round, the wheel zooms, Esc quits"
_OVERLAY_KEYS = "  H   the panel, with the extra [imgui]\n  I   the inspector, with the same extra"
_RATE, _SECONDS = 60, 5  # of a recording
_COUNT = 100


def make_parser(sample: Sample, prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=prog,
        description=sample.build.__globals__.get("__doc__"),
        epilog=None if sample.window else _controls(sample),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    modes = range(1, max(len(sample.modes), 1) + 1)
    add("--out", type=out_argument, metavar="FILE", help=f"render to .png or {' '.join(video.CODECS)}, with no window")
    seconds = partial(number_argument, 1 / _RATE, 86400)
    add("--seconds", type=seconds, metavar="S", help=f"the length of a video (default: {_SECONDS})")
    add("--report", type=Path, metavar="FILE.html", help="write a page that shows each pass, with no window")
    add("--size", type=size_argument, metavar="WxH", help="in pixels (default: {}x{})".format(*sample.size))
    add("--mode", type=int, choices=modes, default=sample.mode, metavar="N", help="see below (default: %(default)s)")
    add("--time", type=_time_argument, default=0.0, metavar="T", help="the time in seconds to start at (default: 0)")
    if sample.write:
        add("--write", type=Path, metavar="DIR", help="write many frames' files there, with no window")
        add("--count", type=_count_argument, metavar="N", help=f"how many to write (default: {_COUNT})")
    for name, text in sample.switches.items():
        add(_flag(name), dest=name, action=argparse.BooleanOptionalAction, default=name in sample.on, help=_plain(text))
    for name, (low, start, high) in sample.sliders.items():
        number, text = partial(number_argument, low, high), f"from {low:g} to {high:g} (default: {start:g})"
        add(_flag(name), dest=name, type=number, default=start, metavar="X", help=text)
    for name, text in sample.options.items():
        add(_flag(name), dest=name, help=_plain(text))
    return parser


def play(sample: Sample, args: argparse.Namespace) -> int:
    if args.seconds and not is_video(args.out):
        raise Error("--seconds is the length of a video. Add --out FILE.mp4.")
    if sample.write and (args.write or args.count):
        if not args.write or args.out or args.report:
            raise Error("--write DIR, with or without --count, takes the place of --out and --report.")
        args.write.mkdir(parents=True, exist_ok=True)
        sample.write(
            sample.start(**_options(sample, args))[0], args.size or sample.size, args.write, args.count or _COUNT
        )
        print("Wrote", args.write)
        return 0
    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise Error(f'--report cannot be "{args.report}". It must end in .html.')
    if args.out and args.report and os.path.realpath(args.out) == os.path.realpath(args.report):
        raise Error("--out and --report are the same file. Choose another name for one of them.")
    if args.out or args.report:
        _save(sample, args, args.out)
        print("Wrote", " and ".join(str(path) for path in (args.out, args.report) if path))
        return 0
    try:
        if sample.window:
            check_display()  # without one, Qt ends the process
            sample.window(*sample.start(**_options(sample, args)), _moments(sample, args)[0])
            return 0
        window = Window(args.size or sample.size, sample._file.stem)
    except NoDisplayError:
        path = Path(f"{sample._file.stem}.png").absolute()
        _save(sample, args, path)
        print(f"There is no display, so the picture is in {path}")
        return 0
    with window:
        _show(sample, args, window)
    return 0


def _save(sample: Sample, args: argparse.Namespace, path: Path | None) -> None:
    graph, update = sample.start(**_options(sample, args))
    with Renderer(graph, args.size or sample.size) as renderer:
        *warm_up, now = _moments(sample, args)
        for earlier in warm_up:
            update(earlier)
            renderer.render()
        update(now)
        for option, target in ("--out", path), ("--report", args.report):
            if target:
                refuse_inputs(option, target, _inputs(sample, args, renderer))
        if args.report:
            renderer.report(args.report)
        if path and is_video(path):
            count = round((args.seconds or _SECONDS) * _RATE)
            with video.writing(path, Fraction(_RATE)) as writer:
                video.encode(_recording(renderer, graph.output, update, now, count), writer, count)
        elif path:
            from PIL import Image

            renderer.render()
            with whole_file(path) as draft:
                Image.fromarray(renderer.read()).convert("RGB").save(draft)  # a window ignores alpha too


def _inputs(sample: Sample, args: argparse.Namespace, renderer: Renderer) -> Iterator[Path]:
    from rendergraph.scene.files.load import files_of_model

    yield from files_of(renderer)
    for value in filter(os.path.isfile, _options(sample, args).values()):
        yield from files_of_model(Path(value))


def _recording(
    renderer: Renderer, output: str, update: Callable[[Moment], object], first: Moment, count: int
) -> Iterator[tuple[Frame, int, int]]:
    for number in range(count):
        if number:
            update(replace(first, time=first.time + number / _RATE, frame=first.frame + number))
        yield renderer.render(read=output), number, 1


def _show(sample: Sample, args: argparse.Namespace, window: Window) -> None:
    graph, update = sample.start(**_options(sample, args))
    now = _moments(sample, args)[0]
    reading: deque[Frame] = deque()
    print(_controls(sample), flush=True)
    with Renderer(graph, window, reload=True) as renderer, Inspector(graph, window, renderer) as inspector:
        panel = Panel(sample, renderer, inspector)
        for frame, tick in enumerate(window.ticks()):
            tick, now = panel.update(tick, now)
            if "escape" in tick.pressed:
                break
            now.camera.update(tick)
            now = replace(
                now,
                time=args.time + tick.time,
                dt=tick.dt,
                frame=frame,
                size=window.size,
                mouse=_pixel_under(tick.mouse, window.size),
                mode=_next_mode(now.mode, len(sample.modes), tick),
                switches=now.switches ^ {name for key, name in _switch_keys(sample).items() if key in tick.pressed},
            )
            while reading and reading[0].ready:
                now = replace(now, results=reading.popleft())
            window.title = _title(sample, now)
            update(now)
            submitted = inspector.render(sample.read(now) if sample.read else ())
            if sample.read and submitted is not None:
                reading.append(submitted)


def _pixel_under(mouse: tuple[float, float], size: tuple[int, int]) -> tuple[int, int] | None:
    inside = all(0 <= at < side for at, side in zip(mouse, size, strict=True))
    return (int(mouse[0]), int(mouse[1])) if inside else None


def _moments(sample: Sample, args: argparse.Namespace) -> list[Moment]:
    switches = [name for name in sample.switches if getattr(args, name)]
    moments = sample.moments(args.size, mode=args.mode, time=args.time, switches=switches)
    return [replace(now, sliders={name: getattr(args, name) for name in sample.sliders}) for now in moments]


def _options(sample: Sample, args: argparse.Namespace) -> dict[str, str]:
    return {name: value for name in sample.options if (value := getattr(args, name)) is not None}


def _next_mode(mode: int, count: int, tick: Tick) -> int:
    if "tab" in tick.pressed and count:
        return mode % count + 1
    return next((number for number in range(1, count + 1) if tick.pressed & {f"{number}", f"kp_{number}"}), mode)


def _switch_keys(sample: Sample) -> dict[str, str]:
    return {f"f{number}": name for number, name in enumerate(sample.switches, 1)}


def _title(sample: Sample, now: Moment) -> str:
    mode = [f"{now.mode}: {sample.modes[now.mode - 1]}"] if sample.modes else []
    return " - ".join([sample._file.stem, *mode, *(name for name in sample.switches if name in now.switches)])


def _controls(sample: Sample) -> str:
    lines = [f"  {number:<4}{name}" for number, name in enumerate(sample.modes, 1)]
    lines += ["  Tab the next mode"] if sample.modes else []
    lines += [f"  {key.upper():<4}{name}: {sample.switches[name]}" for key, name in _switch_keys(sample).items()]
    return "\n".join(["keys:", *lines, _OVERLAY_KEYS, f"  {_CAMERA_KEYS}"])


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _plain(text: str) -> str:
    return text.replace("%", "%%")


def _count_argument(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def _time_argument(text: str) -> float:
    try:
        if math.isfinite(seconds := float(text)):
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
