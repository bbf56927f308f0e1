"""Builds that are killed, crowded or out of room. KILLS=200 gives the long run."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

import shadergen
from support import FILL, TWO, run, tree

MANY = "k: {generate_variant_forall: {V: [RANGE: [%d, %d]]}, shader_variants: [NAME: k]}"
# Dies, as by kill -9, in place of the Nth change in the output that is of one of the given kinds.
# A kill after a time would nearly always miss the few milliseconds of writing.
DIES_AT = """
import atexit, os, sys
from shadergen.cli import main
last, kinds, count = int(sys.argv.pop(1)), sys.argv.pop(1).split(), 0
def watch(event, arguments):
    global count
    if event in kinds and "generated" in str(arguments[:2]):
        if event != "open" or arguments[2] & os.O_WRONLY:
            count += 1
            if count == last:
                os.kill(os.getpid(), 9)
sys.addaudithook(watch)
atexit.register(lambda: print(count))
main()
"""
ANY_CHANGE = "open os.mkdir os.link os.rename os.remove"


def visible(folder):
    return {name: data for name, data in tree(folder).items() if not name.startswith(".")}


def versions(project, count):
    """Two states of the sources, each with its clean output."""
    states = []
    for offset in (0, 1):
        files = {"templates/k.glslt": FILL.replace("$V", f"$V + {offset}")}
        files["params/k.yaml"] = MANY % (1 + offset, count + offset)
        project.write(files).build("--cpp-shards", "1")
        states.append((files, visible(project.output)))
    return states


def assert_whole_or_visibly_not(project, states):
    found = visible(project.output)
    data = "shader_registry/registry.bin"
    assert found[data] in [output[data] for _, output in states]
    if "manifest.json" in found:
        assert found in [output for _, output in states]
    if "shader_registry.cpp" in found:
        cpp = lambda files: {n: d for n, d in files.items() if n.endswith((".h", ".cpp"))}  # noqa: E731
        assert cpp(found) in [cpp(output) for _, output in states]
    return "manifest.json" in found


def start(project, *flags):
    command = [sys.executable, "-m", "shadergen", "build", "--cpp-shards", "1", *flags]
    return subprocess.Popen(command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL)


def build_until(project, count, kinds):
    command = [sys.executable, "-c", DIES_AT, count, kinds, "build", "--cpp-shards", "1"]
    return run(command, project.root, status=None, env=project.env)


def assert_mended(project, files, expected):
    """Without taking the killed build's files for a user's."""
    assert project.write(files).build("--cpp-shards", "1")["diagnostics"] == []
    assert visible(project.output) == expected


@pytest.mark.posix
def test_kills_at_random_moments_of_writing(project):
    states, rng, whole = versions(project, 10), random.Random(3), []
    project.write(states[0][0])
    changes = int(build_until(project, 0, ANY_CHANGE).stdout.split()[-1])
    kills, now = int(os.environ.get("KILLS", "6")), 0
    for number in range(kills):
        project.write(states[1 - now][0])
        moment = 3 + int((number + rng.random()) / kills * (changes - 2))  # two make folders
        assert build_until(project, moment, ANY_CHANGE).returncode == -signal.SIGKILL
        assert (project.output / ".shadergen-staging").is_dir()  # it was writing
        whole.append(assert_whole_or_visibly_not(project, states))
        if rng.random() < 0.5:
            shutil.rmtree(project.cache)
        now = rng.randrange(2)
        assert_mended(project, *states[now])
    assert True in whole and False in whole


@pytest.mark.posix
def test_a_kill_between_any_two_renames(project):
    states, incomplete = versions(project, 1), 0
    for count in range(1, 99):
        project.write(states[0][0])
        if build_until(project, count, "os.rename").returncode == 0:
            break
        incomplete += not assert_whole_or_visibly_not(project, states)
        assert_mended(project, *states[1])
    assert incomplete >= 5 and visible(project.output) == states[0][1]


def test_builds_at_once_on_one_output_and_one_cache(project):
    project.write(
        {"templates/k.glslt": FILL.replace("$V", "$V + $G"), "params/k.yaml": MANY % (1, 40)}
    )
    builds = [start(project, "-D", f"G={number % 2}") for number in range(4)]
    assert [build.wait() for build in builds] == [0] * 4
    checks = [
        project.run("build", "--check", "--cpp-shards", "1", "-D", f"G={g}", status=None)
        for g in (0, 1)
    ]
    assert sorted(check.returncode for check in checks) == [0, 1]


@pytest.mark.posix
def test_no_room_leaves_the_previous_output_whole(project):
    import resource

    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build()
    before = tree(project.output)
    project.write({"params/k.yaml": TWO.replace("2", "3")})
    stderr = project.fails(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    )
    assert f"cannot write the output: {os.strerror(errno.EFBIG)}" in stderr
    assert tree(project.output) == before


def test_a_cache_that_cannot_be_written_only_costs_time(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO, "file": ""})
    for _ in range(2):
        result = project.build("--cache-dir", "file/cache")
        assert (
            result["compiled"] == 2
            and "cannot write to the cache" in result["diagnostics"][0]["message"]
        )


def test_the_cache_evicts_the_oldest_and_only_its_own(project, monkeypatch):
    monkeypatch.chdir(project.write({"templates/k.glslt": FILL, "c/objects/mine.txt": "x"}).root)

    def compiled(value):
        return shadergen.build(defines={"V": value}, cache_dir="c", cache_size=20000).compiled

    assert [compiled(value) for value in range(25)] == [1] * 25
    assert sum(map(len, tree("c/objects").values())) <= 20000
    assert (compiled(23), compiled(0)) == (0, 1)
    assert tree("c")["objects/mine.txt"] == b"x"


@pytest.mark.parametrize("lost", [".shadergen-files", "manifest.json"])
def test_stale_files_go_and_the_users_stay(project, lost):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO, "generated/spv/mine.spv": "x"})
    project.build("--name", "old")
    (project.output / lost).unlink()
    project.write({"params/k.yaml": TWO.replace("2", "3")}).build()
    assert sorted(os.listdir(project.output / "spv")) == ["k_1.spv", "k_3.spv", "mine.spv"]
    assert not list(project.output.glob("old*"))
    assert json.loads(project.run("clean", "--json").stdout)["files"] > 10
    assert list(tree(project.output)) == ["spv/mine.spv"]


def test_a_cache_entry_whose_writing_broke_off_is_a_miss_and_can_be_cleaned(project):
    project.write({"templates/k.glslt": "void main() {}"}).build()
    (entry,) = project.cache.glob("objects/?/*")
    whole = entry.read_bytes()
    entry.write_bytes(b"")
    assert project.build("-o", "other")["compiled"] == 1 and entry.read_bytes() == whole
    entry.write_bytes(b"")
    project.run("clean", "--cache")
    assert not entry.exists()
