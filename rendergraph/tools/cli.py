"""The `rendergraph` command.

Each subcommand is a module of this package with `add_arguments(parser)` and `run(args) -> int`. Only the module of
the command that is run gets imported.
"""

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence

from rendergraph import __version__
from rendergraph.core.errors import Error

COMMANDS = {
    "samples": "list the samples",
    "sample": "run a sample in a window, render it to a file, or copy it out to change it",
    "apply": "run effects and your own fragment shaders on a picture or a video",
    "toy": "run a Shadertoy shader, or the site's export, in a window or into a picture or a video",
    "view": "show a model in a window, or write a picture, a turntable video or ground truth of it",
    "bake": "store compiled shaders beside their sources, so that a program needs no compiler",
    "doctor": "check the loader, devices, compiler, layer and display, and say how to get what is missing",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="rendergraph", description="A Vulkan render graph for Python.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if arguments[:1] == [name]:
            module = importlib.import_module(f"rendergraph.tools.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    if args.version:
        print("rendergraph", __version__)
        return 0
    if "run" not in args:
        parser.print_help()
        return 2
    return exit_status(lambda: args.run(args))


def exit_status(action: Callable[[], int]) -> int:
    """Run a command. What its user can mend is printed as a message, with no traceback."""
    try:
        return action()
    except (Error, OSError) as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def size_argument(text: str) -> tuple[int, int]:
    """The `type` of a WxH argument."""
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal() and int(width) and int(height)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size in pixels, such as 1280x720")
    return int(width), int(height)
