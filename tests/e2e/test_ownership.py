"""A file is removed or replaced only where its content shows that a build wrote it."""

import json
import shutil

import pytest

from support import FILL, TWO, tree

PLAIN = "#version 450\nvoid main() {}\n"
LIST = "generated/.shadergen-files"
SCRIPTS_CPP = 'api::shader_registry().register_shader(api::ShaderInfo("k", k_bin));\n'


@pytest.mark.parametrize("name", ["manifest.json", "glsl/k.glsl", "spv/k.spv"])
@pytest.mark.parametrize("way", ["clean", "rm"])
def test_a_new_file_under_an_old_name_is_the_users(project, name, way):
    project.write({"templates/k.glsl": PLAIN}).build()
    project.run("clean") if way == "clean" else shutil.rmtree(project.output)
    project.write({f"generated/{name}": "mine"})
    assert f"{name}: error: the build would overwrite" in project.fails()
    project.run("clean")
    assert (project.output / name).read_text() == "mine"


def test_a_source_that_moves_to_where_an_output_was_stays(project):
    project.write({"templates/k.glsl": PLAIN, "templates/other.glsl": PLAIN}).build("-o", ".")
    project.run("clean", "-o", ".")
    (project.root / "glsl").mkdir()
    (project.root / "templates/k.glsl").rename(project.root / "glsl/k.glsl")
    project.build("-o", ".")
    project.run("clean", "-o", ".")
    assert (project.root / "glsl/k.glsl").read_text() == PLAIN


def test_an_output_that_was_edited_is_not_removed(project):
    project.write({f"templates/{name}.glsl": PLAIN for name in "abc"}).build()
    project.write({"generated/glsl/a.glsl": "mine", "generated/glsl/b.glsl": "mine too"})
    (project.root / "templates/a.glsl").unlink()
    (note,) = project.build()["diagnostics"]
    assert note["path"] == "generated/glsl/b.glsl" and project.glsl("b") == PLAIN
    project.run("clean")
    kept = note["message"].rpartition("generated/")[2]
    assert tree(project.output) == {"glsl/a.glsl": b"mine", kept: b"mine too"}


def conflict(text):
    lines = text.splitlines(keepends=True)
    return b"".join([b"<<<<<<< HEAD\n", *lines[::2], b"=======\n", *lines[1::2], b">>>>>>> b\n"])


def one_side(text):
    return b"".join(line for line in text.splitlines(True) if b"k_2." not in line)


@pytest.mark.parametrize("spoil", [conflict, one_side, lambda text: b"", lambda text: b"\xff?"])
def test_stale_files_go_whatever_became_of_the_list(project, spoil):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build("--cpp-shards", "2")
    project.write({LIST: spoil((project.root / LIST).read_bytes()), "generated/spv/mine.spv": "x"})
    shutil.rmtree(project.cache)
    project.write({"params/k.yaml": TWO.replace("2", "3")})
    assert "no longer built" in project.fails("--check")
    project.build()
    project.build("-o", "fresh")
    if spoil is not conflict:  # digests are missing, so copies are kept
        shutil.rmtree(project.output / ".shadergen-kept")
    assert tree(project.output) == {**tree(project.root / "fresh"), "spv/mine.spv": b"x"}


def test_an_output_that_git_gave_other_line_ends(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build()
    texts = {n: d for n, d in tree(project.output).items() if not n.endswith((".spv", ".bin"))}
    project.write({f"generated/{n}": d.replace(b"\n", b"\r\n") for n, d in texts.items()})
    shutil.rmtree(project.cache)
    project.write({"params/k.yaml": TWO.replace("2", "3")}).build()
    project.build("-o", "fresh")
    assert tree(project.output) == tree(project.root / "fresh")


@pytest.mark.parametrize(
    ("there", "taken"),
    [
        ({"out/k.glsl": "mine"}, False),
        ({"out/spv.cpp": "mine"}, False),
        ({"out/k.glsl": "mine", "out/spv.cpp": SCRIPTS_CPP.replace('"k"', '"other"')}, False),
        ({"out/k.glsl": "old", "out/k.spv": "old", "out/spv.cpp": SCRIPTS_CPP}, True),
        ({"out/k.glsl": "old", "tmp/k.glsl": "old"}, True),
    ],
)
def test_the_drop_in_replaces_only_the_scripts_files(project, there, taken):
    project.write({"glsl/k.glsl": PLAIN, **there})
    project.run("gen-vulkan-spv", "-i", "glsl", "-o", "out", "-t", "tmp", status=0 if taken else 1)
    name = next(iter(there))
    assert (project.root / name).read_text() == (PLAIN if taken else "mine")


def test_emptying_the_cache_spares_files_that_only_look_like_entries(project):
    project.write({"templates/k.glsl": PLAIN}).build("--cache-dir", "c")
    mine = {f"{folder}/{'ab' * 16}.bin": b"ab" * 16 for folder in ("objects/a", "builds")}
    mine["objects/usage"] = b"mine"
    project.write({f"c/{name}": data for name, data in mine.items()})
    done = project.run("clean", "--cache", "--cache-dir", "c", "--json")
    assert json.loads(done.stdout)["cache_bytes"] > 0 and tree(project.root / "c") == mine


def test_the_records_of_builds_count_towards_the_size_of_the_cache(project):
    project.write({"templates/k.glsl": PLAIN, "shadergen.toml": "cache_size = 12000"})
    for number in range(8):
        project.build("-o", f"out{number}")
        assert 0 < sum(map(len, tree(project.cache / "builds").values())) <= 12000
