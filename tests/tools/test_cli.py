import os
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import rendergraph as rg
from rendergraph.core import bundled
from rendergraph.tools import cli, samples


def python(*arguments, cwd):
    """Run Python with no display, and return what it printed."""
    env = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}
    env["XDG_RUNTIME_DIR"] = str(cwd)
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def test_samples_lists_each_with_a_summary(capsys):
    assert cli.main(["samples"]) == 0
    listed = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert listed.keys() == set(samples.names()) >= {"render_passes", "stencil_testing", "framebuffers"}
    assert all(summary.endswith(".") for summary in listed.values())


def test_a_misspelt_sample_is_a_message(capsys):
    assert cli.main(["sample", "framebufers"]) == 1
    error = capsys.readouterr().err
    assert 'Did you mean "framebuffers"?' in error and "Traceback" not in error


@pytest.mark.parametrize(
    "arguments", ["--size 0x5", "--size 640", "--size 1.5x2", "--mode 9", "--time nan", "--out a.txt", "--spilt"]
)
def test_a_bad_argument_is_named(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["sample", "framebuffers", *arguments.split()])
    assert arguments.split()[0] in capsys.readouterr().err.splitlines()[-1]


def test_help_gives_the_lesson_its_modes_and_its_switches(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["sample", "framebuffers", "--help"])
    assert re.search(r"Post-processing.*--mirror.*--copy.*8 +Sobel.*F1 +split", capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize(
    ("name", "arguments", "settings"),
    [
        ("framebuffers", "--mode 2 --split --mirror", {"mode": 2, "split": True, "mirror": True}),
        ("render_passes", "--time 1.5", {"time": 1.5}),
    ],
)
def test_out_writes_the_frame_that_was_asked_for(device, tmp_path, name, arguments, settings):
    path, sample = tmp_path / "new folder/a.png", samples.load(name)
    assert cli.main(["sample", name, "--out", str(path), "--size", "80x50", *arguments.split()]) == 0
    graph, update = sample.start()
    switches = sample.switches.keys() & settings.keys()
    (now,) = sample.moments((80, 50), mode=settings.get("mode"), time=settings.get("time", 0), switches=switches)
    update(now)
    np.testing.assert_array_equal(pixels(path), rg.render(graph, (80, 50), device=device)[..., :3])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_a_copy_runs_by_itself_and_takes_its_own_shaders(device, tmp_path):
    said = python("-m", "rendergraph", "sample", "stencil_testing", "--size", "160x90", cwd=tmp_path)
    assert "no display" in said and str(tmp_path / "stencil_testing.png") in said

    folder = tmp_path / "my lesson"
    assert cli.main(["sample", "stencil_testing", "--copy", str(folder)]) == 0
    shader = folder / "shaders/stencil_testing/flat.hlsl"
    shader.write_text(shader.read_text().replace("0.04, 0.28, 0.26", "1, 0, 0"))
    python(folder / "stencil_testing.py", "--size", "160x90", "--out", "changed.png", cwd=tmp_path)
    original, changed = pixels(tmp_path / "stencil_testing.png"), pixels(tmp_path / "changed.png")
    assert np.unique(changed[(original != changed).any(axis=2)], axis=0).tolist() == [[255, 0, 0]]


def test_copy_never_overwrites_a_changed_file(tmp_path, capsys):
    command = ["sample", "framebuffers", "--copy", str(tmp_path)]
    assert cli.main(command) == cli.main(command) == 0
    (tmp_path / "framebuffers.py").write_text("mine")
    assert cli.main(command) == 1
    assert "framebuffers.py" in capsys.readouterr().err
    assert (tmp_path / "framebuffers.py").read_text() == "mine"


@pytest.mark.parametrize("name", samples.names())
def test_a_sample_uses_only_the_public_api_and_shaders_that_copy_takes(name):
    source = samples.source(name).read_text(encoding="utf-8")
    assert not re.search(r"(from|import) rendergraph\.(?!effects\b)|\brg\._", source)
    assert set(re.findall(r'shaders / f?"(\w+)', source)) <= {name, "common"}
    for shader in (path for path in (bundled.ROOT / "shaders" / name).rglob("*") if path.is_file()):
        assert set(re.findall(rb'#include "\.\./(\w+)', shader.read_bytes())) <= {b"common"}


def test_warm_up_frames_lead_up_to_the_time():
    sample = rg.Sample(lambda graph, shaders: None, warm_up=2, switches={"fog": "", "sun": ""}, on=["sun"])
    moments = list(sample.moments(time=1))
    assert [now.time for now in moments] == pytest.approx([58 / 60, 59 / 60, 1])
    assert [(now.frame, now.switches) for now in moments] == [(frame, {"sun"}) for frame in range(3)]
    with pytest.raises(rg.GraphError, match='"fog"'):
        list(sample.moments(switches=["fgo"]))
    with pytest.raises(rg.GraphError, match="mode"):
        list(sample.moments(mode=2))
