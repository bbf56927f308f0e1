"""Times builds against a peer and against the floor, side by side in one run.

The default tree is generated, and the default peer is one glslc process for each variant on all
cores. A command may use {tree}, {out}, {cache} and {glslc}. For another generator:

    build.py --tree DIR --preset executorch \\
        --ours "shadergen gen-vulkan-spv -i {tree} -o {out} -t {cache} -c {glslc}" \\
        --peer "python other_generator.py -i {tree} -o {out} -t {cache} -c {glslc}"
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tree import generate

from shadergen.inputs.files import Files
from shadergen.inputs.project import open_project
from shadergen.inputs.settings import load_settings
from shadergen.inspect.built import read_manifest
from shadergen.render.glsl import GlslRenderer
from shadergen.toolchain.find import find_compiler

OURS = "shadergen build {tree} -o {out} --cache-dir {cache} --compiler {glslc} --preset {preset}"
CORES = load_settings({"config": False}).jobs


def measure(command, **options):
    """Wall seconds, and the peak memory of the largest process in MB."""
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read().decode(errors='replace')[-2000:]}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


class Contender:
    def __init__(self, template, folder, **places):
        self.folder = folder
        places.update(out=folder / "out", cache=folder / "cache")
        self.command = [word.format(**places) for word in shlex.split(template)]

    def cold(self):
        # Moved away, since ext4 is slow to make files where thousands were just deleted.
        if self.folder.exists():
            self.folder.rename(f"{self.folder}.{time.time_ns()}")
        return measure(self.command)


def bare_glslc(glslc, rendered, tree, flags, batched):
    """Compiles what a build rendered, and does nothing else."""
    groups = defaultdict(list)
    for name, shader in read_manifest(rendered)["shaders"].items():
        groups[shader["params"].get("VK_VERSION", "1.1")].append(rendered / "glsl" / f"{name}.glsl")
    commands = []
    for version, sources in groups.items():
        base = [glslc, "-fshader-stage=comp", f"--target-env=vulkan{version}", "-I", tree, *flags]
        count = min(CORES, len(sources)) if batched else len(sources)
        commands += [[*base, "-c", *sources[index::count]] for index in range(count)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CORES) as pool:
        started = time.perf_counter()
        results = list(pool.map(lambda command: measure(command, cwd=scratch), commands))
        return time.perf_counter() - started, max(memory for _, memory in results)


def plain_headers(tree, folder, preset):
    """Headers as the compiler must see them, for the bare runs."""
    settings = load_settings({"config": False, "preset": preset, "sources": [tree]})
    project = open_project(settings, Files(settings.limits.file_size))
    renderer = GlslRenderer(project, bool)
    folder.mkdir()
    for path in project.listing.headers:
        (folder / Path(path).name).write_text(renderer._header(path, plain=False).text)
    return folder


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tree", type=Path, help="a folder of shaders; it is copied, not changed")
    parser.add_argument("--variants", type=int, default=1000, help="of the generated tree")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--ours", action="append", help="may be given more than once")
    parser.add_argument("--jinja", action="store_true", help="generate Jinja templates with macros")
    parser.add_argument("--peer")
    parser.add_argument("--optimized", action="store_true", help="the floor runs with -O")
    parser.add_argument("--edit", help="the template to edit (default: the one of median size)")
    parser.add_argument(
        "--repeat", type=int, default=3, help="runs of all but the peer's cold build"
    )
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # An installed package has its bytecode, and an editable one would not under this setting.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compiler = find_compiler(load_settings({"config": False}), print)
    if not compiler.driver.batches:
        sys.exit("the benchmark needs glslc: set SHADERGEN_COMPILER=pinned")
    with tempfile.TemporaryDirectory() as scratch:
        compare(options, Path(scratch), compiler)


def compare(options, scratch, compiler):
    tree, glslc = scratch / "tree", compiler.path
    shutil.copytree(options.tree, tree) if options.tree else generate(
        tree, options.variants, options.jinja
    )
    places = {"tree": tree, "glslc": glslc, "preset": options.preset}
    # In a process of its own, since a child's peak memory starts at its parent's.
    Contender(OURS, scratch / "rendered", **places).cold()
    rendered = scratch / "rendered/out"
    headers = plain_headers(tree, scratch / "headers", options.preset)
    bare = (glslc, rendered, headers, ["-O"] * options.optimized)
    commands = options.ours or [OURS]
    ours = [Contender(each, scratch / f"ours{n}", **places) for n, each in enumerate(commands)]
    peer = options.peer and Contender(options.peer, scratch / "peer", **places)
    templates = sorted((*tree.rglob("*.glsl"), *tree.rglob("*.glslt")), key=os.path.getsize)
    edited = tree / options.edit if options.edit else templates[len(templates) // 2]

    def in_turns(*runs):
        """The results of each. A shared machine's speed drifts, which must hit all alike."""
        return list(zip(*([run() for run in runs] for _ in range(options.repeat)), strict=True))

    def after_edit(contender):
        text = edited.read_text()
        edited.write_text(f"{text}\nfloat edited_{len(text)};\n")  # so that the SPIR-V changes
        return measure(contender.command)

    def idle(contender):
        return measure(contender.command)

    def row(what, mine, theirs=()):
        mine, theirs = (
            [*map(statistics.median, zip(*each, strict=True))] for each in (mine, theirs)
        )
        line = f"{what:<26}{mine[0]:8.2f} s {mine[1]:5.0f} MB"
        if theirs:
            line += f"{theirs[0]:10.2f} s {theirs[1]:5.0f} MB{theirs[0] / mine[0]:8.1f}x"
        print(line, flush=True)

    print(
        f"{len(os.listdir(rendered / 'spv'))} variants, {CORES} cores, {compiler.version}; editing {edited.name}"
    )
    print(f"{'':<26}{'shadergen':>19}{'peer':>21}{'ratio':>9}")
    floor = partial(bare_glslc, *bare, batched=True)
    before = in_turns(floor, *(each.cold for each in ours))
    cold = [peer.cold() if peer else bare_glslc(*bare, batched=False)]
    after = in_turns(floor, *(each.cold for each in ours))
    row("floor: bare batches", before[0] + after[0], cold)
    labels = [f" ({number})" * (len(ours) > 1) for number in range(1, len(ours) + 1)]
    for label, first, second in zip(labels, before[1:], after[1:], strict=True):
        row(f"cold build{label}", first + second, cold)
    # Without a peer, these two are held against one glslc for each variant.
    for what, run in (("nothing changed", idle), ("one template edited", after_edit)):
        results = in_turns(*(partial(run, each) for each in (*ours, peer) if each))
        for label, mine in zip(labels, results, strict=False):
            row(what + label, mine, results[-1] if peer else cold)


if __name__ == "__main__":
    main()
