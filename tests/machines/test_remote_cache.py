"""What a remote cache gives and takes, against a real S3 server."""

import json
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shadergen.store import packs
from shadergen.toolchain import pinned
from support import run, tree


def test_another_checkout_compiles_nothing(machine, relay, plain_output):
    first, second = machine(), machine()
    assert first.build()["remote"] == {"fetched": 0, "stored": 80}
    relay.requests.clear()
    result = second.build()
    assert (result["compiled"], result["remote"]) == (0, {"fetched": 80, "stored": 0})
    assert result["diagnostics"] == []
    assert tree(first.output) == tree(second.output) == plain_output
    # An index for each template, and a pack for each 64 variants.
    assert [method for method, _ in relay.requests] == ["GET"] * 7


def test_the_files_of_one_entry_have_their_index_written_once(machine, relay):
    variants = ", ".join(f"NAME: {name}" for name in "abcdef")
    entry = f"own: {{glsl: '../own/${{VARIANT_NAME}}.comp', shader_variants: [{variants}]}}"
    files = {"params/own.yaml": entry}
    for size, name in enumerate("abcdef", 1):
        files[f"own/{name}.comp"] = (
            f"#version 450\nlayout(local_size_x = {size}) in; void main() {{}}"
        )
    machine().write(files).build()
    written = [path for method, path in relay.requests if method == "PUT"]
    assert len(written) == len(set(written))
    assert machine().write(files).build()["compiled"] == 0


def test_the_remote_is_asked_only_for_what_the_local_cache_lacks(machine, relay):
    machine().build()
    project = machine()
    project.build("--only", "mid*")
    relay.requests.clear()
    assert project.build()["remote"] == {"fetched": 71, "stored": 0}
    assert len(relay.requests) == 5
    relay.requests.clear()
    project.build()
    shutil.rmtree(project.output)
    assert project.build()["compiled"] == 0
    assert relay.requests == []


def test_entries_are_shared_one_by_one(machine, relay):
    machine().build()
    assert machine().build("--only", "big_7")["compiled"] == 0
    assert machine().build("-O", "none")["compiled"] == 0
    grown = machine().replace("params/big.yaml", "70]", "72]").build()
    assert (grown["compiled"], grown["remote"]) == (2, {"fetched": 80, "stored": 8})


def test_two_branches_do_not_push_each_other_out(machine, relay, plain_output):
    def branch():
        return machine().replace("templates/common.glslh", "2.0", "3.0")

    machine().build()
    assert branch().build()["compiled"] == 80
    main, other = machine(), branch()
    assert main.build()["compiled"] == other.build()["compiled"] == 0
    assert tree(main.output) == plain_output != tree(other.output)


def test_a_comment_in_a_header_still_gets_the_code(machine, relay):
    machine().build()
    relay.requests.clear()
    project = machine().replace("templates/common.glslh", "float twice", "/**/ float twice")
    assert project.build("--remote-read-only")["compiled"] == 0
    assert sum("/packs/" in path for _, path in relay.requests) == 4


def test_a_newer_pack_of_plain_code_does_not_hide_the_optimized(machine, tmp_path):
    remote = ("--remote-cache", tmp_path / "remote", "--only", "mid*")
    machine().build(*remote)
    machine().replace("params/mid.yaml", "9]", "10]").build(*remote, "-O", "none")
    assert machine().build(*remote)["compiled"] == 0


def test_a_local_cache_that_cannot_be_written_is_no_hindrance(machine, tmp_path):
    flags = ("--remote-cache", tmp_path / "remote", "--cache-dir", "shadergen.toml/cache")
    assert machine().build(*flags)["remote"] == {"fetched": 0, "stored": 80}
    assert machine().build(*flags)["remote"] == {"fetched": 80, "stored": 0}


@pytest.mark.parametrize(
    "flags", [("-O", "size"), ("-g",), ("--macro", "y=z"), ("--target-env", "vulkan1.2")]
)
def test_other_flags_give_the_bytes_of_a_build_without_it(machine, tmp_path, flags):
    remote = ("--remote-cache", tmp_path / "remote", "--only", "mid*")
    machine().build(*remote)
    first, second, alone = machine(), machine(), machine()
    assert first.build(*remote, *flags)["compiled"] == 9
    assert second.build(*remote, *flags)["compiled"] == 0
    alone.build("--only", "mid*", *flags)
    assert tree(first.output) == tree(second.output) == tree(alone.output)


def test_another_compiler_gets_nothing(machine, tmp_path):
    remote = ("--remote-cache", tmp_path / "remote", "--only", "small*")
    machine().build(*remote)
    assert machine().build(*remote, "--compiler", "glslang")["compiled"] == 1


@pytest.mark.posix
def test_a_copy_of_the_compiler_in_another_folder_shares(machine, tmp_path):
    remote = ("--remote-cache", tmp_path / "remote", "--only", "small*")
    shutil.copytree(pinned.prefix(), tmp_path / "copy", symlinks=True)
    machine().build(*remote)
    assert machine().build(*remote, "--compiler", tmp_path / "copy/bin/glslc")["compiled"] == 0


def test_include_folders_preludes_and_calls_hold_no_absolute_path(machine, tmp_path):
    def build():
        project = machine()
        call = f"glslc -g -I'{project.root}/include' -I'{tmp_path}/sdk' -c '{project.root}/src/a.comp' -o out/a.spv"
        files = {
            "include/value.h": "#include <sdk.h>\n",
            tmp_path / "sdk/sdk.h": "#define VALUE 1.0\n",
            "prelude.h": "#define OTHER 2.0\n",
            "src/a.comp": "#version 450\n#include <value.h>\nvoid main() { float x = VALUE + OTHER; }\n",
            "calls.json": json.dumps([{"directory": str(project.root), "command": call}]),
        }
        flags = ("--commands", "calls.json", "--prelude", "prelude.h")
        return project.write(files).build(*flags, "--remote-cache", tmp_path / "remote")

    assert (build()["compiled"], build()["compiled"]) == (1, 0)


@pytest.mark.parametrize("way", ["calls", "params entries"])
def test_many_sources_with_one_name(project, tmp_path, way):
    flags = ["--remote-cache", tmp_path / "remote"]
    if way == "calls":
        project.write(
            {f"s{n}/main.comp": f"#version 450\nvoid main() {{ int x = {n}; }}" for n in range(20)}
        )
        calls = [
            {"directory": str(project.root), "command": f"glslc -c s{n}/main.comp -o k{n}.spv"}
            for n in range(20)
        ]
        project.write({"calls.json": json.dumps(calls)})
        flags += ["--commands", "calls.json"]
    else:
        entries = (
            f"k{n}: {{glsl: main.comp, macros: true, shader_variants: [{{NAME: k{n}, V: {n}}}], parameter_names_with_default_values: {{V: 0}}}}"
            for n in range(20)
        )
        project.write(
            {
                "templates/main.comp": "#version 450\nvoid main() { int x = V; }",
                "templates/all.yaml": "\n".join(entries),
            }
        )
    assert project.build(*flags)["compiled"] == 20
    assert project.build(*flags, "--cache-dir", tmp_path / "other")["compiled"] == 0


def test_a_build_of_some_variants_evicts_nothing(machine, tmp_path):
    remote = ("--remote-cache", tmp_path / "remote")
    machine().build(*remote, "--only", "mid*")
    (path,) = (tmp_path / "remote/indexes").iterdir()

    def listed():
        return packs.decode(path.read_bytes(), packs.Index)

    index = {"0" * 32: [f"{n:08x}" for n in range(3000)], **listed()}
    path.write_bytes(packs.encode(index))
    machine().build(*remote, "--only", "mid_1", "-g")
    assert listed().keys() > index.keys()
    machine().build(*remote, "-O", "size")
    assert "0" * 32 not in listed()


def test_warnings_come_back_at_their_line_and_errors_are_not_stored(machine, tmp_path):
    def build():
        project = machine().replace(
            "templates/mid.glslt", "#include", "#extension GL_NO_such : warn\n#include"
        )
        project.replace("templates/small.glslt", "y[0] =", "nothing =")
        return project.fails("--remote-cache", tmp_path / "remote")

    said = build()
    assert "templates/mid.glslt:2: warning" in said and "templates/small.glslt:4: error" in said
    assert build() == said
    assert machine().build("--remote-cache", tmp_path / "remote")["compiled"] == 10


@pytest.mark.parametrize("way", ["flag", "environment", "check"])
def test_read_only_stores_nothing(machine, relay, way):
    project = machine()
    if way == "check":
        project.fails("--check")
        assert not (project.cache / "objects").exists()
    elif way == "flag":
        project.build("--remote-read-only")
    else:
        project.build(env={"SHADERGEN_REMOTE_READ_ONLY": "1"})
    assert {method for method, _ in relay.requests} == {"GET"}


def test_empty_text_switches_it_off_and_outdates_nothing(machine, relay):
    project = machine()
    assert "remote" not in project.build("--remote-cache", "")
    record = next((project.cache / "builds").iterdir()).stat().st_ino
    assert project.build()["remote"] == {"fetched": 0, "stored": 0}
    assert next((project.cache / "builds").iterdir()).stat().st_ino == record
    assert relay.requests == []


def test_a_folder_in_the_settings_is_relative_to_them(machine):
    project = machine().replace("shadergen.toml", "optimize", 'remote_cache = "shared"\noptimize')
    run([sys.executable, "-m", "shadergen", "build"], project.root / "params", env=project.env)
    assert len(list((project.root / "shared/packs").iterdir())) == 4


def test_the_summary_and_doctor_tell_what_it_gave(machine, relay):
    assert machine().run("build").stdout.endswith("; remote cache: 0 fetched, 80 stored\n")
    project = machine()
    assert project.run("build").stdout.endswith("; remote cache: 80 fetched, 0 stored\n")
    said = project.run("doctor").stdout
    assert "s3://shaders/team (can be read and written)" in said
    assert "the last build that asked it fetched 80 shaders and stored 0" in said
    facts = json.loads(project.run("doctor", "--json", "--remote-read-only").stdout)["remote_cache"]
    assert (facts["readable"], facts["writable"], facts["problem"]) == (True, False, None)


def test_a_web_server_that_wants_a_token(machine, tmp_path):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            return super().do_GET() if self.path.endswith("?token=x") else self.send_error(403)

    machine().build("--remote-cache", tmp_path / "remote")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/remote/?token=x"
        result = machine().build("--remote-cache", url)
        server.shutdown()
    assert (result["compiled"], result["diagnostics"]) == (0, [])


def test_a_program_keeps_its_own_fsspec(machine):
    program = """
import fsspec, shadergen
from fsspec.implementations.local import LocalFileSystem

class Ours(LocalFileSystem):
    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("ours://"))

fsspec.register_implementation("ours", Ours)
for url in ("ours://kept", "memory://kept"):
    for cache in "ab":
        result = shadergen.build(remote_cache=url, cache_dir=url[0] + cache, only=["mid*"])
        print(result.compiled, result.fetched, result.stored)
"""
    project = machine()
    printed = run([sys.executable, "-c", program], project.root, env=project.env).stdout
    assert printed == "9 0 9\n0 9 0\n" * 2


def test_a_build_without_them_imports_none_of_it(machine):
    program = "import shadergen, sys; shadergen.build(); print(*sys.modules)"
    project = machine()
    modules = run([sys.executable, "-c", program], project.root, env=project.env).stdout.split()
    assert "shadergen.builder.making" in modules
    unwanted = (
        "fsspec",
        "dask",
        "distributed",
        "shadergen.store.remote",
        "shadergen.cluster",
        "asyncio",
    )
    assert [name for name in modules if name.startswith(unwanted)] == []
