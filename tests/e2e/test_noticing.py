"""`--watch` and the depfile notice whatever gives a path another meaning."""

import os
import shutil

import pytest

from support import run, watching


def shader(include):
    return {"templates/k.glslt": f'#include "{include}"\nvoid main() {{ int v = V; }}\n'}


def header(value):
    return f"#define V {value}\n"


def link(path, target):
    """Make or retarget a link in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(".link")
    temporary.symlink_to(target)
    temporary.replace(path)


def test_watch_sees_a_missing_include_appear_above(project):
    project.write({**shader("../shared/v.h"), "shared/other.h": ""})
    with watching(project) as expect:
        expect("1 error")
        project.write({"shared/v.h": header(1)})
        expect("): k")


def test_watch_follows_an_include_folder(project):
    vendor = project.root.parent / "far" / "vendor"
    project.write(shader("v.h"))
    with watching(project, "-I", vendor / "_inc") as expect:
        expect("1 error")
        project.write({vendor / "_inc/v.h": header(1)})
        expect("): k")
        shutil.rmtree(vendor / "_inc")
        expect("1 error")
        project.write({vendor / "_inc/v.h": header(2)})
        expect("): k")
        project.write({vendor.with_name("next") / "_inc/v.h": header(3)})
        vendor.rename(vendor.with_name("old"))
        vendor.with_name("next").rename(vendor)
        expect("): k")
        project.write({vendor / "_inc/v.h": header(4)})
        expect("): k")


@pytest.mark.posix
def test_watch_sees_new_folders(project):
    project.write({"templates/k.glslt": "void main() {}"})
    with watching(project) as expect:
        expect("): k")
        project.write({"templates/_private/a.glslt": "void main() {}"})
        expect("): a")
        link(project.root / "templates/later", "../../outside")
        expect("2 shaders")
        project.write({"../outside/b.glslt": "void main() {}"})
        expect("): b")


# The links that lead the build to the folder `one`. The last of them is retargeted to `two`.
LINKS = {
    "a header": {"inc/v.h": "../store/one/v.h"},
    "the second link of a chain": {"inc/v.h": "../hop/v.h", "hop/v.h": "../store/one/v.h"},
    "an include folder": {"inc": "store/one"},
    "a folder in a link's target": {"inc": "hop/current", "hop/current": "../store/one"},
    "a source folder": {"templates": "hop/current", "hop/current": "../store/one"},
    "a folder among the sources": {"templates/sub": "../hop/c", "hop/c": "../store/one"},
    "the settings": {"shadergen.toml": "store/one/settings.toml"},
}


@pytest.fixture(params=LINKS)
def retarget(request, project):
    """Sets up a project with links, and gives a function that retargets one."""
    links = LINKS[request.param]
    for value, name in enumerate(("one", "two")):
        project.write(
            {
                f"store/{name}/v.h": header(value),
                f"store/{name}/k.glslt": f"void main() {{ int v = {value}; }}",
                f"store/{name}/settings.toml": f"defines.V = {value}",
            }
        )
    for path, target in links.items():
        link(project.root / path, target)
    if "shadergen.toml" in links:
        project.write({"templates/k.glslt": "void main() { int v = $V; }"})
    elif not next(iter(links)).startswith("templates"):
        project.write(shader("v.h"))
    path, target = list(links.items())[-1]
    return lambda: link(project.root / path, target.replace("one", "two"))


@pytest.mark.posix
def test_watch_sees_a_retargeted_link(project, retarget):
    with watching(project, "-I", "inc") as expect:
        expect("): k")
        retarget()
        expect("): k")


@pytest.mark.posix
def test_the_depfile_sees_a_retargeted_link(project, retarget):
    project.write({"Makefile": "stamp:\n\ttouch stamp\n-include deps.d\n", "stamp": ""})
    project.build("-I", "inc", "--depfile", "deps.d", "--depfile-target", "stamp")
    for path in (project.root, *project.root.rglob("*")):
        os.utime(path, (1e9, 1e9), follow_symlinks=False)
    run(["make", "-q"], project.root)
    retarget()
    run(["make", "-q"], project.root, status=1)


@pytest.mark.posix
def test_a_circle_of_links_does_not_stop_the_depfile(project):
    project.write({"templates/k.glslt": "void main() {}"})
    link(project.root / "templates/a", "b/x")
    link(project.root / "templates/b", "a")
    project.build("--depfile", "deps.d")
    assert "\ntemplates/k.glslt:\n" in (project.root / "deps.d").read_text()
