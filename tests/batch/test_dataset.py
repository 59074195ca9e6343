import subprocess
import sys

import numpy as np
from PIL import Image


def test_the_dataset_s_labels_agree_with_its_geometry(device, tmp_path):
    arguments = ["sample", "dataset", "--write", tmp_path / "data", "--count", "3", "--size", "160x120"]
    done = subprocess.run([sys.executable, "-m", "rendergraph", *arguments], capture_output=True, text=True, check=True)
    assert "3/3" in done.stderr
    pictures = [np.array(Image.open(path)) for path in sorted((tmp_path / "data").glob("*.png"))]
    assert [each.shape for each in pictures] == [(120, 160, 3)] * 3 and (pictures[0] != pictures[1]).any()
    for number in range(3):
        with np.load(tmp_path / f"data/{number:06}.npz") as file:
            depth, normal, ids, view, projection, models = (
                file[name] for name in ("depth", "normal", "id", "view", "projection", "models")
            )
        x, y = np.meshgrid((np.arange(160) + 0.5) / 80 - 1, 1 - (np.arange(120) + 0.5) / 60)
        eye = np.dstack([x / projection[0, 0] * depth, y / projection[1, 1] * depth, -depth, np.ones_like(x)])
        world = (eye @ np.linalg.inv(view).T)[..., :3]
        assert ((depth == 0) == (ids == 0)).all()
        assert abs(world[ids == 1][:, 1]).max() < 0.01
        assert abs(normal[ids == 1] - (0, 1, 0)).max() <= 2**-11  # a driver may round to float16 towards zero
        spheres = [each for each in np.unique(ids) if each and each % 3 == 0]
        assert spheres
        for each in spheres:
            model = models[each - 1]
            outward = (world[ids == each] - model[:3, 3]) / np.linalg.norm(model[:3, 0])
            np.testing.assert_allclose(normal[ids == each], outward, atol=0.02)
