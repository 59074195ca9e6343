"""Slang and HLSL through the compiler library in the slangpy wheel, with output made to mean what glslc's does."""

import importlib.util
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rendergraph.core.errors import ShaderError
from rendergraph.core.records import record
from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv import process
from rendergraph.spirv.module import WHOLE, Instruction, Module, reading, words
from rendergraph.spirv.patches import require_extension
from rendergraph.spirv.resources import bool_note
from rendergraph.spirv.spec import BuiltIn, Capability, Decoration, Op, StorageClass
from rendergraph.spirv.texel_buffers import note_channels
from rendergraph.spirv.units import Job

_FLAGS = (
    *("-target", "spirv", "-whole-program", "-fvk-use-entrypoint-name"),
    *("-fvk-use-dx-layout", "-matrix-layout-row-major"),
)
_PROFILES = {"1.1": "spirv_1_3", "1.2": "spirv_1_5", "1.3": "spirv_1_6"}  # by the version of Vulkan
_ERROR = re.compile(
    r"^E\d+\t(?:\w+ )?error\t([^\t]*)\t(\d+)\t(?:\d+\t){3}(.*)(?:\nE\d+\tspan\t.*\t(.*))?", re.MULTILINE
)
_DIRECTIONS = {"varyingInput": StorageClass.INPUT, "varyingOutput": StorageClass.OUTPUT}
_BASES = {BuiltIn.INSTANCE_INDEX: BuiltIn.BASE_INSTANCE, BuiltIn.VERTEX_INDEX: BuiltIn.BASE_VERTEX}


def find_library() -> Path | None:
    """Found without importing slangpy, which is slow and loads a graphics stack of its own."""
    package = importlib.util.find_spec("slangpy")
    if package is None or package.origin is None:
        return None
    return min(Path(package.origin).parent.glob("*slang-compiler*"), default=None)


@record
class Slang:
    library: Path

    @property
    def identity(self) -> str:
        return process.fingerprint(self.library)

    def preprocess(self, job: Job, folder: Path) -> str:
        modules = [name for name in job.bundle.files if name.endswith(".slang")]
        return self._run(job, folder, "", "-E", *modules)

    def compile(self, job: Job, folder: Path, stage: Stage, entry: str) -> bytes:
        output, info = f"{stage}.{entry}", STAGES[stage]
        self._run(
            job, folder, output, *_FLAGS, "-profile", _PROFILES[info.target], "-entry", entry, "-stage", info.slang
        )
        reflection = json.loads((folder / f"{output}.json").read_bytes(), strict=False)
        with reading(job.bundle.label):
            module = Module((folder / f"{output}.spv").read_bytes(), stage, entry)
            _add_semantics(module, reflection["entryPoints"][0])
            if info.topology == "patches":
                _describe_patches(module, reflection["entryPoints"][0], self.preprocess(job, folder))
            if stage == "mesh":
                _describe_mesh_outputs(module, self.preprocess(job, folder))
            _count_from_first(module)
            _older_layer_capabilities(module)
            _note_bools(module, reflection)
            note_channels(module, job.bundle.files.values())
            for variable in module.variables(StorageClass.UNIFORM):
                if module.name(variable) == "globalParams":
                    module.names[variable, WHOLE] = "$Global"
            return module.to_bytes()

    def _run(self, job: Job, folder: Path, output: str, *flags: str) -> str:
        script = [sys.executable, "-I", "-S", str(Path(__file__).with_name("slangc.py")), str(self.library), output]
        defines = [f"-D{name}={value}" for name, value in job.source.defines]
        source = ["-enable-machine-readable-diagnostics", *defines, "-lang", job.source.language, "0.src"]
        done = process.run([*script, *source, *flags], folder, job.bundle.label)
        if done.returncode or _ERROR.search(done.stderr):
            raise ShaderError(_explain(job, done.stderr))
        return done.stdout


def _explain(job: Job, log: str) -> str:
    errors = []
    for file, line, summary, detail in _ERROR.findall(log)[:5]:
        if number := re.search(r"(\d+)\.(?:src|inc)$", file):
            errors.append(job.bundle.error(int(number[1]), int(line), detail or summary))
    return "\n".join(dict.fromkeys(errors)) or f"{job.bundle.label}: {log.strip()[-2000:]}"


def _add_semantics(module: Module, entry: dict[str, Any]) -> None:
    """Slang leaves them out of the SPIR-V."""
    roots = [*entry.get("parameters", ()), entry.get("result", {})]
    semantics = dict(found for root in roots for found in _semantics(root, {}))
    for storage in _DIRECTIONS.values():
        for variable in module.variables(storage):
            if semantic := semantics.get((storage, module.number(variable, Decoration.LOCATION))):
                _set_semantic(module, variable, semantic)
                if target := re.fullmatch(r"SV_TARGET(\d*)", semantic):  # a lone SV_Target1 is left at location 0
                    module.decorate(variable, Decoration.LOCATION, int(target[1] or 0))


def _set_semantic(module: Module, variable: int, semantic: str) -> None:
    module.undecorate(variable, Decoration.USER_SEMANTIC)
    if semantic:
        operands = [variable, Decoration.USER_SEMANTIC, *words(semantic)]
        module.decorations[variable].append(Instruction(Op.DECORATE_STRING, operands))


def _describe_patches(module: Module, entry: dict[str, Any], source: str) -> None:
    """Slang does not mark patch constants as such, and reflects neither a hull shader's nor any control points read."""
    kinds = {each["name"]: each["type"]["kind"] for each in entry.get("parameters", ())}
    is_hull, signature = module.stage == "tess_control", source[source.rfind(module.entry) :]
    for storage in _DIRECTIONS.values():
        for variable in module.variables(storage):
            root, *fields = module.name(variable).split(".")
            if module.number(variable, Decoration.BUILT_IN) is not None:
                continue
            if storage == StorageClass.INPUT and kinds.get(root, "None") == "None":
                patch = re.compile(rf"\b{'Input' if is_hull else 'Output'}Patch\s*<\s*(\w+)")
                found = patch.search(signature) or patch.search(source)
                _set_semantic(module, variable, _field_semantic(source, found[1] if found else "", fields))
            elif storage == StorageClass.INPUT:
                module.decorate(variable, Decoration.PATCH)
            elif is_hull and root != f"entryPointParam_{module.entry}" and root not in kinds:
                module.decorate(variable, Decoration.PATCH)
                found = re.search(rf"(\w+)\s+{re.escape(root.removeprefix('entryPointParam_'))}\s*\(", source)
                struct = found[1] if found else ""
                _set_semantic(module, variable, _field_semantic(source, struct, fields))


def _describe_mesh_outputs(module: Module, source: str) -> None:
    """Slang does not reflect the structs of a mesh stage's vertices and primitives."""
    head = re.search(rf"\b{re.escape(module.entry)}\s*\(([^{{;]*)\{{", source)
    for variable in module.variables(StorageClass.OUTPUT):
        root, *fields = module.name(variable).split(".")
        if head and module.number(variable, Decoration.BUILT_IN) is None:
            found = re.search(rf"(?:<\s*(\w+)\s*,[^<>]*>|(\w+))\s*\b{re.escape(root)}\s*[\[,)]", head[1])
            _set_semantic(module, variable, _field_semantic(source, (found[1] or found[2]) if found else "", fields))


def _field_semantic(source: str, struct: str, fields: list[str]) -> str:
    """The semantic of a member of a struct, or of structs within it. Without one, it is matched by its name."""
    body = re.search(rf"\bstruct\s+{struct}\s*\{{([^}}]*)", source)
    member = body and fields and re.search(rf"(\w*)\s*\b{fields[0]}\b[^:;,]*(?::\s*(\w+))?\s*[;,]", body[1])
    if not member:
        return ""
    return _field_semantic(source, member[1], fields[1:]) if fields[1:] else (member[2] or "").upper()


def _semantics(variable: dict[str, Any], outer: dict[int, int]) -> Iterator[tuple[tuple[int, int | None], str]]:
    """Each semantic by direction and location. A field's location counts from its struct's."""
    locations = {}
    for binding in variable.get("bindings", [variable.get("binding", {})]):
        if storage := _DIRECTIONS.get(binding.get("kind")):
            locations[storage] = outer.get(storage, 0) + binding["index"]
    type_ = variable.get("type", {})
    while "elementType" in type_:
        type_ = type_["elementType"]
    for field in type_.get("fields", ()):
        yield from _semantics(field, locations)
    if "fields" not in type_ and "semanticName" in variable:
        for place in locations.items():
            yield place, f"{variable['semanticName']}{variable.get('semanticIndex', '')}"


def _note_bools(module: Module, reflection: dict[str, Any]) -> None:
    """Slang stores a bool as a signed integer, so the SPIR-V alone cannot tell the two apart."""

    def visit(described: dict[str, Any], path: tuple[str, ...]) -> None:
        while inner := described.get("elementType") or described.get("resultType"):
            described = inner
        for field in described.get("fields", ()):
            visit(field.get("type", {}), (*path, field.get("name", "")))
        if described.get("scalarType") == "bool":
            module.note(bool_note(path))

    visit({"fields": reflection.get("parameters", ())}, ())
    visit({"fields": reflection["entryPoints"][0].get("parameters", ())}, ("entryPointParams",))


def _older_layer_capabilities(module: Module) -> None:
    """Whatever the profile, Slang asks for SPIR-V 1.5's capabilities to choose a layer or a viewport."""
    older = {69: 2, 70: 57}  # ShaderLayer to Geometry, and ShaderViewportIndex to MultiViewport
    for capability in older.keys() & module.capabilities if module.version < 0x10500 else ():
        module.release(capability)
        if module.stage in ("geometry", "fragment"):
            module.require(older[capability])
        else:
            module.require(5254)  # ShaderViewportIndexLayerEXT
            require_extension(module, "SPV_EXT_shader_viewport_index_layer")


def _count_from_first(module: Module) -> None:
    """Slang takes the draw's first instance and vertex off SV_InstanceID and SV_VertexID. `draw_many` needs them."""
    builtins = {v: module.number(v, Decoration.BUILT_IN) for v in module.variables(StorageClass.INPUT)}
    loads = {i.args[1]: builtins.get(i.args[2]) for i in module.code() if i.op == Op.LOAD}
    for i in module.code():
        if i.op == Op.I_SUB and (loads.get(i.args[2]), loads.get(i.args[3])) in _BASES.items():
            i.op, i.args = Op.COPY_OBJECT, i.args[:3]
    needed = {id_ for i in module.code() if i.op != Op.LOAD for id_ in i.ids()}
    idle = {id_ for id_, builtin in loads.items() if builtin in _BASES.values() and id_ not in needed}
    for body in module.functions.values():
        body[:] = [i for i in body if i.op != Op.LOAD or i.args[1] not in idle]
    if all(id_ in idle for id_, builtin in loads.items() if builtin in (*_BASES.values(), BuiltIn.DRAW_INDEX)):
        module.release(Capability.DRAW_PARAMETERS)
