"""How the cost of a build grows when one dimension of a project grows tenfold.

The cost is the CPU time of a build into a new output folder, with every shader in the cache. The
sizes take turns, and the least time of each counts. Exits 1 if a ratio is over 12.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

MOST = 12
KERNEL = """#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
void main() { y[0] = x[0]; }
"""
OP = "{inputs: {x: 'float[N]'}, outputs: {y: 'float[N]'}, global_size: N, local_size: 64}"
PROFILE = '[profiles.any]\nlimits = {apiVersion = "1.1"}\n'


def registered(pairs):
    """Params that register one variant of the kernel for each op and key."""
    variants = (
        f"  - {{NAME: k{n}, REGISTER_FOR: [{op}, [{key}]]}}\n" for n, (op, key) in enumerate(pairs)
    )
    return "k:\n  shader_variants:\n" + "".join(variants)


def covered_ops(size):
    """Ops with a definition and a coverage line each. Every other line is a glob."""
    ops = [f"op{n}_x" for n in range(size)]
    patterns = [op.replace("x", "*") if n % 2 else op for n, op in enumerate(ops)]
    coverage = "".join(f'"{pattern}" = ["float"]\n' for pattern in patterns)
    return {
        "templates/k.glsl": KERNEL,
        "templates/k.yaml": registered((op, "float") for op in ops),
        "templates/k.ops.yaml": "".join(f"{op}: {OP}\n" for op in ops),
        "shadergen.toml": f"{PROFILE}[coverage]\n{coverage}",
    }


def covered_keys(size):
    """One op, with a coverage line that asks for each of its keys."""
    keys = [f"float+tile{n}" for n in range(size)]
    return {
        "templates/k.glsl": KERNEL,
        "templates/k.yaml": registered(("op", key) for key in keys),
        "templates/k.ops.yaml": f"op: {OP}\n",
        "shadergen.toml": f"{PROFILE}[coverage]\nop = {keys}\n",
    }


def unreached_includes(size):
    """Includes of a missing file that the preprocessor skips, in a tree with as many headers."""
    includes = "".join(f'#include "missing_{n}.h"\n' for n in range(size))
    return {
        "templates/k.glsl": f"#version 450\n#if 0\n{includes}#endif\nvoid main() {{}}\n",
        **{f"templates/header_{n}.h": f"#define H{n}\n" for n in range(size)},
    }


CASES = {case.__name__: case for case in (covered_ops, covered_keys, unreached_includes)}


def cpu_seconds(folder, output):
    import resource  # the tests import this file on Windows too

    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    command = [sys.executable, "-m", "shadergen", "build", "--cache-dir", "cache", "-o", output]
    before = spent()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return spent() - before


def measure(case, sizes, rounds):
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(size)) for size in sizes]
        for folder, size in zip(folders, sizes, strict=True):
            (folder / "templates").mkdir(parents=True)
            for name, text in case(size).items():
                (folder / name).write_text(text)
            cpu_seconds(folder, "cold")
        times = [[cpu_seconds(folder, f"warm{n}") for folder in folders] for n in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="default: all")
    parser.add_argument("--size", type=int, default=1000, help="the smaller of the two sizes")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sizes, ratios = (options.size, options.size * 10), []
    for name in options.case or CASES:
        small, large = measure(CASES[name], sizes, options.rounds)
        ratios.append(large / small)
        figures = f"{small:.2f} s at {sizes[0]}, {large:.2f} s at {sizes[1]}"
        print(f"{name}: {figures}: {ratios[-1]:.1f} times", flush=True)
    return int(max(ratios) > MOST)


if __name__ == "__main__":
    sys.exit(main())
