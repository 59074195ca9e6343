"""Running a compiler as a program, so that one that hangs or crashes takes nothing with it."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..errors import ShaderError
from . import units


def run(command: Sequence[str], folder: Path, label: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=units.TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise ShaderError(
            f"{label} did not compile within the limit of {units.TIME_LIMIT:g} s. "
            "Look for a huge unrolled loop, array or macro."
        ) from None
    except (OSError, ValueError) as error:
        raise ShaderError(f"Cannot run {command[0]} to compile {label}: {error}") from None


def fingerprint(path: str | Path) -> str:
    status = os.stat(path)
    return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}"
