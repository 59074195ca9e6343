import re
import sys

import pytest
from spirv.support import RED, by_name, file, fullscreen, hlsl, needs_slang

import rendergraph as rg
from rendergraph.core.errors import ShaderError
from rendergraph.spirv import language_of, process, sources

MAIN = '// café, 漢字\n#include "lib/first.hlsli"\nfloat4 ps_main() : SV_Target { return tint * GAIN; }\n'
FIRST = '#pragma once\n/* #include "ignored.hlsli"\n*/\n#include "../深い folder/second.hlsli"\n'
SECOND = '#pragma once\n#include "..\\lib\\first.hlsli"\nfloat4 tint;\n'

WAYS_TO_SAVE = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "a legacy code page in a comment": lambda text: text.encode().replace("é".encode(), b"\xe9"),
}


def project(folder, save=str.encode, second=SECOND):
    for name, text in {"main.hlsl": MAIN, "lib/first.hlsli": FIRST, "深い folder/second.hlsli": second}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(save(text))
    return file(folder / "main.hlsl", GAIN="2")


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, way):
    built = fullscreen(project(tmp_path / "saved", WAYS_TO_SAVE[way]))
    assert built.stages == fullscreen(project(tmp_path / "clean")).stages
    assert {path.name for path in built.files} == {"main.hlsl", "first.hlsli", "second.hlsli"}
    with pytest.raises(ShaderError, match=r"second\.hlsli:4: "):
        fullscreen(project(tmp_path / "broken", WAYS_TO_SAVE[way], SECOND + "static float x = nowhere;\n"))


def test_an_error_shows_the_file_the_line_and_its_text(tmp_path, hlsl_compiler):
    with pytest.raises(ShaderError) as error:
        fullscreen(project(tmp_path, second=SECOND + "static float x = nowhere; // why\n"))
    first, second = str(error.value).splitlines()[:2]
    assert first.startswith(f"{tmp_path / '深い folder' / 'second.hlsli'}:4: ") and "nowhere" in first
    assert second == "    static float x = nowhere; // why"


def test_a_missing_include_matters_only_where_it_is_reached(hlsl_compiler):
    text = '#ifdef WANTED\n#include "absent.h"\n#endif\n' + RED
    assert fullscreen(hlsl(text)).outputs
    with pytest.raises(ShaderError, match=r':2: cannot find "absent.h" in .*\n    #include "absent.h"'):
        fullscreen(hlsl(text, WANTED="1"))


def test_a_cycle_is_refused_unless_a_guard_ends_it(tmp_path):
    (tmp_path / "main.hlsl").write_text('#include "a.h"\n' + RED)
    (tmp_path / "b.h").write_text('\n#include "a.h"')
    (tmp_path / "a.h").write_text('#ifndef A\n#define A\n#include "b.h"\n#endif')
    assert fullscreen(file(tmp_path / "main.hlsl")).outputs
    (tmp_path / "a.h").write_text('#include "b.h"')
    with pytest.raises(ShaderError, match=r'b\.h:2: "a.h" ends up including itself'):
        fullscreen(file(tmp_path / "main.hlsl"))


def test_an_edit_to_an_include_gives_a_new_program(tmp_path):
    before = fullscreen(project(tmp_path))
    assert fullscreen(project(tmp_path)) == before
    assert fullscreen(project(tmp_path, second=SECOND.replace("float4 tint", "float  tint"))) != before


def test_limits_are_refused_before_any_compiler_runs(tmp_path, no_compiler):
    no_compiler()
    for depth in range(70):
        (tmp_path / f"{depth}.hlsl").write_text(f'#include "{depth + 1}.hlsl"')
    with pytest.raises(ShaderError, match="nested 64 deep"):
        fullscreen(file(tmp_path / "0.hlsl"))
    with (tmp_path / "huge.hlsl").open("wb") as huge:
        huge.truncate(sources.MAX_BYTES + 1)
    with pytest.raises(ShaderError, match="limit of 8 MiB"):
        fullscreen(file(tmp_path / "huge.hlsl"))
    with pytest.raises(ShaderError, match="8 MiB"):
        fullscreen(hlsl(" " * (sources.MAX_BYTES + 1)))


DOUBLING = "#define M0 1+\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "static int x = M40 1;"


def test_an_endless_compilation_is_stopped(monkeypatch):
    monkeypatch.setattr(process, "TIME_LIMIT", 0.3)
    with pytest.raises(ShaderError, match=r"limit of 0\.3 s"):
        fullscreen(hlsl(DOUBLING + RED))


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped on Linux")
def test_a_compiler_cannot_take_all_memory(monkeypatch):
    monkeypatch.setattr(process, "MEMORY_LIMIT", 200 << 20)
    with pytest.raises(ShaderError, match="ran out of memory"):
        fullscreen(hlsl(DOUBLING.replace("1+", "long" * 250) + RED))


def test_what_cannot_be_a_shader_is_named(tmp_path):
    with pytest.raises(ShaderError, match=re.escape(f"{tmp_path / 'absent.hlsl'}: No such file")):
        fullscreen(file(tmp_path / "absent.hlsl"))
    (tmp_path / "folder.hlsl").mkdir()
    with pytest.raises(ShaderError, match="not a file"):
        fullscreen(file(tmp_path / "folder.hlsl"))
    with pytest.raises(ShaderError, match="language="):
        language_of(tmp_path / "blur.txt")
    with pytest.raises(ShaderError, match="one-line value"):
        fullscreen(hlsl(RED, A="1\n#error"))


@needs_slang
def test_slang_imports_modules(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/tone-map.slang").write_text(
        "module tone_map;\npublic Texture2D curve : register(t4);\npublic Texture2D spare;\n"
        "public T twice<T : IArithmetic>(T x) { return x + x; }"
    )
    (tmp_path / "main.slang").write_text(
        "import lib.tone_map;\nstruct Look { float gain; Texture2D grain; };\nParameterBlock<Look> look;\n"
        '[shader("fragment")] float4 ps_main() : SV_Target {\n'
        "return twice(curve[int2(0)]) * look.gain * look.grain[int2(0)]; }"
    )
    built = fullscreen(file(tmp_path / "main.slang"))
    assert by_name(built).keys() == {"curve", "look", "look.grain"}
    assert "t4" in by_name(built)["curve"].keys and "spare" in built.declared
    assert {path.name for path in built.files} == {"main.slang", "tone-map.slang"}
    (tmp_path / "lib/tone-map.slang").write_text("\nfloat f() { return nowhere; }")
    with pytest.raises(ShaderError, match=r"tone-map\.slang:2: .*nowhere"):
        fullscreen(file(tmp_path / "main.slang"))


@pytest.mark.parametrize(("text", "language"), [(RED, None), (RED, "hlsl"), (RED + " // red", None)])
def test_text_in_place_of_a_path_is_pointed_to_source(text, language):
    with pytest.raises(ShaderError, match=r"Shader\(source=\.\.\."):
        rg.Shader(text, language=language)


@pytest.mark.parametrize(
    ("names", "ending"),
    [
        (["domain", "plasma", "remap_sin"], "entry=)."),
        (["domain", "VSMain", "PSMain"], 'Did you mean "VSMain", "PSMain"?'),
        (["domain", "PS"], 'Did you mean "PS"?'),
        (["domain", "main"], 'Did you mean "main"?'),
    ],
)
def test_a_helper_is_not_offered_as_an_entry_point(names, ending):
    with pytest.raises(ShaderError, match="has no entry point") as error:
        fullscreen(hlsl("".join(f"float {name}() {{ return 0; }}\n" for name in names)))
    assert str(error.value).endswith(ending)
