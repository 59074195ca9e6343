"""`rendergraph bake`: store compiled shaders beside their sources, so that a program needs no compiler."""

import argparse
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rendergraph.core.errors import ShaderError
from rendergraph.core.stages import STAGES
from rendergraph.spirv import Source, baked, language_of
from rendergraph.spirv.declarations import functions_in
from rendergraph.spirv.entries import find_marks, marked_entries
from rendergraph.spirv.sources import folder_of, gather, glsl_stage, is_shader, label_of
from rendergraph.spirv.units import Entry, Job

_Wanted = defaultdict[Source, set[Entry]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="shader files, or folders to search")
    parser.add_argument("--check", action="store_true", help="change nothing; fail if anything is missing or stale")
    parser.add_argument(
        "--run",
        dest="command",
        nargs=argparse.REMAINDER,
        metavar="COMMAND",
        help="run the rest of the line, and bake what it uses under the PATHs: defines, entries and inline sources too",
    )


def run(args: argparse.Namespace) -> int:
    paths = [path.resolve(strict=True) for path in args.paths]
    wanted: _Wanted = defaultdict(set)
    if args.command is not None and (status := _record(args.command, paths, wanted)):
        print(f"The command failed with status {status}, so nothing was baked.")
        return 1
    orphans = _add_already_baked(paths, wanted)
    if args.command is None:
        _add_default_entries(paths, wanted)
    orphans += [baked.path_of(source) for source, entries in wanted.items() if not entries]
    stale = [source for source, entries in wanted.items() if entries and not _is_current(source, entries)]
    for orphan in orphans:
        if not args.check:
            orphan.unlink()
        print(f"{'unusable' if args.check else 'removed'}: {orphan}")
    for source in stale:
        if not args.check:
            baked.bake(source, wanted[source])
        defines = "".join(f" -D{name}={value}" for name, value in source.defines)
        print(f"{'stale' if args.check else 'baked'}: {folder_of(source) / label_of(source)}{defines}")
    if args.check and (stale or orphans):
        print("Run the same command without --check.")
        return 1
    print(f"Baked shaders that are up to date: {sum(bool(entries) for entries in wanted.values())}.")
    return 0


def _record(command: list[str], paths: list[Path], wanted: _Wanted) -> int:
    if not command:
        raise ShaderError("--run needs a command, such as: --run python app.py")
    with tempfile.TemporaryDirectory() as journal:
        status = subprocess.call(command, env={**os.environ, baked.JOURNAL: journal})
        for source, entries in baked.noted(Path(journal)):
            if _within(source, paths):
                wanted[source].update(entries)
            elif folder_of(source).is_dir() and not baked.path_of(source).exists():
                print(f"outside the given paths: {folder_of(source) / label_of(source)}")
    return status


def _within(source: Source, paths: list[Path]) -> bool:
    place = source.path or folder_of(source)
    return place.exists() and any(place.resolve().is_relative_to(path) for path in paths)


def _add_already_baked(paths: list[Path], wanted: _Wanted) -> list[Path]:
    """Variants that were baked once stay baked. Returns the files that are damaged or have lost their source."""
    orphans = []
    for path in paths:
        files = _files(path) if path.is_dir() else _files(path.parent / baked.FOLDER)
        own = re.compile(rf"{'.+' if path.is_dir() else re.escape(path.name)}\.[0-9a-f]{{10}}\{baked.SUFFIX}")
        for file in (file for file in files if file.parent.name == baked.FOLDER and own.fullmatch(file.name)):
            old = baked.read(file)
            if old is None or (old.source.path and not old.source.path.exists()):
                orphans.append(file)
            else:
                functions = _functions(old.source)
                wanted[old.source].update(entry for entry in old.entries if entry.name in functions)
    return list(dict.fromkeys(orphans))


def _add_default_entries(paths: list[Path], wanted: _Wanted) -> None:
    # A file that has been baked only with defines may not compile without them.
    varied = {source.path for source in wanted if source.defines}
    for path in paths:
        found = (file for file in _files(path) if is_shader(file) and file not in varied)
        for file in found if path.is_dir() else [path]:
            source = Source(file, None, language_of(file))
            if entries := _default_entries(source, file):
                wanted[source].update(entries)
            elif file == path and not wanted.get(source):
                raise ShaderError(f"Cannot tell the entry points of {file}. Bake it as it is used, with --run.")


def _default_entries(source: Source, file: Path) -> list[Entry]:
    if source.language == "spirv":
        return []
    candidates = [(stage, "main")] if (stage := glsl_stage(file)) else []
    if source.language != "glsl":
        candidates += [(stage, info.entry) for stage, info in STAGES.items()]
        candidates += marked_entries(find_marks("\n".join(gather(source).files.values())))
    functions = _functions(source)
    return [Entry(stage, name, required=False) for stage, name in candidates if name in functions]


def _functions(source: Source) -> frozenset[str]:
    """Whatever conditions surround them."""
    return functions_in("\n".join(gather(source).files.values()))


def _is_current(source: Source, entries: set[Entry]) -> bool:
    job = Job(source, tuple(sorted(entries)), gather(source))
    unit = baked.find(job)
    return unit is not None and not baked.misses_corrections(job, unit)


def _files(folder: Path) -> Iterator[Path]:
    """Everything under a folder, apart from hidden folders and virtual environments."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(f for f in folders if f[0] != "." and not Path(parent, f, "pyvenv.cfg").exists())
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")
