"""What start-up loads, and what it keeps on disk."""

import os
import subprocess
import sys

import numpy as np
import pytest
from programs import ADD

import rendergraph as rg
from rendergraph.spirv import cache

PROGRAM = """
import rendergraph as rg
graph = rg.Graph()
graph.fullscreen_pass("red", rg.Shader(source="float4 ps_main() : SV_Target { return 0.2; }"), color="screen")
print(rg.render(graph, (2, 2)).max())
"""


def test_importing_loads_no_driver_and_nothing_heavy():
    code = "import sys, rendergraph; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    heavy = {"vulkan", "glfw", "PIL", "tqdm", "mapbox_earcut", "av", "cuda", "slangpy", "imgui_bundle"}
    assert "numpy" in loaded
    assert not heavy.intersection(loaded)
    assert not {"rendergraph.scene", "rendergraph.effects", "rendergraph.tools", "rendergraph.engine"}.intersection(
        loaded
    )


def test_every_public_name_loads():
    assert all(hasattr(rg, name) for name in rg.__all__) and not hasattr(rg, "Grpah")


def test_the_pipeline_cache_survives_concurrent_processes_and_damage(device, tmp_path, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path))

    def run_at_once(count):
        command = [sys.executable, "-c", PROGRAM]
        children = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ) for _ in range(count)]
        assert [child.communicate()[0] for child in children] == ["51\n"] * count
        (file,) = tmp_path.glob("pipelines-*")
        assert cache.load(file.name)[:8] == np.array([32, 1], "<u4").tobytes()  # Vulkan's header
        return file

    file = run_at_once(3)
    file.write_bytes(file.read_bytes()[:-5] + b"dirty")
    assert cache.load(file.name) is None
    run_at_once(1)


def test_a_large_upload_takes_the_transfer_queue(device):
    transfer = device._gpu.transfer
    if transfer is None:
        pytest.skip("the device has no transfer queue")
    pixels = np.random.default_rng(0).integers(0, 256, (1024, 1024, 4), "u1")
    graph = rg.Graph()
    graph.fullscreen_pass("copy", ADD, color="screen", bind={"src": rg.Texture(pixels), "amount": [0] * 4})
    before = transfer.submitted
    assert (rg.render(graph, (1024, 1024), device=device) == pixels).all()
    assert transfer.submitted == before + 1
