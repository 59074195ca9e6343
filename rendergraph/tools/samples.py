"""`rendergraph samples`, and the catalogue behind it.

How to write a sample:

- It is one file, `samples/NAME.py`, on the public API alone. Its docstring says what it teaches; the first line is its
  summary in the list.
- `build(graph, shaders)` declares the frame and returns `update(now)`, which sets values and switches passes from an
  `rg.Moment`. `update` works from `now` alone, so that any mode and time can be rendered first, and again.
- The file ends with `sample = rg.Sample(build, ...)` and `if __name__ == "__main__": sample.main()`.
- Its shaders are in `shaders/NAME/`, or in `shaders/common/` if samples share them. Generated textures and scenery
  that samples share are in modules named `samples/_*.py`. `--copy` takes all of those along, and nothing else.
- `tests/samples/` finds it by itself and compares each mode with a stored picture. Store new ones with
  `STORE_PICTURES=1 pytest tests/samples/test_stored_pictures.py -k NAME`, look at them, and add a test of what it
  teaches with the `shoot` fixture.
"""

import argparse
import ast
import runpy
import sys
from pathlib import Path

from rendergraph.core import bundled
from rendergraph.core.errors import Error, suggestion
from rendergraph.tools.lesson import Sample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> int:
    width = max(map(len, names()))
    for name in names():
        print(f"{name:{width}}  {summary(name)}")
    return 0


def names() -> list[str]:
    return sorted(path.stem for path in (bundled.ROOT / "samples").glob("[!_.]*.py"))


def source(name: str) -> Path:
    if name not in names():
        raise Error(f'There is no sample "{name}". {suggestion(name, names())}')
    return bundled.ROOT / "samples" / f"{name}.py"


def summary(name: str) -> str:
    """The first line of a sample's docstring, found without running it."""
    return (ast.get_docstring(ast.parse(source(name).read_bytes())) or "").partition("\n")[0]


def load(name: str) -> Sample:
    """Import a sample as `python NAME.py` would, with its helpers beside it, but do not start it."""
    path = source(name)
    sys.path.insert(0, str(path.parent))
    try:
        sample: Sample = runpy.run_path(str(path), run_name=name)["sample"]
    finally:
        sys.path.remove(str(path.parent))
    return sample
