"""The workers of a build, the compiler's libraries in them, and the program behind those."""

import json
import os
import shutil
import signal
import sys
from contextlib import closing
from pathlib import Path

import pytest

import shadergen
from shadergen.builder import pipeline
from shadergen.diagnostics import BuildError
from shadergen.inputs.settings import load_settings
from shadergen.model.variants import STAGES
from shadergen.workers.pool import Pool
from support import FILL, MANY, alive, run, started_build, tree, wait_for, watching, wrapper

pytestmark = pytest.mark.linux

FILES = {
    "templates/k.glslt": '#include "h.h"\n' + FILL.replace("$V", "twice($V)"),
    "templates/h.h": "int twice(int x) { return 2 * x; }\n",
    "params/k.yaml": MANY.replace("30", "4"),
}
# Every Python process of a build runs this first.
SITE = """
import os, sys, threading, time
from shadergen.toolchain import find, optimizer, shaderc

def note(event, arguments):
    if event == "subprocess.Popen":
        with open(os.environ["STARTED"], "a") as log:
            print(*arguments[1], file=log)

def before(owner, name, action):
    real = getattr(owner, name)
    setattr(owner, name, lambda *arguments: action(*arguments[1:]) or real(*arguments))

sys.addaudithook(note)
"""


def hooked(project, code=""):
    """The environment of a build that runs `code` in each process, and notes what it starts."""
    project.write({"site/sitecustomize.py": SITE + code, "started": ""})
    path = os.pathsep.join([str(project.root / "site"), *sys.path])
    return {"PYTHONPATH": path, "STARTED": str(project.root / "started")}


def compiler_runs(project):
    lines = (project.root / "started").read_text().splitlines()
    return [line for line in lines if "glslc" in line and " -c " in line and "import" not in line]


def children(pid):
    return [
        each
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for each in path.read_text().split()
    ]


@pytest.fixture
def build(project, monkeypatch):
    """In this process and with one pool, as a watcher does."""
    monkeypatch.chdir(project.write(FILES).root)
    with closing(Pool()) as pool:

        def build(**flags):
            result = pipeline.run(load_settings({"cache_dir": project.cache, **flags}), pool=pool)
            return result.compiled, [worker._process.pid for worker in pool.workers]

        yield build


def through_a_wrapper(project, *flags):
    """The result and the code of plain batches, which parse again to optimize."""
    project.write({"bin/glslc": f'#!/bin/sh\nexec {shutil.which("glslc")} "$@"\n'})
    return project.build("--compiler", "bin/glslc", *flags), tree(project.output / "spv")


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("-O", "performance"),
        ("-O", "size", "--target-env", "vulkan1.3"),
        ("-g", "--target-spv", "1.4"),
        ("-g", "-O", "performance", "--target-env", "vulkan1.0"),
    ],
)
def test_the_library_and_the_program_give_the_same_bytes_and_messages(project, flags):
    project.write(FILES).write(
        {
            "templates/own.glslt": "#extension GL_X_y : enable\nvoid main() {}",
            "templates/other.glslt": '#include "w.h"\nvoid main() {}',
            "templates/w.h": '#include "h.h"\n#extension GL_X_z : enable\n',
            "templates/large.glslt": f"// {'é' * 200_000}\n" + FILL.replace("$V", "1"),
        }
    )
    direct, code = project.build(*flags, env=hooked(project)), tree(project.output / "spv")
    assert all("shadergen-probe" in each for each in compiler_runs(project))
    wrapped, expected = through_a_wrapper(project, *flags)
    assert code == expected and len(code) == 7
    assert direct["diagnostics"] == wrapped["diagnostics"] and len(direct["diagnostics"]) == 2


def test_the_library_knows_every_stage_as_the_program_does(project):
    layouts = {
        "geom": "layout(points) in; layout(points, max_vertices = 1) out;",
        "tesc": "layout(vertices = 1) out;",
        "tese": "layout(quads) in;",
        "mesh": "layout(points, max_vertices = 1, max_primitives = 1) out;",
    }
    for stage in STAGES:
        extension = "mesh_shader" if stage in ("task", "mesh") else "ray_tracing"
        head = f"#version 460\n#extension GL_EXT_{extension} : enable\n"
        project.write({f"templates/k.{stage}": f"{head}{layouts.get(stage, '')}\nvoid main() {{}}"})
    project.build("--target-env", "vulkan1.2", env=hooked(project))
    code = tree(project.output / "spv")
    assert compiler_runs(project) == [] and len(set(code.values())) == len(STAGES)
    assert code == through_a_wrapper(project, "--target-env", "vulkan1.2")[1]


def test_spawned_workers_give_what_forked_ones_do(project):
    project.write({**FILES, "params/k.yaml": MANY}).build("-j", "2", "-o", "forked")
    threaded = hooked(
        project, "threading.Thread(target=time.sleep, args=[600], daemon=True).start()"
    )
    assert project.build("-j", "2", "--cache-dir", "other", env=threaded)["compiled"] == 30
    assert (project.root / "started").read_text().count("import serve") == 2
    assert tree(project.output) == tree(project.root / "forked")


def test_a_callers_own_function_is_a_variable_like_any_other(project, monkeypatch):
    monkeypatch.chdir(project.write({"templates/k.glslt": FILL.replace("$V", "${f(2)}")}).root)
    shadergen.build(cache_dir=project.cache, defines={"f": lambda x: x * 21})
    assert "float(42)" in project.glsl("k")


def test_one_worker_serves_many_builds_even_after_an_error(project, build):
    _, workers = build()
    first = tree(project.output / "spv")
    project.write({"templates/h.h": "#error broken\n"})
    with pytest.raises(BuildError, match="broken"):
        build()
    project.write({"templates/h.h": "int twice(int x) { return x + x; }\n"})
    assert build() == (4, workers) and len(workers) == 1
    assert all(code != first[name] for name, code in tree(project.output / "spv").items())


def test_a_dead_worker_is_replaced(project, build):
    _, (worker,) = build()
    os.kill(worker, signal.SIGKILL)
    assert build(optimize="size")[0] == 4


def test_another_compiler_ends_the_waiting_workers(project, build):
    _, (worker,) = build()
    wrapper(project, ":")
    assert build(compiler="bin/glslc")[0] == 30
    assert not alive(worker)


def test_a_build_with_nothing_to_do_starts_nothing(project, build):
    project.build()
    assert build() == (0, [])


def test_a_waiting_worker_does_not_outlive_a_kill(project):
    with started_build(project.write(FILES), "--watch") as watcher:
        wait_for((project.output / "manifest.json").exists)
        pids = children(watcher.pid)
        assert pids and all(map(alive, pids))
    wait_for(lambda: not any(map(alive, pids)))


def test_a_watcher_survives_a_cleaner_of_temporary_files(project, tmp_path, monkeypatch):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with watching(project, *wrapper(project, ":")) as expect:
        expect("30 compiled")
        assert os.listdir(scratch) == []  # nothing is there to be cleaned
        project.write({"templates/k.glslt": FILL + "float edited;\n"})
        expect("30 compiled")


def test_a_comment_in_a_header_runs_no_optimizer(project):
    log = project.root / "calls"
    flags = (*wrapper(project, f'echo "$*" >> "{log}"'), "-O", "performance")
    project.write(FILES).build(*flags)
    assert " -O " in log.read_text()
    log.unlink()
    project.write({"templates/h.h": "// a comment\n" + FILES["templates/h.h"]})
    assert project.build(*flags)["compiled"] == 4
    assert " -O " not in log.read_text()


def test_equal_plain_code_is_optimized_once(project):
    log = project.root / "calls"
    flags = wrapper(project, f'case "$*" in *" -O "*) echo "$*" >> "{log}";; esac')
    project.write({"templates/k.glslt": "// $V\nvoid main() {}"}).build(*flags)
    assert project.build(*flags, "-j", "1", "-O", "performance")["compiled"] == 30
    assert log.read_text().count(".glsl") == 1


@pytest.mark.parametrize("level", ["performance", "size"])
def test_the_optimizers_library_spares_a_second_parse(project, level):
    count = """
def count(job):
    if job.flags.optimize != "none":
        print("parsed again", job.source.name, file=open(os.environ["STARTED"], "a"), flush=True)
before(shaderc.Shaderc, "compile", count)
"""
    project.write(FILES).build("-O", level, env=hooked(project, count))
    again = [
        line for line in (project.root / "started").read_text().splitlines() if "again" in line
    ]
    assert again == ["parsed again shadergen-probe.glsl"] and compiler_runs(project) == []


@pytest.mark.parametrize(
    "fault",
    [
        'before(shaderc.Shaderc, "compile", lambda job: os.abort())',  # even as it starts
        'before(shaderc.Shaderc, "compile", lambda job: "k_3" in job.source.name and os.abort())',
        'before(optimizer.Optimizer, "run", lambda code, _: b"twice" in code and os.abort())',
        'before(optimizer.Optimizer, "run", lambda code, _: b"twice" in code and time.sleep(600))',
        "optimizer.Optimizer.run = lambda self, code, _: None",
        "optimizer.Optimizer.run = lambda self, code, _: code",  # another than the compiler's
        'shaderc.Shaderc.__init__ = lambda self, path: shaderc.ctypes.CDLL("libabsent.so")',
    ],
)
def test_a_library_that_fails_or_differs_is_passed_over(project, fault):
    limit = "[limits]\ncompile_seconds = 3\n" if "sleep" in fault else ""
    project.write({**FILES, "shadergen.toml": limit})
    assert project.build("-O", "performance", env=hooked(project, fault))["diagnostics"] == []
    code = tree(project.output / "spv")
    assert code == through_a_wrapper(project.write({"shadergen.toml": ""}), "-O", "performance")[1]


@pytest.mark.parametrize("differs", [False, True])
def test_a_library_that_the_program_is_not_linked_with_must_give_its_bytes(project, differs):
    code = f"""
identify = find.identify
find.identify = lambda *arguments: identify(*arguments)._replace(is_linked=False)
compile = shaderc.Shaderc.compile
if {differs}:
    shaderc.Shaderc.compile = lambda self, job: compile(self, job._replace(flags=job.flags._replace(debug=True)))
"""
    project.write(FILES).build(env=hooked(project, code))
    assert ["probe" in each for each in compiler_runs(project)] == [True, *[False] * differs]
    assert tree(project.output / "spv") == through_a_wrapper(project)[1]


def test_a_worker_that_dies_twice_is_an_error_that_names_the_template(project):
    fault = 'from shadergen.render import glsl\nbefore(glsl.GlslRenderer, "render", lambda _: os.abort())'
    said = project.write(FILES).fails(env=hooked(project, fault))
    assert said.startswith("templates/k.glslt: error: a worker could not") and "SIGABRT" in said


def test_a_crash_of_the_optimizer_is_not_remembered(project):
    flags = wrapper(
        project, f'case "$*" in *" -O "*) [ -e "{project.root}/crash" ] && kill -ABRT $$;; esac'
    )
    flags = (*flags, "-O", "performance", "--only", "k_1")
    (warning,) = project.write({"crash": ""}).build(*flags)["diagnostics"]
    assert "unoptimized" in warning["message"] and "crashed (SIGABRT)" in warning["notes"][0]
    plain = tree(project.output / "spv")
    (project.root / "crash").unlink()
    assert "is out of date" in project.fails("--check", *flags)
    assert project.build(*flags)["diagnostics"] == []
    assert tree(project.output / "spv") != plain


@pytest.mark.parametrize("status", [0, 1])
def test_code_that_is_cut_at_the_end_of_a_function_is_never_kept(project, tmp_path, status):
    cut = """
        import glob
        for path in glob.glob("*.spv"):
            data, end = open(path, "rb").read(), bytes.fromhex("38000100")
            open(path, "wb").write(data[: data.index(end) + 4])
    """
    script = (
        f'{shutil.which("glslc")} "$@"; {sys.executable} -IS "{project.root}/cut.py"; exit {status}'
    )
    flags = wrapper(project, f'[ ! -e "{project.root}/cut.py" ] || {{ {script}; }}')
    flags = (*flags, "--remote-cache", tmp_path / "remote")
    assert "wrote no valid SPIR-V" in project.write({**FILES, "cut.py": cut}).fails(*flags)
    assert not (tmp_path / "remote").exists()
    (project.root / "cut.py").unlink()
    assert project.build(*flags)["compiled"] == 4
    for path in (project.output / "spv").iterdir():
        run(["spirv-val", path])


def test_whole_code_does_not_count_if_the_compiler_reports_a_failure(project):
    flags = wrapper(project, f'{shutil.which("glslc")} "$@"; exit 1')
    done = project.run("build", "--json", *flags, "--only", "k_[12]", status=1)
    (error,) = json.loads(done.stdout)["diagnostics"]
    assert "exited with status 1" in error["message"] and "all 2 variants" in error["notes"][-1]


def test_code_that_the_validator_rejects_stays_unoptimized(project):
    source = """
        #extension GL_EXT_spirv_intrinsics : require
        spirv_instruction(id = 128) float add_as_integers(float a, float b);
        layout(binding = 0) buffer Out { float y[]; };
        void main() { y[0] = add_as_integers(y[1], y[2]); }
    """
    direct = project.write({"templates/k.glslt": source}).build("-O", "performance")
    (warning,) = direct["diagnostics"]
    assert "unoptimized" in warning["message"]
    assert through_a_wrapper(project, "-O", "performance")[0]["diagnostics"] == [warning]
