"""Ops: what a `*.ops.yaml` file says about how to call a shader.

`reading` turns the file into a `definition`, whose sizes are `formulas`; `shapes` says which input
gives each size its value. A build checks the definition by itself (`checks`) and against its
shaders (`shader_checks`, by the rules of `fit`). For a call, `plan` computes the output shapes and
the work sizes.
"""
