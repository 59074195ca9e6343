"""Runs ruff, import-linter, and mypy as on each system, all at once. They come from the environment of this Python."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CHECKS = (
    "ruff check",
    "ruff format --check",
    "lint-imports",
    # mypy empties a cache that was filled for another system.
    *(f"mypy --platform {system} --cache-dir .mypy_cache/{system}" for system in ("linux", "win32", "darwin")),
)


def passes(check: str) -> bool:
    program, *arguments = check.split()
    command = [Path(sys.executable).with_name(program), *arguments]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    verdict = b"failed\n" + done.stdout if done.returncode else b"passed\n"
    sys.stdout.buffer.write(f"{check}: ".encode() + verdict)
    sys.stdout.buffer.flush()
    return not done.returncode


if __name__ == "__main__":
    with ThreadPoolExecutor(len(CHECKS)) as pool:
        sys.exit(not all(pool.map(passes, CHECKS)))
