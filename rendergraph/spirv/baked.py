"""Compiled shaders kept beside their sources, so that a program runs where there is no compiler."""

from pathlib import Path

from .units import Job, Unit

FOLDER = "baked_spirv"
SUFFIX = ".bin"


def path_of(job: Job) -> Path:
    source = job.source
    folder = source.path.parent if source.path else source.folder or Path.cwd()
    return folder / FOLDER / f"{source.path.name if source.path else 'inline'}.{job.key}{SUFFIX}"


def load(path: Path) -> Unit | None:
    try:
        return Unit.from_bytes(path.read_bytes())
    except OSError:
        return None
