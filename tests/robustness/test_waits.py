"""No wait is endless: Ctrl-C or a timeout ends it, and nothing that the GPU may still use is freed."""

import enum
import gc
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import Executor, Future
from pathlib import Path
from types import SimpleNamespace

import pytest
from programs import FLAT, glsl
from robustness.faults import run_python
from robustness.scene import Scene
from robustness.stuck import LONG, ended_by_ctrl_c, eventually, jammed

import rendergraph as rg
from rendergraph.app import workers
from rendergraph.spirv import process
from rendergraph.tensors import driver as cuda_driver
from rendergraph.vk import external

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")


def grey():
    graph = rg.Graph()
    graph.fullscreen_pass("fill", FLAT, color="screen", bind={"color": (0.2,) * 4})
    return graph


@pytest.fixture
def running(device):
    scene = Scene()
    with rg.Renderer(scene.graph, (4, 4), device=device, frames_in_flight=2) as renderer:
        scene.check(renderer), scene.check(renderer)
        yield scene, renderer


WAITS = {
    "wait": lambda renderer: renderer.wait(),
    "a long timeout": lambda renderer: renderer.wait(timeout=1000),
    "read": lambda renderer: renderer.read(),
    "a frame": lambda renderer: renderer.render(["screen", "doubled"])["screen"],
    "a free slot": lambda renderer: [renderer.render(["screen", "doubled"]) for _ in range(3)],
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_and_the_renderer_goes_on(device, running, wait):
    scene, renderer = running
    with jammed(device), ended_by_ctrl_c():
        WAITS[wait](renderer)
    scene.set_green(99)
    scene.check(renderer)


def test_a_timeout_is_an_error_of_both_kinds_and_the_frame_still_comes(device, running):
    scene, renderer = running
    with jammed(device):
        frame = renderer.render(["screen", "doubled"])
        for timeout in 0, 0.01:
            with pytest.raises(TimeoutError, match=rf"test_waits.py:\d+.* after {timeout} s") as caught:
                renderer.wait(timeout=timeout)
            assert isinstance(caught.value, rg.Error) and not isinstance(caught.value, rg.DeviceError)
        assert not frame.ready
    renderer.wait(timeout=float("inf"))
    renderer.wait(timeout=0)
    assert frame.ready and (frame["screen"] == scene.color).all()
    for wrong in -1, float("nan"), "1":
        with pytest.raises(rg.GraphError, match="timeout"):
            renderer.wait(timeout=wrong)


def test_a_wait_behind_another_threads_ends_too(device, running):
    _, renderer = running
    other, is_waiting = None, threading.Event()

    def wait_too():
        with device._gpu.lock:
            is_waiting.set()
            renderer.wait()

    with jammed(device):
        (other := threading.Thread(target=wait_too)).start()
        is_waiting.wait()
        with pytest.raises(TimeoutError):
            renderer.wait(timeout=0.01)
        with ended_by_ctrl_c():
            renderer.render()
    other.join()


def test_a_signal_handler_that_looks_at_a_frame_does_not_end_the_wait_for_it(device, running):
    _, renderer = running
    with jammed(device):
        frame, seen = renderer.render(["screen", "doubled"]), []
        before = signal.signal(signal.SIGUSR1, lambda *_: seen.append(frame.ready))
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGUSR1)).start()
        with pytest.raises(TimeoutError):
            renderer.wait(timeout=0.3)
        eventually(lambda: seen == [False])
        signal.signal(signal.SIGUSR1, before)


def test_timings_and_statistics_do_not_wait_for_later_work(device):
    scene = Scene()
    counts = scene.pass_.statistics = "statistics" in device.features
    with rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
        scene.check(renderer)
        with jammed(device):
            assert renderer.timings["scene"] > 0
            assert not counts or renderer.statistics["scene"].samples_passed == 2 * 16


def test_timings_and_statistics_do_not_wait_for_a_thread_that_waits(device):
    scene, is_waiting = Scene(), threading.Event()
    counts = scene.pass_.statistics = "statistics" in device.features

    def wait():
        with device._gpu.lock:
            is_waiting.set()
            frame["screen"]

    with rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
        scene.check(renderer)
        with jammed(device):
            frame = renderer.render(["screen", "doubled"])
            (other := threading.Thread(target=wait)).start()
            is_waiting.wait()
            assert renderer.timings["scene"] > 0
            assert not counts or renderer.statistics["scene"].samples_passed == 2 * 16
        other.join()


@pytest.mark.slow
def test_ctrl_c_ends_an_edit_while_a_shader_runs_on(device):
    """Only on lavapipe, which makes an edit wait. A real GPU would be kept from other programs."""
    if not device._gpu.waiting_kinds:
        pytest.skip("this driver makes objects while it renders")
    script = """
    import resource, rendergraph as rg
    from programs import glsl
    from robustness.stuck import LONG, ended_by_ctrl_c, press_ctrl_c
    resource.setrlimit(resource.RLIMIT_CPU, (LONG, LONG))
    graph = rg.Graph()
    graph.render_pass("clear", color="screen")
    graph.buffer("numbers", nbytes=8, persistent=True)
    spin = glsl("buffer B { uint numbers[]; }; void main() { for (int i = 0; i < 60000; i++) numbers[0] *= i; }")
    graph.compute_pass("spin", spin, threads=(60000, 60000))
    with ended_by_ctrl_c(after=60), rg.Renderer(graph, (200, 200)) as renderer:
        renderer.render("screen")
        press_ctrl_c(0.3)
        while True:
            renderer.resize((renderer.size[0] + 1, 200))
            renderer.render()
    """
    # One spinning thread and a cap on its time: at a real-time priority, one for each core would starve even a timeout.
    run_python(script, timeout=3 * LONG, LP_NUM_THREADS="1")


def test_ctrl_c_ends_closing_and_the_device_serves_other_renderers(device, driver):
    renderer = rg.Renderer(grey(), (4, 4), device=device)
    renderer.render("screen")["screen"]
    with jammed(device):
        frame, before = renderer.render("screen"), driver.alive
        with ended_by_ctrl_c():
            renderer.close()
        gc.collect()
        device._gpu.collect()
        assert driver.alive == before
    assert (frame["screen"] == 51).all() and (rg.render(grey(), (2, 2), device=device) == 51).all()


@pytest.mark.parametrize("ending", ["ctrl-c in a wait", "ctrl-c elsewhere", "ctrl-c in close", "timeout", "dropped"])
def test_a_stuck_device_closes_once_its_work_ends(driver, ending):
    own = rg.Device()
    reports, renderer = own._gpu.instance.messages, rg.Renderer(grey(), (200, 200), device=own)
    renderer.render("screen")["screen"]
    with jammed(own):
        frame, before = renderer.render("screen"), driver.alive
        if ending == "dropped":
            own = renderer = None
            gc.collect()
        elif ending == "timeout":
            with pytest.raises(TimeoutError), own, renderer:
                renderer.wait(timeout=0)
        else:
            with ended_by_ctrl_c(), own, renderer:
                {"wait": renderer.wait, "elsewhere": threading.Event().wait, "close": list}[ending.split()[-1]]()
        assert driver.alive == before and not frame.ready
    eventually(lambda: frame.ready)
    assert (frame["screen"] == 51).all()
    eventually(lambda: gc.collect() is None or driver.alive == {})
    assert not reports


STUCK_PROGRAM = """
import rendergraph as rg, sys, threading
from robustness.stuck import Jam, press_ctrl_c
graph = rg.Graph()
graph.render_pass("clear", color="screen")
device = rg.Device()
renderer = rg.Renderer(graph, (200, 200), device=device)
renderer.render("screen")["screen"]
jam = Jam(device)
frame = renderer.render("screen")
print("stuck", end="")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("sys.exit(7)", 7),
        ("threading.Thread(target=renderer.wait, daemon=True).start(); press_ctrl_c(); renderer.wait()", -2),
        ("press_ctrl_c()\nwith device, renderer: frame['screen']", -2),
    ],
)
def test_a_program_with_a_stuck_gpu_ends_with_its_own_status(device, rest, status):
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command, env = [sys.executable, "-c", STUCK_PROGRAM + rest], os.environ | {"PYTHONPATH": paths}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=3 * LONG)
    assert (done.returncode, done.stdout) == (status, "stuck"), done.stderr
    assert "ignored" not in done.stderr


def test_ctrl_c_in_the_drivers_own_wait_gives_the_device_up_and_frees_nothing(device):
    rest = """
    from robustness.stuck import ended_by_ctrl_c
    import pytest
    live = device._gpu.live
    with ended_by_ctrl_c():
        device._gpu.wait_until_idle()
    with pytest.raises(rg.DeviceError, match="given up"):
        renderer.render()
    device.close()
    assert device._gpu.live == live
    """
    assert run_python(STUCK_PROGRAM + textwrap.dedent(rest)) == "stuck"


@pytest.mark.parametrize("shaders", [1, 3])
def test_ctrl_c_stops_every_compiler(tmp_path, monkeypatch, shaders):
    """The signal goes to this process alone, as from an editor or `kill`."""
    (tmp_path / "glslc").write_text(f"#!/bin/sh\necho $$ >> {tmp_path}/pids\nexec sleep {2 * LONG}\n")
    (tmp_path / "glslc").chmod(0o755)
    (tmp_path / "pids").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(process, "TIME_LIMIT", LONG)
    graph = rg.Graph()
    graph.render_pass("clear", color="screen")
    for number in range(shaders):
        graph.compute_pass(f"pass{number}", glsl(f"void main() {{ {number}; }}"), threads=1)
    (watchdog := threading.Timer(LONG / 2, list)).start()
    with ended_by_ctrl_c(after=LONG):
        started = (tmp_path / "pids").read_text
        threading.Thread(target=lambda: eventually(started) or os.kill(os.getpid(), signal.SIGINT)).start()
        rg.plan(graph, (1, 1))
    assert watchdog.is_alive()
    watchdog.cancel()
    for pid in started().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_ctrl_c_ends_a_batch_whose_workers_never_answer():
    class Silent(Executor):
        def submit(self, *task):
            futures.append(Future())
            return futures[-1]

    futures = []
    batch = rg.render_batch(grey(), (1, 1), [{}] * 20, executor=Silent())
    with ended_by_ctrl_c():
        next(batch)
    assert futures and all(future.cancelled() for future in futures)


def test_an_interrupted_worker_does_not_wait_again_for_the_rest_of_its_batch(device, monkeypatch):
    class Here(Executor):
        def submit(self, function, *arguments):
            tasks.append(arguments)
            (future := Future()).set_result(function(*arguments))
            return future

    tasks = []
    monkeypatch.setattr(workers, "_own_device", lambda: (device, None))
    assert len(list(rg.render_batch(grey(), (1, 1), [{}], executor=Here()))) == 1
    with jammed(device):
        with ended_by_ctrl_c():
            workers.work(*tasks[-1])
        with pytest.raises(KeyboardInterrupt):
            workers.work(*tasks[-1])
    workers._batches.pop(tasks[-1][0]).renderer.close()


def test_ctrl_c_ends_a_wait_for_cuda_and_its_memory_is_freed_only_later(device, monkeypatch):
    """With a stand-in for CUDA's driver, whose stream is stuck."""
    result = enum.IntEnum("CUresult", {"CUDA_SUCCESS": 0, "CUDA_ERROR_NOT_READY": 600})
    state, freed = [result.CUDA_ERROR_NOT_READY], []
    fake = dict.fromkeys(["cuCtxPushCurrent", "cuCtxPopCurrent", "cuEventCreate", "cuCtxRecordEvent", "cuEventDestroy"])
    stand_in = SimpleNamespace(
        **{name: lambda *_: (0, 1) for name in fake},
        CUresult=result,
        CUevent_flags=SimpleNamespace(CU_EVENT_DISABLE_TIMING=2),
        cuEventQuery=lambda event: state,
        cuMemFree=lambda pointer: freed.append(pointer) or (0,),
    )
    monkeypatch.setattr(cuda_driver, "cu", stand_in)
    cuda, imports = object.__new__(cuda_driver.Cuda), [("cuMemFree", "cuda's")]
    cuda._context = None
    gpu = device._gpu
    external._shared_handle(gpu, None, lambda: external._release(cuda, imports, lambda: freed.append("vulkan's")))
    with ended_by_ctrl_c():
        gpu.wait(None)
    assert not freed
    state[0] = result.CUDA_SUCCESS
    gpu.wait(None)
    assert freed == ["cuda's", "vulkan's"]
