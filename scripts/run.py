"""What run.cmd does on Windows: `./run`, without system packages, a second driver or a validation layer of its own."""

import os
import shutil
import signal
import subprocess
import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("run: Python 3.11 or newer is needed. Install it, or name one in the variable PYTHON.")

from environment import ROOT, install, programs_of

VENV = ROOT / ".venv"
PROGRAMS = programs_of(VENV)


def use(arguments: list[str]) -> int:
    install("qt" if arguments[:2] == ["sample", "qt_editor"] else "use", VENV)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the command too, which decides how to end
    return subprocess.call([PROGRAMS / "rendergraph", *arguments])


def test(arguments: list[str]) -> int:
    if arguments[:1] == ["--drivers"]:
        sys.exit("run: --drivers needs ./run on Linux.")
    if not shutil.which("glslc"):
        sys.exit("run: The tests need glslc. Install the Vulkan SDK: winget install KhronosGroup.VulkanSDK")
    if arguments[:1] == ["--quick"]:
        arguments = ["-m", "quick", *arguments[1:]]
    install("test", VENV)
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1"}
    pytest = ["-m", "pytest", "-q", "-n", "auto", "--dist", "worksteal", *arguments]
    for step in ["scripts/checks.py"], pytest:
        if status := subprocess.call([PROGRAMS / "python", *step], cwd=ROOT, env=env):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(test(sys.argv[2:]) if sys.argv[1:2] == ["test"] else use(sys.argv[1:]))
