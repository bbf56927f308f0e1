"""examples/renderer, by the commands of its README."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np

from support import REPOSITORY, run

LAYER = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "VK_LAYER_VALIDATE_SYNC": "1"}


@contextmanager
def running(program, folder, env):
    """Gives a function from tags to the app's answer and its picture. The layer would add lines."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([folder / program], cwd=folder, env=env, text=True, **pipes) as app:

        def draw(tags):
            print(tags, file=app.stdin, flush=True)
            said = app.stdout.readline().strip()
            pixels = (folder / "frame.ppm").read_bytes().partition(b"\n")[2]
            return said, np.frombuffer(pixels, "u1").reshape(64, 64, 3)

        yield draw
        assert (app.communicate("")[0], app.returncode) == ("", 0)


def test_it_draws_reloads_and_ships_less(project, current_vulkan):
    ignored = shutil.ignore_patterns("generated", "shipped", "used.txt")
    shutil.copytree(
        REPOSITORY / "examples/renderer", project.root, dirs_exist_ok=True, ignore=ignored
    )
    (commands,) = re.findall("```sh\n(.*?)```", (project.root / "README.md").read_text(), re.S)
    env = {**current_vulkan, **LAYER, "SHADERGEN_CACHE_DIR": str(project.cache)}
    for command in commands.splitlines():
        strict = " -Wall -Wextra -Werror" * command.startswith("g++")
        assert "warning" not in run(["sh", "-c", command + strict], project.root, env=env).stderr

    with running("develop", project.root, env) as draw:
        said, plain = draw("")
        assert said == "drew catchall" and plain.sum() == plain[16:48, 16:48, 0].sum() == 255 * 1024
        assert np.array_equal(draw("move")[1], np.roll(plain, 16, axis=1))
        assert draw("stripes")[1][32, 16:24, 1].tolist() == [0] * 4 + [255] * 4
        said, foggy = draw("lit fog")
        assert said == "drew fog+lit" and foggy[32, 32].tolist() == [153, 51, 51]

        project.replace("templates/surface.frag", "vec3(1, 0, 0)", "vec3(0, 0, 1)").build()
        said, blue = draw("")
        assert said == "8 reloaded, drew catchall" and np.array_equal(blue, plain[..., ::-1])
        project.replace("templates/surface.frag", "Light sun;", "Light moon, sun;").build()
        said, kept = draw("lit fog")
        assert said == "4 need a restart, drew fog+lit" and np.array_equal(kept, foggy[..., ::-1])

    with running("ship", project.root, env) as draw:
        assert np.array_equal(draw("lit fog")[1], foggy)
        assert draw("lit")[0] == "surface_frag_lit was not shipped"
    develop, ship = ((project.root / name).read_bytes() for name in ("develop", "ship"))
    assert (develop.count(b"GLSL.std.450"), ship.count(b"GLSL.std.450")) == (12, 2)
    assert len(ship) < len(develop) and b"manifest.json" not in ship
