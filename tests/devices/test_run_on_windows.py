"""scripts/run.py, which run.cmd calls, in a checkout whose installed programs only note their arguments."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NOTES = '#!/bin/sh\necho "${0##*/}" "$@" >> "$NOTES"\ncase "$*" in *$FAILS*) exit 3; esac\n'
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs are shell scripts")


@pytest.fixture
def run(tmp_path):
    root = tmp_path / "a checkout"
    shutil.copytree(ROOT / "scripts", root / "scripts")
    shutil.copy(ROOT / "pyproject.toml", root)
    (programs := root / ".venv/bin").mkdir(parents=True)
    for name in "python", "pip", "rendergraph", "glslc":
        (programs / name).write_text(NOTES)
        (programs / name).chmod(0o755)

    def run(*arguments, fails="nothing"):
        (notes := tmp_path / "notes").write_text("")
        env = os.environ | {"NOTES": str(notes), "FAILS": fails, "PATH": str(programs)}
        done = subprocess.run([sys.executable, root / "scripts/run.py", *arguments], env=env, capture_output=True)
        return done.returncode, notes.read_text().splitlines()

    return run


def test_a_command_installs_until_that_succeeds_and_keeps_its_status(run):
    status, (install,) = run("samples", fails="pip")
    assert status == 3 and install.startswith("python -m pip install") and install.endswith("-e .")
    assert run("samples") == (0, [install, "rendergraph samples"])
    assert run("sample", "absent", fails="absent") == (3, ["rendergraph sample absent"])
    assert run("sample", "qt_editor")[1][0] == f"{install}[qt]"


def test_the_tests_follow_checks_that_pass(run):
    status, (install, checks) = run("test", fails="checks.py")
    assert status == 3 and "imgui," in install and "pytest-xdist" in install and "cuda" not in install
    status, (again, tests) = run("test", "--quick", "-x", fails="pytest")
    assert (status, again) == (3, checks) and tests.endswith("-m quick -x")
