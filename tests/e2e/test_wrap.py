"""`shadergen wrap`: its command line, its server's life, and what a build relies on."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import Project, alive, run, tree, wait_for
from wrapping import KERNEL, wrapped

CALL = ("glslc", "-DN=1", "k.comp", "-o", "-")
both_clients = pytest.mark.parametrize("own", ["c", "python"], indirect=True)
posix = pytest.mark.posix


@pytest.fixture
def own(project, request):
    project.write({"k.comp": KERNEL, "h.h": "#define H 1\n"})
    with wrapped(project, getattr(request, "param", "c")) as found:
        yield found


def is_right(own, *call, **options):
    ours = own.call(*call, **options)
    return ours[0] == 0 and ours == own.call(*call, real=True, **options)


def last_line(done):
    return done.stderr.splitlines()[-1]


@pytest.mark.windows
def test_a_script_that_uses_no_shell(own, project):
    script = """import subprocess, sys
        for program, flags in (("glslc", []), (sys.argv[1], ["-V"])):
            output = sys.argv[2] + str(len(flags))
            subprocess.run([program, *flags, "-DN=(1<<2)", "k.comp", "-o", output], check=True)
        subprocess.run(["glslc", "--version"], check=True)
        sys.exit(7)
        """.replace("\n        ", "\n")
    project.write({"gen.py": script.encode()})
    real = run([sys.executable, "gen.py", "glslangValidator", "real"], project.root, status=7)
    for counts in ("2 compiled, 0 cached", "0 compiled, 2 cached"):
        ours = own.wrap("--", sys.executable, "gen.py", "{glslang}", "ours", status=7)
        assert (ours.stdout, ours.stderr) == (
            real.stdout,
            f"{real.stderr}shadergen: 3 calls ({counts}, 1 passed on)\n",
        )
        for kind in "01":
            made = project.root / f"ours{kind}"
            assert made.read_bytes() == (project.root / f"real{kind}").read_bytes()
            made.unlink()
    assert "6 calls (2 compiled, 2 cached, 2 passed on)" in own.wrap("--stats").stdout


@posix
@both_clients
def test_each_client_is_what_was_asked_for(own, project):
    start = (own.install().project.root / "bin/glslc").read_bytes()[:2]
    assert (start == b"#!") == (own.env["SHADERGEN_WRAP_CLIENT"] == "python")


@posix
def test_without_a_c_compiler_the_python_client_serves(own, project):
    path = os.path.dirname(shutil.which("glslc"))
    own.wrap("--install", "bin", env={"PATH": path})
    assert (project.root / "bin/glslc").read_bytes().startswith(b"#!")
    assert is_right(own, *CALL) and own.servers()[0]["outcomes"] == {"compiled": 1}


@posix
@pytest.mark.parametrize("call", ["glslc", "glslangValidator -V"])
def test_a_header_that_shadows_another_is_noticed(own, project, call):
    (project.root / "h.h").unlink()
    project.write({"b/h.h": "#define H 1\n"})
    own.install()
    words, codes = [*call.split(), "-Ia", "-Ib", "-DN=1", "k.comp", "-o"], set()
    for shadow in ({}, {"a/h.h": "#define H 2\n"}, {"h.h": "#define H 3\n"}):
        project.write(shadow)
        own.call(*words, "ours.spv"), own.call(*words, "real.spv", real=True)
        codes.add((project.root / "ours.spv").read_bytes())
        assert (project.root / "real.spv").read_bytes() in codes
    assert len(codes) == 3


@posix
def test_another_checkout_is_served_unless_the_code_shows_paths(own, project):
    project.write({"copy/k.comp": KERNEL, "copy/h.h": "#define H 1\n"})
    own.install()
    for flags in ((), ("-g",)):
        for source in ("k.comp", "copy/k.comp"):
            assert is_right(own, "glslc", *flags, "-DN=1", source, "-o", "-")
    assert own.servers()[0]["outcomes"] == {"compiled": 3, "cached": 1}


@posix
def test_a_compiler_without_a_library_is_cached_and_an_upgrade_is_noticed(own, project):
    """The program that stands for it counts its runs, and adds a macro."""

    def make_compiler(value):
        source = f"""#include <cstdio>\n#include <vector>\n#include <unistd.h>
            int main(int count, char** words) {{
              std::FILE* runs = std::fopen("runs", "a"); std::fputs("+", runs); std::fclose(runs);
              std::vector<char*> all(words, words + count);
              all.insert(all.end(), {{(char*)"-DN={value}", nullptr}});
              execv("{shutil.which("glslc")}", all.data()); }}"""
        project.write({"other/bin/main.cpp": source})
        run(["g++", "main.cpp", "-o", "glslc"], project.root / "other/bin")

    for value in (1, 2):
        make_compiler(value)
        own.install("--compiler", "other/bin/glslc")
        expected = own.call("glslc", f"-DN={value}", "k.comp", "-o", "-", real=True)
        assert [own.call("glslc", "k.comp", "-o", "-") for _ in range(2)] == [expected] * 2
        assert (project.root / "runs").read_text() == "+" * value


@posix
@both_clients
def test_a_wrapper_script_gets_every_call_and_may_call_glslc_itself(own, project):
    project.write({"mine": '#!/bin/sh\nexec glslc -DN=$VALUE "$@"\n'})
    for value in "12":
        call = ("glslc", "k.comp", "-o", "ours.spv")
        done = own.wrap("--compiler", "./mine", "--", *call, env={"VALUE": value})
        assert last_line(done) == "shadergen: 1 call (0 compiled, 0 cached, 1 passed on)"
        real = own.call("glslc", f"-DN={value}", "k.comp", "-o", "-", real=True)
        assert (project.root / "ours.spv").read_bytes() == real[1]


@posix
def test_what_only_the_caller_can_read_is_passed_on(own, project):
    script = "glslc -DN=1 -I. -fshader-stage=comp $1 -o $2 < k.comp"
    for source in ("-", "/dev/stdin", "link.comp"):
        if source == "link.comp":
            (project.root / source).symlink_to("/dev/stdin")
        assert "1 passed on" in own.wrap("sh", "-c", script, "sh", source, "ours.spv").stderr
        run(["sh", "-c", script, "sh", source, "real.spv"], project.root)
        assert (project.root / "ours.spv").read_bytes() == (project.root / "real.spv").read_bytes()


@pytest.mark.linux
@both_clients
def test_many_calls_at_once_and_a_server_that_is_killed_among_them(own, project):
    """Eight distinct shaders, so that the real compiler need not run 64 times too."""
    own.install()
    calls = [("glslc", f"-DN={number % 8}", "k.comp", "-o", "-") for number in range(64)]
    expected = [own.call(*call, real=True) for call in calls[:8]] * 8
    with ThreadPoolExecutor(64) as pool:
        assert list(pool.map(lambda call: own.call(*call), calls)) == expected
        (server,) = own.servers()
        assert sum(server["outcomes"].values()) == 64 and not server["reasons"]

        shutil.rmtree(project.cache)
        results = pool.map(lambda call: own.call(*call), calls)
        wait_for(lambda: list(project.cache.glob("objects/*/*")))
        os.kill(server["pid"], signal.SIGKILL)
        assert list(results) == expected
    assert is_right(own, *CALL) and own.servers()[0]["pid"] != server["pid"]


@pytest.mark.linux
@both_clients
def test_a_hung_server_delays_one_call_and_is_replaced(own):
    own.install().call(*CALL)
    (hung,) = (each["pid"] for each in own.servers())
    os.kill(hung, signal.SIGSTOP)
    try:
        assert is_right(own, *CALL) and is_right(own, *CALL)
        assert [each["outcomes"] for each in own.servers()] == [{"cached": 1}]
    finally:
        os.kill(hung, signal.SIGCONT)
    wait_for(lambda: not alive(hung))
    assert len(own.servers()) == 1


@pytest.mark.linux
@both_clients
def test_the_server_holds_no_pipe_and_ends_when_idle(own, project):
    project.write({"shadergen.toml": "[limits]\nidle_seconds = 1\n"})
    reading, writing = os.pipe()
    high = os.dup2(writing, 1000)
    call = [own.install().project.root / "bin/glslc", *CALL[1:-1], "k.spv"]
    run(call, project.root, env=own.env, pass_fds=[writing, high])
    os.close(writing), os.close(high)
    (server,) = own.servers()
    with open(reading, "rb") as pipe:
        assert pipe.read() == b"" and alive(server["pid"])
    tasks = Path(f"/proc/{server['pid']}/task").glob("*/children")
    children = [int(pid) for path in tasks for pid in path.read_text().split()]
    assert children
    wait_for(lambda: not any(map(alive, [server["pid"], *children])))
    assert own.wrap("--stats").stdout == "no server is running\n"


def socket_of(own):
    (folder,) = Path(own.env["XDG_RUNTIME_DIR"]).glob("shadergen-*")
    return next(path for path in folder.iterdir() if path.is_socket())


@pytest.mark.linux
def test_another_user_is_refused(own):
    own.install().call(*CALL)
    os.chmod(own.env["XDG_RUNTIME_DIR"], 0o777)
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    if os.geteuid():
        as_nobody = ["sudo", "-n", *as_nobody]
        if not os.environ.get("CI") and run(["sh", "-c", "sudo -n true"], status=None).returncode:
            pytest.skip("needs root or sudo")
    knock = 'IO::Socket::UNIX->new($ARGV[0]) or print "$!"'
    command = ["perl", "-MIO::Socket::UNIX", "-e", knock, socket_of(own)]
    assert run(command, "/").stdout == ""
    assert run([*as_nobody, *command], "/").stdout == "Permission denied"


@posix
def test_a_request_of_another_version_is_passed_on(own):
    own.install().call(*CALL)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(socket_of(own)))
        client.sendall(b"\0\0\0\x07call 0\0")
        assert b"passed on" in client.makefile("rb").read()


@posix
def test_a_server_that_cannot_start_costs_nothing_but_speed(own, project):
    project.write({"shadergen.toml": ""})
    own.install()
    project.write({"shadergen.toml": "jobs = ["})
    assert is_right(own, *CALL) and own.servers() == []


@posix
def test_a_remote_cache_serves_another_machine(own, project, tmp_path):
    remote = ("--remote-cache", tmp_path / "remote")
    call = ("--", *CALL[:-1], "k.spv")
    assert "1 compiled" in own.wrap(*remote, "--remote-read-only", *call).stderr
    assert not (tmp_path / "remote").exists()
    assert "1 compiled" in own.wrap(*remote, "--cache-dir", "first", *call).stderr
    other = Project(tmp_path / "other", tmp_path / "other cache")
    other.write({"k.comp": KERNEL, "h.h": "#define H 1\n"})
    done = other.run("wrap", *remote, *call, env={**own.env, **other.env})
    assert done.stderr == "shadergen: 1 call (0 compiled, 1 cached, 0 passed on)\n"
    assert (other.root / "k.spv").read_bytes() == own.call(*CALL, real=True)[1]

    done = own.wrap("--remote-cache", "k.comp", "--cache-dir", "second", *call)
    assert "warning: the remote cache" in done.stderr and "1 compiled" in last_line(done)


@posix
def test_a_record_keeps_the_calls_of_earlier_runs(own, project):
    foreign = {"directory": ".", "command": "cc -c a.c", "file": "a.c", "output": "a.o"}
    project.write({"calls.json": json.dumps([foreign]), "bad.comp": "#version 450\noops"})

    def record(script):
        own.wrap("--record", "calls.json", "sh", "-c", f"{script}; true")

    record("glslc -DN=1 k.comp -o a.spv -MD; glslc -DN=2 k.comp -mfmt=c -o b; glslc --version")
    record("glslc -DN=3 k.comp -o a.spv; glslc -DN=4 k.comp -o c.spv; glslc bad.comp -o -")
    (project.root / "c.spv").unlink()
    record("true")
    assert project.build("--commands", "calls.json")["shaders"] == 2
    assert (project.output / "spv/a.spv").read_bytes() == (project.root / "a.spv").read_bytes()
    assert foreign in json.loads((project.root / "calls.json").read_text())

    record("glslc bad.comp -o bad.spv")
    assert "bad.comp:2: error" in project.fails("--commands", "calls.json")


@posix
def test_a_record_keeps_calls_that_share_a_temporary_output(own, project):
    project.write({"other.comp": KERNEL})
    for sources in ("k.comp other.comp", "", "k.comp"):
        script = f"for s in {sources}; do glslc -DN=1 $s -o tmp.spv && mv tmp.spv $s.spv; done"
        own.wrap("--record", "calls.json", "sh", "-c", script)
        entries = json.loads((project.root / "calls.json").read_text())
        assert [Path(each["file"]).name for each in entries] == ["k.comp", "other.comp"]
    assert "tmp" in project.fails("--commands", "calls.json")

    own.wrap("--record", "k.comp/calls.json", "touch", "ran", status=1)
    assert not (project.root / "ran").exists()


@posix
def test_a_closed_stream_fails_no_call(own):
    script = "glslangValidator -V -DN=1 k.comp -o k.spv >&- 2>&-"
    assert (
        "1 compiled" in own.wrap("sh", "-c", script, env={"SHADERGEN_WRAP_CLIENT": "python"}).stderr
    )


@posix
def test_no_file_of_the_users_is_overwritten(own, project):
    project.write({"bin/glslc": "mine", "notes.json": '{"a": 1}'})
    before = tree(project.root)
    assert "bin/glslc: error" in own.wrap("--install", "bin", status=1).stderr
    assert "notes.json: error" in own.wrap("--record", "notes.json", "touch", "x", status=1).stderr
    assert tree(project.root) == before


@posix
def test_a_stand_in_is_never_taken_for_the_real_compiler(own, project):
    path = {"PATH": f"{own.install().project.root / 'bin'}:{own.env['PATH']}"}
    assert f"for {shutil.which('glslc')}" in own.wrap("--install", "bin", env=path).stdout
    assert shutil.which("glslc") in project.run("doctor", env=path).stdout


@posix
def test_the_status_is_the_commands(own):
    assert "0 calls" in own.wrap("sh", "-c", "kill -9 $$", status=137).stderr
    assert "cannot run nothing" in own.wrap("nothing", status=1).stderr
    for arguments in ([], ["--stop", "true"], ["--record", "x", "--stats"]):
        own.wrap(*arguments, status=2)


@posix
def test_a_remembered_stand_in_outlives_its_run(own, project):
    remembered = own.wrap("sh", "-c", "command -v glslc").stdout.strip()
    done = subprocess.run(
        [remembered, *CALL[1:]], cwd=project.root, env=own.env, capture_output=True
    )
    assert done.stdout == own.call(*CALL, real=True)[1]
