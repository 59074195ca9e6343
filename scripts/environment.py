"""Installs the project into a virtual environment of this Python, unless that is up to date.

python scripts/environment.py use|qt|test FOLDER [EXTRAS THAT THE TESTS GO WITHOUT...]
"""

import subprocess
import sys
import tomllib
from collections.abc import Collection
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def programs_of(folder: Path) -> Path:
    return folder / ("Scripts" if sys.platform == "win32" else "bin")


def requirements(purpose: str, project: str, without: Collection[str]) -> list[str]:
    """The tests take every extra but CUDA's, and the `test` group."""
    if purpose != "test":
        return [".[qt]" if purpose == "qt" else "."]
    config = tomllib.loads(project)
    extras = [name for name in config["project"]["optional-dependencies"] if name not in ("cuda", *without)]
    return [f".[{','.join(extras)}]", *config["dependency-groups"]["test"]]


def install(purpose: str, folder: Path, without: Collection[str] = ()) -> None:
    project, installed = (ROOT / "pyproject.toml").read_bytes(), folder / f"installed-for-{purpose}.toml"
    if installed.exists() and installed.read_bytes() == project:
        return
    print(f"run: Installing the project into {folder}", file=sys.stderr)
    programs = programs_of(folder)
    if not any(programs.glob("pip*")):
        _call(sys.executable, "-m", "venv", folder)
    # Python compiles the few modules that are imported; pip would compile them all.
    options = "--quiet", "--disable-pip-version-check", "--no-compile"
    _call(
        programs / "python", "-m", "pip", "install", *options, "-e", *requirements(purpose, project.decode(), without)
    )
    installed.write_bytes(project)


def _call(*command: str | Path) -> None:
    if status := subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit(status)


if __name__ == "__main__":
    install(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
