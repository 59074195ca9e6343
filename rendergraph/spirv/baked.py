"""Compiled shaders kept beside their sources, so that a program runs where there is no compiler.

There is one file for each source and set of defines. It holds the digest of the text that it was made from, which
decides whether it is current, and enough about its source to be made again after an edit.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rendergraph.core.records import record
from rendergraph.spirv import cache
from rendergraph.spirv.compilers import compile_cached
from rendergraph.spirv.declarations import Declarations
from rendergraph.spirv.interface import Source
from rendergraph.spirv.sources import folder_of, gather
from rendergraph.spirv.units import Entry, Job, Unit, seal, unseal

FOLDER = "baked_spirv"
SUFFIX = ".bin"
JOURNAL = "_RENDERGRAPH_BAKE_JOURNAL"  # set by `rendergraph bake --run`: a folder in which to note each job


@record
class Baked:
    source: Source
    key: str
    unit: Unit

    @property
    def entries(self) -> list[Entry]:
        return [Entry(code.stage, code.entry, required=False) for code in self.unit.codes]


def path_of(source: Source) -> Path:
    variant = hashlib.sha256(json.dumps(_describe(source)).encode()).hexdigest()[:10]
    return folder_of(source) / FOLDER / f"{source.path.name if source.path else 'inline'}.{variant}{SUFFIX}"


def read(path: Path) -> Baked | None:
    """None if the file is missing, damaged or of another version."""
    try:
        sealed = unseal(path.read_bytes())
    except OSError:
        return None
    if sealed is None or (unit := Unit.from_bytes(sealed[1])) is None:
        return None
    return Baked(_source(sealed[0]["source"], path.parent.parent), sealed[0]["key"], unit)


def find(job: Job) -> Unit | None:
    """The job's result, if a current file holds all of it."""
    baked = read(path_of(job.source))
    if baked is None or baked.key != job.key:
        return None
    wanted = job.present(baked.unit.declarations)
    codes = tuple(code for code in baked.unit.codes if (code.stage, code.entry) in wanted)
    return Unit(codes, _completed(baked.unit.declarations, job)) if len(codes) == len(wanted) else None


def misses_corrections(job: Job, unit: Unit) -> bool:
    """Whether compiling it again may mend something that the linker cannot."""
    if not (unit.declarations.uncorrected and job.source.language == "hlsl"):
        return False
    from rendergraph.spirv.hlsl.rewriting import needs_correcting

    return needs_correcting(_text(job))


def _completed(declarations: Declarations, job: Job) -> Declarations:
    """What an early file lacks is taken from the source, which there may be no compiler to preprocess."""
    if not declarations.uncorrected or job.source.language == "glsl":
        return declarations
    from rendergraph.spirv.hlsl.samplers import find_states

    text = _text(job)
    calls_lit = "lit" not in declarations.functions and bool(re.search(r"\blit\s*\(", text))
    return replace(declarations, states=find_states(text), uncorrected_lit=calls_lit)


def _text(job: Job) -> str:
    """With each include before the file that includes it."""
    return "\n".join(job.bundle.files.values())


def bake(source: Source, entries: Iterable[Entry]) -> None:
    """Write the source's file anew, with those of the entries that the source has."""
    job = Job(source, tuple(sorted(entries)), gather(source))
    header = {"source": _describe(source), "key": job.key}
    cache.write_atomically(path_of(source), seal(header, compile_cached(job).to_bytes()))


def note(source: Source, unit: Unit) -> None:
    """Tell `rendergraph bake --run` what this process uses."""
    if journal := os.environ.get(JOURNAL):
        data = json.dumps(
            [str(folder_of(source)), _describe(source), [(c.stage, c.entry) for c in unit.codes]]
        ).encode()
        cache.write_atomically(Path(journal, hashlib.sha256(data).hexdigest() + ".json"), data)


def noted(journal: Path) -> Iterator[tuple[Source, list[Entry]]]:
    for file in sorted(journal.glob("*.json")):
        folder, source, entries = json.loads(file.read_bytes())
        yield _source(source, Path(folder).resolve()), [Entry(stage, name, required=False) for stage, name in entries]


def _describe(source: Source) -> list[Any]:
    return [source.path and source.path.name, source.text, source.language, sorted(source.defines)]


def _source(description: list[Any], folder: Path) -> Source:
    name, text, language, defines = description
    pairs = tuple((key, value) for key, value in defines)
    return Source(folder / name if name else None, text, language, None, pairs, None if name else folder)
