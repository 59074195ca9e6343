"""Runs a `Sample` from its command line: in a window, or into a file."""

import argparse
import math
from dataclasses import replace
from pathlib import Path

from rendergraph.runtime.renderer import Renderer
from rendergraph.runtime.window import NoDisplayError, Tick, Window
from rendergraph.tools.cli import size_argument
from rendergraph.tools.lesson import Moment, Sample

_CAMERA_KEYS = "WASD, Space and Shift fly, a right drag looks round, the wheel zooms, Esc quits"


def make_parser(sample: Sample, prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=prog,
        description=sample.build.__globals__.get("__doc__"),
        epilog=_controls(sample),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    modes = range(1, max(len(sample.modes), 1) + 1)
    add("--out", type=_out_argument, metavar="FILE.png", help="render to this file, with no window")
    add("--size", type=size_argument, metavar="WxH", help="in pixels (default: {}x{})".format(*sample.size))
    add("--mode", type=int, choices=modes, default=sample.mode, metavar="N", help="see below (default: %(default)s)")
    add("--time", type=_time_argument, default=0.0, metavar="T", help="the time in seconds to start at (default: 0)")
    for name, text in sample.switches.items():
        add(_flag(name), dest=name, action=argparse.BooleanOptionalAction, default=name in sample.on, help=_plain(text))
    for name, text in sample.options.items():
        add(_flag(name), dest=name, help=_plain(text))
    return parser


def play(sample: Sample, args: argparse.Namespace) -> int:
    if args.out:
        _save(sample, args, args.out)
        print(f"Wrote {args.out}")
        return 0
    try:
        window = Window(args.size or sample.size, sample._file.stem)
    except NoDisplayError:
        path = Path(f"{sample._file.stem}.png").absolute()
        _save(sample, args, path)
        print(f"There is no display, so the picture is in {path}")
        return 0
    with window:
        _show(sample, args, window)
    return 0


def _save(sample: Sample, args: argparse.Namespace, path: Path) -> None:
    from PIL import Image

    graph, update = sample.start(**_options(sample, args))
    with Renderer(graph, args.size or sample.size) as renderer:
        for now in _moments(sample, args):
            update(now)
            renderer.render()
        pixels = renderer.read()
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).convert("RGB").save(path)  # a window ignores alpha too


def _show(sample: Sample, args: argparse.Namespace, window: Window) -> None:
    graph, update = sample.start(**_options(sample, args))
    now = _moments(sample, args)[0]
    print(_controls(sample), flush=True)
    with Renderer(graph, window, reload=True) as renderer:
        for frame, tick in enumerate(window.ticks()):
            if "escape" in tick.pressed:
                break
            now.camera.update(tick)
            now = replace(
                now,
                time=args.time + tick.time,
                dt=tick.dt,
                frame=frame,
                size=window.size,
                mode=_next_mode(now.mode, len(sample.modes), tick),
                switches=now.switches ^ {name for key, name in _switch_keys(sample).items() if key in tick.pressed},
            )
            window.title = _title(sample, now)
            update(now)
            renderer.render()


def _moments(sample: Sample, args: argparse.Namespace) -> list[Moment]:
    switches = [name for name in sample.switches if getattr(args, name)]
    return list(sample.moments(args.size, mode=args.mode, time=args.time, switches=switches))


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
    return "\n".join(["keys:", *lines, f"  {_CAMERA_KEYS}"])


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _plain(text: str) -> str:
    return text.replace("%", "%%")


def _out_argument(text: str) -> Path:
    if Path(text).suffix.lower() != ".png":
        raise argparse.ArgumentTypeError(f"{text!r} must end in .png")
    return Path(text)


def _time_argument(text: str) -> float:
    try:
        if math.isfinite(seconds := float(text)):
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
