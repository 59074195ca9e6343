import pytest
from spirv.support import assert_valid, file

from rendergraph.core.bundled import ROOT
from rendergraph.core.stages import stages_drawing
from rendergraph.spirv import Recipe, baked
from rendergraph.spirv.declarations import functions_in
from rendergraph.spirv.link import CompiledStage, link, specialise
from rendergraph.spirv.programs import TRIANGLE, build, jobs_of
from rendergraph.spirv.sources import LANGUAGES, gather, glsl_stage

SHADERS = ROOT / "shaders"


def recipes(path):
    """A file's default stages. A GLSL stage is joined with those of the same name, or with its folder's mesh stages."""
    source = file(path)
    if source.language == "glsl":
        if glsl_stage(path) == "compute":
            return [Recipe(compute=source)]
        others = [path.with_suffix(suffix) for suffix in (".vert", ".geom", ".frag")] if glsl_stage(path) else []
        meshes = [*path.parent.glob("*.task"), *path.parent.glob("*.mesh")] if path.suffix == ".frag" else []
        stages = {glsl_stage(other): file(other) for other in others + meshes if other.exists()}
        return [Recipe(**stages, fullscreen=not meshes)] if stages else []
    functions = functions_in("\n".join(gather(source).files.values()))
    stages = stages_drawing("patches" if "hs_main" in functions else "triangles")
    graphics = [Recipe(shared=source, open_to=stages, fullscreen=True)] if functions & {"vs_main", "ps_main"} else []
    return graphics + ([Recipe(compute=source)] if "cs_main" in functions else [])


FILES = [path for path in sorted(SHADERS.rglob("*")) if path.suffix in LANGUAGES and recipes(path)]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(SHADERS).as_posix())
def test_patched_modules_are_valid(path, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "glslc")  # rather than the baked files
    for built in build(recipes(path)):
        assert_valid(built.stages)
        formats = {
            r.binding: {"float": 2, "int": 24, "uint": 33}[r.scalar] for r in built.resources if r.kind == "image"
        }
        if formats:
            assert_valid(specialise(built, formats, points=False))


def test_the_triangle_needs_no_compiler(no_compiler):
    no_compiler()
    (job,) = jobs_of(Recipe(vertex=TRIANGLE))
    unit = baked.find(job)
    assert link([CompiledStage(unit.codes[0], unit.declarations)], "triangle", frozenset()).stages[0].stage == "vertex"
