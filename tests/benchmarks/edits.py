"""What builds and small edits cost, beside another version of shadergen. It needs Linux.

    edits.py FOLDER --against OTHER/codegen [--header NAME] [--replace FILE OLD NEW] [flags of build]

FOLDER holds shaders, or a project with shadergen.toml; it is copied. The two versions take turns,
each figure is a median, and both must give the same SPIR-V after every step.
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
        is_project = Path(sources, "shadergen.toml").exists()
        self.folder = folder
        shutil.copytree(sources, folder if is_project else folder / "templates")
        self.templates = sorted((*folder.rglob("*.glsl"), *folder.rglob("*.glslt")))
        self.command = [sys.executable, "-m", "shadergen", "build", *flags]
        self.env = {**os.environ, "SHADERGEN_CACHE_DIR": str(folder / "cache")}
        self.env.update({"PYTHONPATH": code} if code else {})
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.about = ""  # the last build

    def build(self):
        with tempfile.TemporaryFile("w+") as log:
            started = time.perf_counter()
            build = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log
            )
            os.waitid(os.P_PID, build.pid, os.WEXITED | os.WNOWAIT)
            seconds = time.perf_counter() - started
            ticks = Path(f"/proc/{build.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
            _, status, usage = os.wait4(build.pid, 0)
            build.returncode = status
            log.seek(0)
            printed = log.read()
        if status:
            sys.exit(printed)
        own, total = sum(map(int, ticks[:2])), sum(map(int, ticks)) or 1
        compiled = printed.rpartition("(")[2].partition(", ")[0]
        self.about = f"{compiled}, {usage.ru_maxrss // 1000} MB, {own / total:.0%} in the parent"
        return seconds

    def cold(self):
        for name in ("cache", "generated"):
            # Moved away, since ext4 is slow to make files where thousands were just deleted.
            if (self.folder / name).exists():
                (self.folder / name).rename(f"{self.folder}.{name}.{time.time_ns()}")
        return self.build()

    def after_adding(self, path, line):
        append(path, line)
        return self.build()

    def after_replacing(self, name, old, new):
        text = self.find(name).read_text()
        if old not in text:
            sys.exit(f"{name} does not hold {old!r}")
        self.find(name).write_text(text.replace(old, new, 1))
        return self.build()

    def find(self, name):
        return next(self.folder.rglob(name))

    def code(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("generated/spv/*")}

    def watch(self, cleanup):
        command = [*self.command, "--json", "--watch"]
        self.watcher = cleanup.enter_context(
            subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE)
        )
        cleanup.callback(self.watcher.terminate)
        self.watcher.stdout.readline()
        self.about = ""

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
    print(f"{what:<28}{ours:7.3f} s against {theirs:7.3f} s {theirs / ours:6.2f}x", flush=True)
    if versions[0].about:
        print(f"    the last: {versions[0].about}; against {versions[1].about}", flush=True)
    if not versions[0].code() or versions[0].code() != versions[1].code():
        sys.exit("the two versions gave different SPIR-V")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("folder")
    parser.add_argument("--against", required=True, help="the folder that holds the other package")
    parser.add_argument("--header", help="the header to add a comment to")
    parser.add_argument("--replace", nargs=3, help="an edit; {n} in NEW is the run's number")
    parser.add_argument("--every", type=int, help="edit each Nth template, also under --watch")
    parser.add_argument("--repeat", type=int, default=3)
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        versions = [
            Version(Path(scratch, name), options.folder, flags, code)
            for name, code in (("ours", None), ("theirs", os.path.abspath(options.against)))
        ]
        compare(versions, options, cleanup)


def compare(versions, options, cleanup):
    runs = range(options.repeat)
    row("cold", versions, lambda each, _: each.cold(), runs)
    row("nothing changed", versions, lambda each, _: each.build(), range(11))
    if options.header:

        def comment(each, run):
            return each.after_adding(each.find(options.header), f"// remark {run}")

        row("a comment in a header", versions, comment, runs)
    if options.replace:
        name, old, new = options.replace
        texts = [old, *(new.replace("{n}", str(run)) for run in runs)]

        def replace(each, run):
            return each.after_replacing(name, texts[run], texts[run + 1])

        row(f"an edit of {name}", versions, replace, runs)
    if options.every:
        indices = range(0, len(versions[0].templates), options.every)

        def edit(each, index):
            return each.after_adding(each.templates[index], "float edited;")

        row("one template edited", versions, edit, indices)
        for version in versions:
            version.watch(cleanup)
        row("--watch, from save to done", versions, Version.from_save_to_done, indices)


if __name__ == "__main__":
    main()
