"""What small edits cost, beside another version of shadergen:

    edits.py SOURCE_DIR --against OTHER/codegen --header indexing.glslh [flags of build]

It times a comment in a header under -O, g++ after the edit of a body, and `--watch` from each save
to the end of its build. The two versions take turns.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path


class Version:
    def __init__(self, folder, sources, flags, code=None):
        self.folder, self.tree = folder, shutil.copytree(sources, folder / "templates")
        self.command = [
            sys.executable,
            "-m",
            "shadergen",
            "build",
            "--json",
            "--cache-dir",
            "cache",
            *flags,
        ]
        self.env = {**os.environ, **({"PYTHONPATH": code} if code else {})}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.templates = sorted((*self.tree.rglob("*.glsl"), *self.tree.rglob("*.glslt")))

    def timed(self, *command):
        started = time.perf_counter()
        subprocess.run(command, cwd=self.folder, env=self.env, check=True, capture_output=True)
        return time.perf_counter() - started

    def build(self, *flags):
        return self.timed(*self.command, *flags)

    def after_a_comment(self, header):
        append(self.tree / header, f"// {time.time_ns()}")
        return self.build("-O", "performance")

    def compiling_after_an_edit(self, index):
        def times():
            return {path: path.stat().st_mtime_ns for path in self.folder.glob("generated/*.cpp")}

        before = times()
        append(self.templates[index], "float compiled;")
        self.build("--cpp-shards", "8")
        changed = [path for path, written in times().items() if written != before[path]]
        return sum(self.timed("g++", "-std=c++17", "-O2", "-c", path) for path in changed)

    def watch(self, cleanup):
        command = [*self.command, "--watch"]
        self.watcher = cleanup.enter_context(
            subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE)
        )
        cleanup.callback(self.watcher.terminate)
        self.watcher.stdout.readline()

    def from_save_to_done(self, index):
        time.sleep(0.5)  # both watchers come to rest, as they do while an author types
        started = time.perf_counter()
        append(self.templates[index], "float watched;")
        if not json.loads(self.watcher.stdout.readline())["compiled"]:
            sys.exit(f"the edit of {self.templates[index].name} compiled nothing")
        return time.perf_counter() - started


def append(path, line):
    with path.open("a") as file:
        file.write(f"\n{line}\n")


def row(what, versions, measure, cases):
    results = [[measure(version, case) for version in versions] for case in cases]
    ours, theirs = map(statistics.median, zip(*results, strict=True))
    print(f"{what:<34}{ours:7.3f} s against {theirs:7.3f} s {theirs / ours:6.1f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sources")
    parser.add_argument("--against", required=True, help="the folder that holds the other package")
    parser.add_argument("--header", help="the header to add a comment to")
    parser.add_argument("--every", type=int, default=1, help="watch each Nth template only")
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        versions = [
            Version(Path(scratch, name), options.sources, flags, code)
            for name, code in (("ours", None), ("theirs", os.path.abspath(options.against)))
        ]
        count = len(versions[0].templates)
        if options.header:
            for version in versions:
                version.build("-O", "performance")
            row(
                "a comment in a header, optimized",
                versions,
                Version.after_a_comment,
                [options.header] * 3,
            )
        for version in versions:
            version.build("--cpp-shards", "8")
        row(
            "g++ after a body edit, 8 shards",
            versions,
            Version.compiling_after_an_edit,
            range(0, count, count // 7 or 1),
        )
        for version in versions:
            version.watch(cleanup)
        row(
            "--watch, from save to done",
            versions,
            Version.from_save_to_done,
            range(0, count, options.every),
        )


if __name__ == "__main__":
    main()
