"""A build that succeeds gives what a build from nothing would."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import shadergen
from support import FILL, TWO, Project, command, run, tree

BODY = "layout(binding = 0) buffer O { float y[]; };\nvoid main() { y[0] = H + %s; }\n"
CONTENTS = {
    "templates/a.glslt": [f'#include "h.h"\n{BODY % v}' for v in ("1", "2", "$V", "oops", "$G")],
    "templates/sub/b.glsl": [f'#version 450\n#include "h.h"\n{BODY % v}' for v in ("1", "2", "$G")],
    "templates/c.glslt": ['{% include "part.jinja" %}'],
    "templates/part.jinja": ["void main() {}\n", "void main() { int x = 1; }\n"],
    "templates/h.h": [
        "#define H 1",
        "#define H \\\n  2",
        '#include "deep.h"',
        '#inc\\\nlude \\\n  "deep.h"',
        '// hidden \\\n#include "deep.h"\n#define H 7',
        '#include "linked/../far.h"',
    ],
    "templates/sub/h.h": ["#define H 3", "#define H $G"],
    "templates/deep.h": ["#define H 4", "#define H 5"],
    "extra/deep.h": ["#define H 6"],
    "one/far.h": ["#define H 8", "#define H 9"],
    "two/far.h": ["#define H 10", "#define H 11"],
    "params/a.yaml": [TWO.replace("k:", "a:"), TWO.replace("k:", "a:").replace("2", "3"), "a: ["],
}
FLAGS = st.fixed_dictionaries(
    {"defines": st.sampled_from([{"G": 1}, {"G": 2}])},
    optional={
        "optimize": st.just("size"),
        "debug": st.just(True),
        "compress": st.just(True),
        "cpp_shards": st.integers(1, 2),
        "name": st.just("other"),
        "only": st.just(["a*"]),
        "target_env": st.just("vulkan1.2"),
    },
)
USERS_NAMES = st.sampled_from(
    [
        "manifest.json",
        "glsl/a_3.glsl",
        "glsl/c.glsl",
        "spv/b.spv",
        "other.h",
        "other_spirv_0.cpp",
        "notes",
    ]
)
SPOILED_LISTS = [
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: b"<<<<<<< HEAD\n" + text + b"=======\n" + text[:200] + b"\n>>>>>>> other\n",
    lambda text: b"",
    lambda text: bytes(len(text)),
]
LINKS = [
    ("templates/linked", "../one/inner"),
    ("templates/linked", "../two/inner"),
    ("templates/h.h", "../one/far.h"),
    ("templates/h.h", "linked/../far.h"),
    ("templates/sub/h.h", "../../two/far.h"),
    ("templates/deep.h", "nowhere"),
]
names = st.sampled_from(sorted(CONTENTS))


class Editing(RuleBasedStateMachine):
    good_builds = 0

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.project = Project(self.scratch / "project", self.scratch / "cache")
        self.project.write({name: texts[0] for name, texts in CONTENTS.items()})
        self.flags = {"defines": {"G": 1}}
        self.output = self.project.output
        self.users_files = {}
        self.edits = {}  # of outputs, by path
        self.project.write({"one/inner/notes": "", "two/inner/notes": ""})
        self.link(("templates/linked", "../one/inner"))

    def teardown(self):
        shutil.rmtree(self.scratch)

    @rule(name=names, choice=st.integers(0, 9))
    def edit_and_hide_it(self, name, choice):
        self.project.write({name: CONTENTS[name][choice % len(CONTENTS[name])]})
        os.utime(self.project.root / name, ns=(0, 0))

    @rule(name=names)
    def delete(self, name):
        (self.project.root / name).unlink(missing_ok=True)

    @rule(
        name=names,
        folder=st.sampled_from(["templates", "templates/sub", "params"]),
        stem=st.sampled_from(["", "x"]),
    )
    def rename(self, name, folder, stem):
        if (path := self.project.root / name).exists():
            path.replace(self.project.root / folder / f"{stem}{path.name}")

    @rule(link=st.sampled_from(LINKS))
    def link(self, link):
        name, target = link
        (self.project.root / name).unlink(missing_ok=True)
        (self.project.root / name).symlink_to(target)

    @rule()
    def lose_the_cache(self):
        shutil.rmtree(self.project.cache, ignore_errors=True)

    def outputs(self):
        paths = (self.output / name for name in sorted(tree(self.output)) if name[0] != ".")
        return [path for path in paths if path not in self.users_files]

    @rule(pick=st.integers(0, 999), ending=st.sampled_from([b"", b"// mine"]), forget=st.booleans())
    def copy_an_output(self, pick, ending, forget):
        if paths := self.outputs():
            path = paths[pick % len(paths)]
            copy = path.with_stem(f"{path.stem}_{70 + len(self.users_files)}")
            self.users_files[copy] = path.read_bytes() + ending
            copy.write_bytes(self.users_files[copy])
        if forget:
            self.lose_the_cache()

    @rule(pick=st.integers(0, 999))
    def edit_an_output(self, pick):
        if paths := self.outputs():
            path = paths[pick % len(paths)]
            self.edits[path] = path.read_bytes() + b"// mine"
            path.write_bytes(self.edits[path])

    @rule(flags=FLAGS)
    def change_flags(self, flags):
        self.flags = flags

    @rule(cache=st.booleans(), pick=st.integers(0, 999), remove=st.booleans())
    def damage(self, cache, pick, remove):
        folder = self.project.cache if cache else self.output
        spared = {*self.users_files, *self.edits, *folder.glob(".shadergen-kept/**/*")}
        files = (p for p in folder.rglob("*") if p.is_file() and p not in spared)
        if paths := sorted(p for p in files if p.stat().st_size):
            path = paths[pick % len(paths)]
            before = path.stat()
            path.write_bytes(path.read_bytes()[:-1] + b"\x7f")
            path.unlink() if remove else os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    @rule(name=st.sampled_from(["generated", "other"]))
    def change_the_output(self, name):
        self.output = self.project.root / name

    @rule(cache=st.booleans(), then=st.none() | USERS_NAMES)
    def clean(self, cache, then):
        command(
            "clean", f"-o{self.output}", f"--cache-dir={self.project.cache}", *["--cache"] * cache
        )
        self.no_edit_is_lost()
        if then:
            self.add_a_users_file(then)

    @rule(name=USERS_NAMES)
    def add_a_users_file(self, name):
        path = self.output / name
        if not path.exists():
            self.users_files[path] = f"mine {len(self.users_files)}".encode()
            self.project.write({path: self.users_files[path]})

    @rule(spoil=st.sampled_from(SPOILED_LISTS), forget=st.booleans())
    def damage_the_list(self, spoil, forget):
        if (path := self.output / ".shadergen-files").exists():
            path.write_bytes(spoil(path.read_bytes()))
        if forget:
            shutil.rmtree(self.project.cache / "builds", ignore_errors=True)

    def no_edit_is_lost(self):
        """After a command that succeeded, an edited file that is still there is the user's."""
        for path in [path for path in self.edits if self.output in path.parents]:
            content = self.edits.pop(path)
            if path.exists() and path.read_bytes() == content:
                self.users_files[path] = content
            else:
                assert content in tree(self.output / ".shadergen-kept").values()

    def build(self, output, cache):
        root = self.project.root
        places = {"output": output, "cache_dir": cache, "include_dirs": [root / "extra"]}
        try:
            shadergen.build(
                root / "templates", root / "params", config=False, **places, **self.flags
            )
        except shadergen.BuildError as error:
            return error
        if output == self.output:
            self.no_edit_is_lost()
        built = tree(output).items()
        return {
            name: data
            for name, data in built
            if output / name not in self.users_files and not name.startswith(".shadergen-kept")
        }

    @invariant()
    def a_build_equals_a_clean_one(self):
        before = tree(self.output)
        result = self.build(self.output, self.project.cache)
        assert {path: path.read_bytes() for path in self.users_files} == self.users_files
        if isinstance(result, Exception) and "would overwrite" in str(result):
            in_the_way = Path(result.diagnostics[-1].where.path)
            del self.users_files[in_the_way]
            in_the_way.unlink()
            return self.a_build_equals_a_clean_one()
        with tempfile.TemporaryDirectory() as clean:
            expected = self.build(Path(clean, "out"), Path(clean, "cache"))
        if isinstance(result, Exception):
            assert str(result) == str(expected) and tree(self.output) == before
        else:
            assert result == expected
            Editing.good_builds += 1
        return None


def test_random_histories():
    from hypothesis.stateful import run_state_machine_as_test

    examples = int(os.environ.get("HISTORIES", "8"))
    run_state_machine_as_test(
        Editing, settings=settings(max_examples=examples, stateful_step_count=10)
    )
    assert Editing.good_builds > 2 * examples


def test_a_header_that_would_now_be_found_instead(project):
    files = {"templates/k.glslt": '#include "n.txt"\nvoid main() {}', "b/n.txt": "", "a/other": ""}
    project.write(files).build("-I", "a", "-I", "b")
    project.write({"a/n.txt": "layout(local_size_x = 5) in;"}).build("-I", "a", "-I", "b")
    assert project.registry().shader("k").local_size[0] == 5


def test_unchanged_files_are_not_rewritten(project):
    def times():
        return {name: (project.output / name).stat().st_mtime_ns for name in tree(project.output)}

    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build()
    before = times()
    project.write({"templates/k.glslt": FILL + "// a comment\n"}).build()
    changed = {name for name, time in times().items() if time != before[name] and name[0] != "."}
    assert changed == {"glsl/k_1.glsl", "glsl/k_2.glsl"}


def test_another_shadergen_builds_again(project, tmp_path):
    project.write({"templates/k.glslt": "void main() {}"}).build()
    copy = shutil.copytree(Path(shadergen.__file__).parent, tmp_path / "site/shadergen")
    assert project.build(env={"PYTHONPATH": str(copy.parent)})["compiled"] == 0
    (copy / "spirv/reflect.py").write_text((copy / "spirv/reflect.py").read_text() + "# new\n")
    assert project.build(env={"PYTHONPATH": str(copy.parent)})["compiled"] == 1


def test_a_build_with_nothing_to_do_imports_no_stage(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build()
    arguments = [sys.executable, "-X", "importtime", "-m", "shadergen", "build"]
    imported = {
        line.split()[-1]
        for line in run(arguments, project.root, env=project.env).stderr.splitlines()
    }
    assert "click" in imported and not imported & {
        "jinja2",
        "yaml",
        "rich",
        "filelock",
        "shadergen.builder.making",
        "shadergen.emit.writer",
        "shadergen.link",
    }
