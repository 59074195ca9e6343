"""Every operator and intrinsic gives what Microsoft's reference says, with either compiler."""

import numpy as np
import pytest
from spirv import hlsl_table
from spirv.hlsl_batch import needs_slang, source_of, wrong_results
from spirv.support import hlsl, program

import rendergraph as rg

BATCH = 250


def takes_nan_from_a_variable(case):
    """Slang's optimiser folds min or max of a variable that it knows to be NaN to NaN. The reference allows that."""
    has_nan = any(np.isnan(operand).any() for operand in case.operands)
    return case.constant and not case.qualifier and has_nan and case.code.startswith(("min", "max"))


@pytest.mark.parametrize("constant", [False, True], ids=["at run time", "folded"])
def test_the_table(device, hlsl_compiler, constant):
    cases = hlsl_table.cases(constant)
    cases = [case for case in cases if hlsl_compiler == "slang" or not needs_slang(case)]
    if hlsl_compiler == "slang":
        cases = [case for case in cases if not takes_nan_from_a_variable(case)]
    wrong = []
    for start in range(0, len(cases), BATCH):
        program(compute=hlsl(source_of(cases[start : start + BATCH])))
        wrong += wrong_results(cases[start : start + BATCH], device)
    assert wrong == []


def test_what_glslc_cannot_do_is_refused_at_its_line_in_favour_of_slang():
    cases = [case for case in hlsl_table.ROWS if needs_slang(case)]
    for case in [*cases[::9], *(case for case in cases if "double" in case.code)]:
        with pytest.raises(rg.ShaderError, match=r"source>:[13]: glslc cannot .* Slang can"):
            program(compute=hlsl(source_of([case])))
