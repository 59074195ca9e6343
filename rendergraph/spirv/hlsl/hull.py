"""Rewrites of hull shaders, each around a fault of one compiler. Lines keep their numbers."""

import re
from pathlib import Path

from rendergraph.core.stages import Stage
from rendergraph.spirv.hlsl.compiling import Compile
from rendergraph.spirv.units import Job

_ID = re.compile(r"(,?)[\w\s]*?(\w+)\s+(\w+)\s*:\s*SV_PrimitiveID\s*(,?)", re.IGNORECASE)
_INPUT_PATCH = re.compile(r"(?:\bconst\s+)?(InputPatch\s*<\s*(\w+)\s*,([^>]*)>\s*(\w+))")


def around_hull_faults(compile_: Compile, *, slang: bool) -> Compile:
    """`compile_`, which gets a rewritten copy of a hull shader's files."""

    def rewritten(job: Job, folder: Path, stage: Stage, entry: str) -> bytes:
        if stage == "tess_control":
            files = {name: (folder / name).read_text("utf-8") for name in job.bundle.files if (folder / name).exists()}
            (folder := folder / f"for.{entry}").mkdir(exist_ok=True)
            for name, text in (_for_slang(files) if slang else _for_glslc(files, entry)).items():
                (folder / name).write_text(text, "utf-8")
        return compile_(job, folder, stage, entry)

    return rewritten


def _head(names: str) -> re.Pattern[str]:
    """A function from its name to the brace that opens its body."""
    return re.compile(rf"\b(?:{names})\s*\([^(){{]*\)[^;{{}}()]*\{{")


def _constant_functions(files: dict[str, str]) -> re.Pattern[str]:
    return _head("|".join(re.findall(r'patchconstantfunc\s*\(\s*"(\w+)"', "".join(files.values()))) or "(?!)")


def _for_slang(files: dict[str, str]) -> dict[str, str]:
    """It crashes on SV_PrimitiveID as a parameter of a patch constant function, so the body loads it instead."""

    def rewrite(head: re.Match[str]) -> str:
        if not (parameter := _ID.search(head[0])):
            return head[0]
        before, type_, name, after = parameter.groups()
        rest = "," * bool(before and after) + "\n" * parameter[0].count("\n")
        load = "spirv_asm { result:$$uint = OpLoad builtin(PrimitiveId:uint) }"
        return f"{head[0].replace(parameter[0], rest)} {type_} {name} = {load};"

    return {name: _constant_functions(files).sub(rewrite, text) for name, text in files.items()}


def _for_glslc(files: dict[str, str], entry: str) -> dict[str, str]:
    """To give a patch constant function its OutputPatch, it calls the entry again, with undefined arguments.

    So the entry keeps those of its first call.
    """
    if not any("OutputPatch" in head for head in _constant_functions(files).findall("".join(files.values()))):
        return files

    def rewrite(head: re.Match[str]) -> str:
        text, code = head[0], ["static bool rg_again = false;"]
        if patch := _INPUT_PATCH.search(text):
            writable, type_, length, name = patch.groups()
            text, length = text.replace(patch[0], writable), " ".join(length.split())
            code += [
                f"static {type_} rg_patch[{length}]; for (int rg_i = 0; rg_i < {length}; rg_i++)",
                f"{{ if (!rg_again) rg_patch[rg_i] = {name}[rg_i]; {name}[rg_i] = rg_patch[rg_i]; }}",
            ]
        if id_ := _ID.search(text):
            text = text.replace(id_[0], re.sub(r"\bconst\b", "", id_[0]))
            code.append(f"static {id_[2]} rg_id; if (!rg_again) rg_id = {id_[3]}; {id_[3]} = rg_id;")
        return " ".join([text, *code, "rg_again = true;"])

    return {name: _head(re.escape(entry)).sub(rewrite, text) for name, text in files.items()}
