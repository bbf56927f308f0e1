"""`--cluster`, against a real Dask scheduler and worker processes."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import shadergen
from servers import DaskCluster
from support import alive, freeze, started_build, tree, wait_for, warnings_of

pytestmark = pytest.mark.linux


@pytest.fixture(scope="module")
def two_workers(toolchain, tmp_path_factory):
    with closing(DaskCluster(tmp_path_factory.mktemp("dask"))) as cluster:
        cluster.add_workers({}, {})
        yield "--cluster", cluster.address


@pytest.fixture
def compiler(tmp_path):
    """A wrapper that notes who runs it. Where HOLD is set, it waits for as long as `hold` exists.

    It first gives its parent time to tell the watchdog of it, since a test may kill that parent.
    """
    folder = tmp_path / "wrapper"
    folder.mkdir()
    (folder / "glslc").write_text(
        f"""#!/bin/sh
[ "$1" = --version ] || {{
  [ -z "$HOLD" ] || sleep 1
  echo "${{WHO:-local}} $$" >> '{folder}/calls'
  while [ -n "$HOLD" ] && [ -e '{folder}/hold' ]; do sleep 0.05; done
}}
exec {shutil.which("glslc")} "$@"
"""
    )
    (folder / "glslc").chmod(0o755)
    (folder / "calls").touch()
    (folder / "hold").touch()
    return folder / "glslc"


def calls(compiler, who):
    """The process ids."""
    lines = map(str.split, compiler.with_name("calls").read_text().splitlines())
    return [pid for name, pid in lines if name == who]


def test_the_workers_give_the_bytes_of_a_local_build(machine, two_workers, plain_output):
    project = machine()
    result = project.build(*two_workers)
    assert (result["compiled"], result["workers"], result["diagnostics"]) == (80, 2, [])
    assert tree(project.output) == plain_output
    shutil.rmtree(project.output)
    assert project.build()["compiled"] == 0


def test_nothing_is_compiled_locally(machine, two_workers, compiler, plain_output):
    project = machine()
    said = project.run("build", *two_workers, "--compiler", compiler, env={"WHO": "build"}).stdout
    assert "(80 compiled" in said and said.endswith(" helped\n")
    assert calls(compiler, "local") and not calls(compiler, "build")
    assert tree(project.output) == plain_output


def test_messages_name_the_authors_lines(machine, two_workers):
    def said(*flags):
        project = machine().replace(
            "templates/common.glslh", "float twice", "#extension GL_NO_such : warn\nfloat twice"
        )
        project.replace("templates/mid.glslt", "void main", "#line 100\nvoid main")
        project.replace("templates/mid.glslt", "y[0] =", "nothing =")
        return project.replace("templates/small.glslt", "common.glslh", "absent.glslh").fails(
            *flags
        )

    through_workers = said(*two_workers)
    for place in ("common.glslh:1: warning", "mid.glslt:5: error", "small.glslt:2: error"):
        assert f"templates/{place}" in through_workers
    assert through_workers == said()


def test_with_shards_and_a_remote_cache(machine, two_workers, relay, plain_output):
    assert machine().build(*two_workers, "--shard", "1/2")["remote"]["stored"] == 40
    project = machine()
    result = project.build(*two_workers)
    assert (result["compiled"], result["remote"]) == (40, {"fetched": 40, "stored": 79})
    assert tree(project.output) == plain_output
    assert "workers" not in machine().build(*two_workers)


def test_a_program_that_uses_dask_itself(machine, two_workers):
    program = f"import distributed, shadergen; print(shadergen.build(cluster='{two_workers[1]}').diagnostics)"
    project = machine()
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=project.root,
        env=project.env,
        capture_output=True,
        timeout=300,
    )
    assert (done.stdout, done.stderr) == (b"()\n", b"")


def test_the_batch_of_a_killed_worker_runs_on_the_other(machine, cluster, compiler, plain_output):
    cluster.add_workers({"WHO": "doomed", "HOLD": "1"}, {"WHO": "other"})
    project = machine()
    with ThreadPoolExecutor(1) as pool:
        build = pool.submit(project.build, "--cluster", cluster.address, "--compiler", compiler)
        wait_for(lambda: calls(compiler, "doomed"))
        cluster.workers[0].kill()
    assert (build.result()["workers"], build.result()["diagnostics"]) == (1, [])
    assert not calls(compiler, "local")
    assert tree(project.output) == plain_output
    wait_for(lambda: not any(map(alive, calls(compiler, "doomed"))))


@pytest.mark.parametrize("victim", ["the last worker", "the scheduler", "a silent scheduler"])
def test_without_the_cluster_this_machine_finishes(
    machine, cluster, compiler, plain_output, victim
):
    cluster.add_workers({"WHO": "worker", "HOLD": "1"})
    project = machine().replace("shadergen.toml", "= 120", "= 6")
    with ThreadPoolExecutor(1) as pool:
        build = pool.submit(project.build, "--cluster", cluster.address, "--compiler", compiler)
        wait_for(lambda: calls(compiler, "worker"))
        process = cluster.workers[0] if victim == "the last worker" else cluster.scheduler
        if "silent" in victim:
            freeze(process)
        else:
            process.kill()
    (warning,) = warnings_of(build.result())
    assert warning.startswith(f"the cluster {cluster.address}")
    assert tree(project.output) == plain_output


def test_an_optimizer_that_crashes_only_on_a_worker(machine, cluster, compiler, plain_output):
    crash = 'case "$WHO $*" in "worker"*" -O "*) kill -ABRT $$;; esac\n'
    compiler.write_text(compiler.read_text().replace("exec ", f"{crash}exec "))
    cluster.add_workers({"WHO": "worker"})
    project = machine()
    result = project.build("--cluster", cluster.address, "--compiler", compiler)
    assert (result["workers"], result["diagnostics"]) == (1, [])
    assert tree(project.output) == plain_output


def test_a_scheduler_of_another_version_is_named(machine, tmp_path, monkeypatch, plain_output):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        "import distributed.scheduler\n"
        "distributed.versions.version = lambda package: '2020.1.0'\n"
        "distributed.scheduler.Scheduler.update_graph = lambda self, of_another_version: None\n"
    )
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")
        cluster = DaskCluster(tmp_path / "dask")
    with closing(cluster):
        cluster.add_workers({})
        project = machine().replace("shadergen.toml", "= 120", "= 3\ncompile_seconds = 3")
        (warning,) = warnings_of(project.build("--cluster", cluster.address))
    assert "its scheduler has Dask 2020.1.0" in warning
    assert tree(project.output) == plain_output


def test_a_worker_that_does_no_work(machine, cluster, plain_output):
    cluster.add_workers({})
    freeze(cluster.workers[0])
    project = machine().replace("shadergen.toml", "= 120", "= 6\ncompile_seconds = 6")
    (warning,) = warnings_of(project.build("--cluster", cluster.address))
    assert "finished no batch" in warning
    assert tree(project.output) == plain_output


def test_a_worker_with_several_threads(machine, cluster, plain_output):
    cluster.add_workers({}, threads=4)
    project = machine()
    assert project.build("--cluster", cluster.address)["workers"] == 1
    assert tree(project.output) == plain_output


@pytest.mark.parametrize(
    "address", ["127.0.0.1", "me:hunter2@127.0.0.1:port", "http://127.0.0.1:8787"]
)
def test_text_that_is_no_address(machine, address):
    said = machine().fails("--cluster", address)
    assert "this is no address" in said and "hunter2" not in said


def test_a_scheduler_that_is_not_there(machine, cluster, plain_output):
    cluster.close()
    project = machine().replace("shadergen.toml", "= 120", "= 1")
    (warning,) = warnings_of(project.build("--cluster", cluster.address))
    assert "did not answer within the limit `network_seconds`" in warning
    assert tree(project.output) == plain_output


def test_a_worker_with_another_compiler_is_named_and_not_used(
    machine, cluster, compiler, plain_output
):
    cluster.add_workers({"SHADERGEN_COMPILER": str(compiler)})
    project = machine()
    result = project.build("--cluster", cluster.address)
    unfit, given_up = warnings_of(result)
    assert "lacks this build's compiler" in unfit and "tcp://127.0.0.1:" in unfit
    assert "none of its workers can be used" in given_up
    assert "--compiler pinned" in result["diagnostics"][0]["hint"]
    assert tree(project.output) == plain_output

    pinned = machine().build("--cluster", cluster.address, "--compiler", "pinned")
    assert (pinned["workers"], pinned["diagnostics"]) == (1, [])

    cluster.add_workers({})
    mixed = machine().build("--cluster", cluster.address)
    assert (mixed["workers"], warnings_of(mixed)) == (1, [unfit])
    assert not calls(compiler, "local")


@pytest.mark.parametrize("changed", ["backend.py", "__init__.py"], ids=["another", "none"])
def test_a_worker_without_this_shadergen_is_named_and_lives_on(
    machine, cluster, tmp_path, plain_output, changed
):
    copy = shutil.copytree(Path(shadergen.__file__).parent, tmp_path / "site/shadergen")
    (copy / changed).write_text("raise ImportError")
    cluster.add_workers({"PYTHONPATH": str(copy.parent)}, {})
    project = machine()
    result = project.build("--cluster", cluster.address)
    (warning,) = warnings_of(result)
    assert "lacks this version of shadergen" in warning and result["workers"] == 1
    assert tree(project.output) == plain_output
    assert cluster.workers[0].poll() is None


def test_ctrl_c_ends_the_running_batch_and_drops_the_rest(machine, cluster, compiler):
    cluster.add_workers({"WHO": "worker", "HOLD": "1"})
    project = machine()
    with started_build(project, "--cluster", cluster.address, "--compiler", compiler) as build:
        wait_for(lambda: calls(compiler, "worker"))
        os.killpg(build.pid, signal.SIGINT)
        assert (build.wait(60), build.stderr.read()) == (130, b"shadergen: interrupted\n")
    (held,) = calls(compiler, "worker")
    wait_for(lambda: not alive(held))
    assert not (project.output / "manifest.json").exists()
    # The worker's one thread would still be held if another batch had started.
    assert machine().build("--cluster", cluster.address)["workers"] == 1
    assert calls(compiler, "worker") == [held]
