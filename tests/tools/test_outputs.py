"""What a command's output may replace, and what the replaced file keeps."""

import json
import os
import struct
from pathlib import Path

import pytest
from PIL import Image

from rendergraph.core.files import whole_file
from rendergraph.tools.cli import main

CUBE = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, vec3(p, 1)); }"
PLAIN = "void mainImage(out vec4 c, vec2 p) { c = vec4(1); }"
OBJ = "mtllib {}\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"
PLY = "ply\nformat ascii 1.0\ncomment TextureFile a.png\nelement vertex 1\n{}end_header\n0 0 0\n"
POINT = {
    "asset": {"version": "2.0"},
    "nodes": [{"mesh": 0}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 1, "type": "VEC3"}],
    "bufferViews": [{"buffer": 0, "byteLength": 12}],
    "buffers": [{"byteLength": 12, "uri": "data:;base64," + "A" * 16}],
}


def export(code, kind, name):
    inputs = [{"channel": 0, "ctype": kind, "src": f"/media/a/{name}"}]
    return json.dumps({"renderpass": [{"type": "image", "code": code, "inputs": inputs}]})


TEXTS = {
    "cube.glsl": CUBE,
    "cube.json": export(CUBE, "cubemap", "sky.png"),
    "unread.json": export(PLAIN, "texture", "a.png"),
    "including.glsl": '#include "code.png"\n' + PLAIN,
    "including.frag": '#version 450\n#include "code.png"\nlayout(location=0) out vec4 c; void main() { c = vec4(1); }',
    "code.png": "// an include\n",
    "m.obj": OBJ.format("m.mtl"),
    "m.mtl": "newmtl a\nmap_Ks -s 2 2 A.PNG\nrefl sky.png\nrefl sky_1.png\nnewmtl unused\nmap_Kd sky_2.png\n",
    "inner/m.obj": OBJ.format("m.mtl"),
    "inner/m.mtl": "newmtl a\nmap_Kd ../a.png\n",
    "m.ply": PLY.format("".join(f"property float {axis}\n" for axis in "xyz")),
    "m.gltf": json.dumps(POINT | {"images": [{"uri": "%61.png"}]}),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inner").mkdir()
    for name, text in TEXTS.items():
        Path(name).write_text(text)
    for name in ("a", "sky", *(f"sky_{face}" for face in range(1, 6))):
        Image.new("RGB", (2, 2)).save(f"{name}.png")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("toy unread.json --out a.png", "would be lost"),
        ("toy cube.json --out sky.png", "would be lost"),
        ("toy cube.json --out sky_5.png", "would be lost"),
        ("toy cube.glsl --channel0 sky.png --out sky_1.png", "would be lost"),
        ("toy including.glsl --out code.png", "would be lost"),
        ("apply a.png code.png including.frag", "would be lost"),
        ("view m.obj --out a.png", "would be lost"),
        ("view m.obj --out sky.png", "would be lost"),
        ("view m.obj --out sky_2.png", "would be lost"),
        ("view inner/m.obj --out a.png", "would be lost"),
        ("view m.ply --out a.png", "would be lost"),
        ("view m.gltf --out a.png", "would be lost"),
        ("sample model --path m.obj --size 8x8 --out a.png", "would be lost"),
        ("sample framebuffers --out s.png --report s.png", "must end in .html"),
        ("sample framebuffers --report a.png", "must end in .html"),
        ("sample framebuffers --out a.png --report link.html", "same file"),
    ],
)
def test_no_file_that_is_needed_is_written_over(capsys, line, message):
    Path("link.html").symlink_to("a.png")
    before = contents()
    assert main(line.split()) == 1
    assert message in capsys.readouterr().err and contents() == before


@pytest.mark.parametrize("line", ["toy cube.json", "view m.gltf", "sample model --path m.obj"])
def test_another_file_is_replaced(line):
    Path("old.png").touch()
    assert main([*line.split(), "--size", "8x8", "--out", "old.png"]) == 0
    assert Path("old.png").stat().st_size


def replaced(path):
    with whole_file(path) as draft:
        draft.write_text("new")
        assert not draft.parent.stat().st_mode & 0o077
    assert path.read_text() == "new"
    return path.stat()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
class TestPermissions:
    path = Path("a.png")

    @pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o775])
    def test_the_mode_stays(self, mode):
        self.path.chmod(mode)
        assert replaced(self.path).st_mode & 0o777 == mode

    def test_the_group_stays_or_else_gains_nothing(self, monkeypatch):
        def refuse(*_):
            raise PermissionError

        others = {1} if os.getuid() == 0 else set(os.getgroups()) - {self.path.stat().st_gid}
        if not others:
            pytest.skip("needs a second group")
        os.chown(self.path, -1, group := min(others))
        self.path.chmod(0o664)
        assert replaced(self.path).st_gid == group
        monkeypatch.setattr(os, "chown", refuse)
        assert replaced(self.path).st_mode & 0o777 == 0o644

    def test_an_access_list_stays(self):
        """Its mask shows as the group's mode, which without the list would let the group in."""
        entries = (1, 6, -1), (2, 4, os.getuid()), (4, 0, -1), (16, 4, -1), (32, 0, -1)
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        try:
            os.setxattr(self.path, "system.posix_acl_access", acl)
        except (OSError, AttributeError):
            pytest.skip("needs access lists")
        replaced(self.path)
        assert os.getxattr(self.path, "system.posix_acl_access") == acl
