"""Ops from C++ against the same ops from Python, under the validation layer and the sanitizers."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import shadergen
from shadergen.runtime.device import Device
from support import CXX, REPOSITORY, Project, doc_files, run

SOURCES = Path(__file__).with_name("cpp_run")
SANITIZERS = ["address,undefined", "thread"]
CHECKS = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "LSAN_OPTIONS": "suppressions=leaks.txt print_suppressions=0",
    "UBSAN_OPTIONS": "halt_on_error=1",
    # Neither the driver nor the layer is built for it, so it cannot see their own locks.
    "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 detect_deadlocks=0",
}
SYNCHRONIZATION = {
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
}
CURRENT_SYNCHRONIZATION = {
    "VK_LAYER_VALIDATE_SYNC": "1",
    "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
}


class Case(NamedTuple):
    op: str
    shapes: list
    attrs: tuple = ()
    shader: str = ""  # without its dtype
    dtype: str = ""


TYPED = [
    *(Case(op, [(3, 7, 5)]) for op in ("exp", "sigmoid", "tanh", "relu", "softmax")),
    *(Case(op, [(67,), (67,)]) for op in ("add", "mul", "relu_backward")),
    Case("relu", [()]),
    Case("relu", [(3, 0)]),
    Case("concat", [(3, 2, 5), (3, 7, 5)], (-2,)),
    Case("concat", [(0, 3), (5, 3)], (0,)),
    Case("reshape", [(3, 7, 5)], ((-1, 3),)),
    *(Case("matmul", [(7, 19), (19, 33)], (), s) for s in ("", "matmul_tiled_16", "matmul_row")),
    Case("matmul", [(3, 0), (0, 5)]),
    Case("linear", [(2, 3, 13), (5, 13), (5,)]),
    Case("conv2d", [(2, 3, 9, 7), (5, 3, 3, 2), (5,)], (2, 1)),
    Case("conv2d_pw", [(1, 3, 5, 7), (5, 3, 1, 1), (5,)]),
    Case("conv2d_winograd", [(2, 3, 7, 9), (5, 3, 3, 3), (5,)], (1,)),
    Case("scale_rows", [(9, 37), (37,)], (0.1,)),
]
CASES = [
    *(case._replace(dtype=dtype) for case in TYPED for dtype in ("float", "half")),
    Case("where", [], (65_535 + 70, 1, 1, 1)),
    Case("tally", [(101,)], dtype="uint"),
    # Rounding to half: a tie, a subnormal, a carry and the largest. No double holds 2^60 + 1.
    *(Case("typed", [], (f, 2**60 + 1, -128)) for f in (2049.0, -1e-7, 1.99999, 65519.0)),
    Case("typed", [], (-0.0, 0, 127)),
]


def literal(value):
    return f"{{{', '.join(map(literal, value))}}}" if isinstance(value, tuple) else repr(value)


def statement(case):
    chosen = f'{{find("{case.shader}_{case.dtype}")}}, device' if case.shader else ""
    looked_up = f'{{}}, {{device, {{"{case.dtype}"}}}}' if case.dtype else "{}, device"
    arguments = [*map(literal, [*case.shapes, *case.attrs]), chosen or looked_up]
    return f"plans.push_back(ops::{case.op}({', '.join(arguments)}));\n"


def python_bytes(lib, case, inputs):
    op = lib[case.op].using(f"{case.shader}_{case.dtype}") if case.shader else lib[case.op]
    results = op(*inputs, *case.attrs)
    parts = [each.tobytes() for each in (results if isinstance(results, tuple) else [results])]
    return b"".join(part + bytes(-len(part) % 16) for part in parts)


@pytest.fixture(scope="module")
def built(library, tmp_path_factory):
    """The library, the manual's shaders and some odd ones, with a program for each sanitizer."""
    project = Project(tmp_path_factory.mktemp("cpp_run"), library.cache)
    shutil.copytree(SOURCES, project.root, dirs_exist_ok=True)
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder, dirs_exist_ok=True)
    project.write({**doc_files("docs/ops.md"), **doc_files("docs/op-reference.md")})
    project.write({"cases.inc": "".join(map(statement, CASES))}).build()

    def compile_with(sanitizer):
        sources = ["-Igenerated", "main.cpp", "generated/shader_registry.cpp", "-lvulkan"]
        run([*CXX, f"-fsanitize={sanitizer}", "-pthread", *sources, "-o", sanitizer], project.root)

    with ThreadPoolExecutor() as pool:
        list(pool.map(compile_with, SANITIZERS))
    return project


@pytest.fixture(scope="module")
def expected(built):
    """What Python gives for each case. It also writes the inputs for C++."""
    rng, found = np.random.default_rng(15), []
    dtypes = {"float": np.float32, "half": np.float16, "uint": np.uint32}
    with Device("llvmpipe") as device:
        lib = shadergen.load(built.module(), device=device)
        assert {case.op for case in CASES} == set(lib.ops)
        for number, case in enumerate(CASES):
            low = 0 if case.dtype == "uint" else -4
            inputs = [
                rng.uniform(low, 4, shape).astype(dtypes[case.dtype]) for shape in case.shapes
            ]
            built.write({f"in/{number}_{at}": each.tobytes() for at, each in enumerate(inputs)})
            found.append(python_bytes(lib, case, inputs))
    return found


def printed(built, task, sanitizer=SANITIZERS[0], env=None):
    shutil.rmtree(built.root / "out", ignore_errors=True)
    (built.root / "out").mkdir()
    env = {**(env or {**os.environ, **SYNCHRONIZATION}), **CHECKS}
    done = run([built.root / sanitizer, task], built.root, env=env)
    return done.stdout + done.stderr


@pytest.mark.parametrize("sanitizer", SANITIZERS)
def test_every_op_gives_the_bytes_that_python_gives(built, expected, sanitizer):
    assert printed(built, "cases", sanitizer) == ""
    found = [(built.root / f"out/{number}").read_bytes() for number in range(len(CASES))]
    assert [case for case, a, b in zip(CASES, found, expected, strict=True) if a != b] == []


def test_grids_failures_caches_plain_shaders_and_allocations(built):
    assert printed(built, "rest") == ""


def test_the_layer_would_notice_a_missing_barrier(built):
    assert "SYNC-HAZARD" in printed(built, "hazard")


def test_a_current_layer_is_silent_too(built, expected, current_vulkan):
    env = {**current_vulkan, **CURRENT_SYNCHRONIZATION}
    assert printed(built, "cases", env=env) == ""
    assert "WRITE_AFTER_WRITE" in printed(built, "hazard", env=env)
