"""`shadergen test` on a copy of the kernel library in which some variants have a mistake."""

import json
import math
import shlex
import shutil

from support import REPOSITORY

FLOAT, HALF = "DTYPE == 'float'", "DTYPE == 'half'"


def product(op, dtype, tile=None):
    return f"OP == '{op}' and {dtype}" + (f" and TILE == {tile}" if tile else "")


# The shader, its template, the variants that get the mistake, and the right and the wrong text.
# fmt: off
MISTAKES = [
    # A missing bound.
    ("reshape_float", "reshape", FLOAT, "FOR_EACH(i, count)", "FOR_EACH(i, count + 1)"),
    ("matmul_tiled_16_float", "matmul_tiled", product("matmul", FLOAT, 16),
     "if (row < M && column < N)", "if (column < N)"),
    ("matmul_tiled_32_half", "matmul_tiled", product("matmul", HALF, 32),
     "k < K && column < N ?", "column < N ?"),
    ("winograd_output_half", "winograd_output", HALF, "top + r < out_height && ", ""),
    # A tail left out.
    ("add_half", "binary", f"OPERATOR == 'A + B' and {HALF}",
     "FOR_EACH(i, count)", "FOR_EACH(i, count / 4 * 4)"),
    ("matmul_tiled_32_float", "matmul_tiled", product("matmul", FLOAT, 32),
     "first_k < K;", "first_k == 0 || first_k + DEPTH <= K;"),
    ("softmax_half", "softmax", HALF, "(i, columns) total", "(i, min(columns, 64)) total"),
    ("conv2d_pw_2x2", "conv2d_pw", f"TILE_SIZE_X == 2 and {FLOAT}",
     "(size + TILE - 1) / TILE", "size / TILE"),
    # Swapped indices.
    ("matmul_float", "matmul", product("matmul", FLOAT), "right(k, column)", "right(column, k)"),
    ("linear_tiled_16_half", "matmul_tiled", product("linear", HALF, 16),
     "+ sums[r][c])", "+ sums[c][r])"),
    ("conv2d_pw_half_1x1", "conv2d_pw", f"TILE_SIZE_X == 1 and {HALF}",
     "o * in_channels + c", "c * out_channels + o"),
    # A wrong stride.
    ("concat_float", "concat", FLOAT, "b[row * run_b", "b[row * run_a"),
    ("linear_tiled_32_float", "matmul_tiled", product("linear", FLOAT, 32),
     "tile / tile_columns * TILE", "tile / tile_rows * TILE"),
    # A sum that starts unset, or from what the output held.
    ("matmul_row_float", "matmul_row", product("matmul", FLOAT), "float sum = 0.0;",
     "float sum = left(0, 0);"),
    ("linear_tiled_16_float", "matmul_tiled", product("linear", FLOAT, 16),
     "FOR_BLOCK(r) FOR_BLOCK(c) sums[r][c] = 0.0;",
     "FOR_BLOCK(r) FOR_BLOCK(c) sums[r][c] = left_slice[r][c];"),
    # A wrong value, only far from zero.
    ("relu_float", "unary", f"'?' in OPERATOR and {FLOAT}", "float(x[i])", "min(float(x[i]), 6.0)"),
    # A crash.
    ("matmul_tiled_16_half", "matmul_tiled", product("matmul", HALF, 16),
     "left_slice[d][r] =", "left_slice[d][(r + d + K) * 20000003] ="),
    # A loop that never ends.
    ("linear_half", "matmul", product("linear", HALF), "k < K; ++k", "k < K; k += K / 100000"),
]
# fmt: on


def test_each_mistake_is_laid_to_its_shader_and_to_no_other(project, toolchain):
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    for _, template, variants, right, wrong in MISTAKES:
        path = project.root / "templates" / f"{template}.glslt"
        assert path.read_text().count(right) == 1, right
        choice = f"${{{wrong!r} if {variants} else {right!r}}}"
        path.write_text(path.read_text().replace(right, choice))

    run = project.run("test", "--json", "--cases", "16", status=1)
    results = json.loads(run.stdout)["results"]
    failures = {" ".join(each["shaders"]): each["failure"] for each in results if each["failure"]}
    assert sorted(failures) == sorted(mistake[0] for mistake in MISTAKES)
    assert "out of bounds with left_slice" in failures["matmul_tiled_16_half"]["message"]
    assert "65,535" in failures["linear_half"]["message"]
    assert "hung" in failures["linear_half"]["notes"][0]
    # One missing term of 65 is within half's tolerance for some inputs.
    assert 65 <= math.prod(failures["softmax_half"]["shapes"]["x"]) < 80

    failure = failures["concat_float"]
    again = project.run(*shlex.split(failure["repeat"])[1:], "--json", status=1)
    assert [each["failure"] for each in json.loads(again.stdout)["results"]] == [failure]
