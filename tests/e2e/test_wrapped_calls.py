"""An entry of a compilation database that names a compiler is built or reported."""

import json
import random
import re

import pytest

import shadergen
from shadergen.calls.shell import commands_of
from support import run, tree, warnings_of

SOURCE = (
    "#version 450\n#include <h.h>\nlayout(binding = 0) buffer Y { int y[]; };\n"
    "void main() { y[0] = H; }\n"
)
FILES = {"k.comp": SOURCE, "h.h": "#define H 1\n", "x/k.comp": SOURCE, "x/h.h": "#define H 2\n"}
CALL = "glslc -I. k.comp"
# @ stands for the output.
RUN_BY_SH = [
    f"sh -c '{CALL} -o @'",
    f'/bin/bash -euo pipefail -c "cd x; {CALL} -o @"',
    f"""sh -c "sh -c 'cd x && {CALL} -o -'" > @""",
    f"sh -c 'cd x'; {CALL} -o @",
    f"(cd x && true) && {CALL} -o @",
    f"(cd x;{CALL} -o @)",
    f"bash -c 'pushd x; popd; {CALL} -o @'",
    f"cmake -E chdir x {CALL} -o @",
    f"cmake -E env --unset=A B=1 -- cmake -E time {CALL} -o @",
    f"env -u A B=$HOME {CALL} -o @",
    f"env -C x {CALL} -o @",
    f"env --chdir=x {CALL} -o @",
    f"env -C x true && nice -n 5 timeout -s KILL -k 1 9.5m {CALL} -o @",
    f"mkdir -p o\n{CALL} -o @\n",
    f"# it's glslc\ncd x\n{CALL} \\\n -o @ # done",
    f"true & {CALL} -o @",
    f"if true; then {{ {CALL} -o @; }} fi",
    f"{CALL} -o @ 2>&1 | cat",
    f"{CALL} 2>log -o - 1>@",
    f"""{CALL} '-DA=(1)' -DB=\\; "-DC=a b" -o @""",
    f"cmake -E echo 'run glslc' && {CALL} -o @ && spirv-val @",
    "cp k.comp 'a$b.comp' && glslc -I. a\\$b.comp -o @",
]


def database(project, *commands, directory="."):
    entries = [
        {"directory": directory, "arguments" if isinstance(each, list) else "command": each}
        for each in commands
    ]
    project.write({**FILES, "calls.json": json.dumps(entries, indent=1)})
    return "--commands", "calls.json"


def run_and_compare(project, commands, directory="."):
    commands = [each.replace("@", f"{number}.spv") for number, each in enumerate(commands)]
    flags = database(project, *commands, directory=directory)
    for command in commands:
        run(["sh", "-c", command], project.root / directory)
    made = {path.name: path.read_bytes() for path in project.root.rglob("*.spv")}
    assert project.build(*flags)["diagnostics"] == []
    assert tree(project.output / "spv") == made and len(made) == len(commands)


@pytest.mark.posix
def test_a_wrapped_call_gives_the_bytes_that_the_shell_gets(project):
    run_and_compare(project, RUN_BY_SH)


@pytest.mark.windows
def test_launchers_and_shells_of_other_machines(project):
    commands = [
        f"ccache {CALL} -o a.spv",
        f"cmd /c {CALL} -o b.spv",
        r'C:\Windows\system32\cmd.exe /C "cd /D x && "C:\My SDK\glslc.exe" -I. "k.comp" -o c.spv"',
        ["cmd.exe", "/d", "/c", f"cd x & call {CALL} -o d.spv"],
        ["cmd", "/c", "glslc", "-I.", "-DA=a b", "k.comp", "-o", "e.spv"],
        ["sh", "-c", f"cd x\r\n{CALL} -o f.spv\r\n"],
        ["c++", "-Ivendor/glslang", "-c", "glslc.cc"],
    ]
    assert project.build(*database(project, *commands))["diagnostics"] == []
    built = tree(project.output / "spv")
    assert built["a.spv"] == built["b.spv"] == built["e.spv"] != built["c.spv"]
    assert built["c.spv"] == built["d.spv"] == built["f.spv"]


def test_what_is_not_built_is_reported_at_its_line_in_every_build(project):
    said = {
        f"python wrap.py {CALL} -o b.spv": "behind python",
        "echo k.comp | xargs /sdk/glslangValidator -V": "behind xargs",
        f"echo '{CALL} -o c.spv' | sh": "behind echo",
        "./glslc-2024.sh k.comp": "behind glslc-2024.sh",
        "CC=glslc; $CC k.comp": "behind CC=glslc",
        f"{CALL} -o - | xxd -i > d.h": "writes no file",
        f"{CALL} -o a.spv && nice spirv-opt -O a.spv -o a.spv": "spirv-opt",
        "spirv-remap --strip-all -i a.spv -o out": "spirv-remap",
    }
    flags = database(project, *said, f"python wrap.py {CALL} -o e.spv")
    for result in (project.build(*flags), project.build(*flags)):
        found = sorted(result["diagnostics"], key=lambda each: each["line"])
        assert [each["line"] for each in found] == list(range(3, 35, 4))
        assert all(map(re.search, said.values(), (each["message"] for each in found)))
        assert found[0]["notes"] == ["so it is at line 35"] and len(warnings_of(result)) == 8
    assert "spirv-opt" in project.run("adopt", "-o", "new", *flags).stderr


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (f"for t in 1 2; do {CALL} -DT=$t -o $t.spv; done", "would expand -DT=$t"),
        (f"sh -c '{CALL} \"$@\"' _ -o a.spv", "would expand $@"),
        (f"{CALL} `cat flags` -o a.spv", "would expand `cat"),
        (f"{CALL} -I ~/inc -o a.spv", "would expand ~/inc"),
        (f'cd "$DIR" && {CALL} -o a.spv', "would expand"),
        (f"cmd /c {CALL} -DT=%T% -o a.spv", "would expand -DT=%T%"),
        (f"sh -c '{CALL} -o a.spv", "a quote is never closed"),
        (f'{CALL} "-DA=' + "\\" * 80, "a quote is never closed"),
        (f"ssh host {CALL} -o a.spv", "behind ssh"),
    ],
)
def test_a_call_that_only_a_shell_could_finish_fails(project, monkeypatch, command, said):
    database(project, command)
    monkeypatch.chdir(project.root)
    with pytest.raises(shadergen.BuildError, match=f"calls.json:3: .*{re.escape(said)}"):
        shadergen.build(commands="calls.json")


@pytest.mark.posix
def test_dot_dot_follows_links_but_for_the_shells_cd(project):
    project.write({"far/k.comp": SOURCE, "far/h.h": "#define H 3\n", "far/in/keep": ""})
    (project.root / "build").symlink_to("far/in")
    (project.root / "far/in/link").symlink_to("../../x")
    commands = [
        "glslc -I.. ../k.comp -o @",
        "glslc -Ilink/.. ../k.comp -o @",
        f"cd .. && {CALL} -o @",
        f"cd link && cd ../.. && {CALL} -o @",
        f"cd -P link/.. && {CALL} -o @",
        f"env -C link/.. {CALL} -o @",
    ]
    run_and_compare(project, commands, "build")
    script = "cd x && glslc -I../build/.. ../build/../k.comp -o ../build/../a.spv"
    assert "1 of 1" in project.run("adopt", "-o", "new", "--", "sh", "-c", script).stdout


@pytest.mark.posix
@pytest.mark.parametrize("output", ["-o - | cat >> all.inc", "-o one.spv"])
def test_adopt_keeps_calls_that_happen_to_give_equal_bytes(project, output):
    project.write({**FILES, "twin.comp": SOURCE})
    calls = ["-DA=2 k.comp", "-DA=3 k.comp", "-DA=2 twin.comp", "-DA=2 k.comp"]
    project.run("adopt", "--", "sh", "-c", "\n".join(f"glslc -I. {c} {output}" for c in calls))
    assert project.registry().names() == ["k_2", "k_3", "twin_2"]


@pytest.mark.posix
def test_words_are_unquoted_as_sh_does():
    draw = random.Random(1)
    parts = [
        "a",
        "#",
        "\\ ",
        "\\;",
        "\\\\",
        "\\'",
        "\\$",
        "''",
        "'\\ \"$;'",
        '"\\a\\"\\$ \'|"',
        "\\\n",
    ]
    words = ["x" + "".join(draw.choices(parts, k=4)) for _ in range(200)]
    line = f"printf '%s\\0' {' '.join(words)}"
    (command,) = commands_of(line, "/")
    assert command.words[2:] == run(["sh", "-c", line]).stdout.split("\0")[:-1]
