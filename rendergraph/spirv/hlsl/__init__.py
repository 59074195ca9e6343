"""Makes HLSL mean what Microsoft's reference says, where a compiler has it wrong.

Most faults depend on types, and many are folded into constants before there is any SPIR-V to patch. So the preprocessed
text is read with its types (`reader`, `expressions`), and what would go wrong (`operators`, `intrinsics`) is spelled in
a way that both compilers get right (`rewriting`). Text that is not understood is left to the compiler as it is.
What is left to do in the SPIR-V is in `arithmetic` and `stage_io`.
"""
