"""`rendergraph sample NAME`."""

import argparse
from pathlib import Path

from rendergraph.core import bundled
from rendergraph.core.errors import Error
from rendergraph.tools import playback, samples
from rendergraph.tools.lesson import Sample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="one of those that `rendergraph samples` lists")
    parser.add_argument(
        "arguments",
        nargs=argparse.REMAINDER,
        metavar="...",
        help="--out FILE, --report FILE, --size WxH, --mode N, --copy DIR, and more: see NAME --help",
    )


def make_parser(sample: Sample, name: str) -> argparse.ArgumentParser:
    parser = playback.make_parser(sample, f"rendergraph sample {name}")
    parser.add_argument("--copy", type=Path, metavar="DIR", help="write the sample and its shaders there, to change")
    return parser


def run(args: argparse.Namespace) -> int:
    sample = samples.load(args.name)
    chosen = make_parser(sample, args.name).parse_args(args.arguments)
    if chosen.copy is None:
        return playback.play(sample, chosen)
    print(f"Copied. Run it with: python {copy(args.name, chosen.copy)}")
    return 0


def copy(name: str, folder: Path) -> Path:
    """Write a sample into `folder` with its helpers and shaders, and return its file there."""
    script = samples.source(name)
    copies = {folder / path.name: path for path in (script, *script.parent.glob("_*.py"))}
    for shaders in (name, "common"):
        files = (path for path in (bundled.ROOT / "shaders" / shaders).rglob("*") if path.is_file())
        copies |= {folder / path.relative_to(bundled.ROOT): path for path in files}
    for target, original in copies.items():
        if target.exists() and target.read_bytes() != original.read_bytes():
            raise Error(f'"{target}" exists with other content, so nothing was copied. Choose another folder.')
    for target, original in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(original.read_bytes())
    return folder / script.name
