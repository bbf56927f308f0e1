import itertools
import shutil
from contextlib import closing

import pytest

from servers import DaskCluster, Relay, S3Server, s3_environment
from support import Project, tree

_BODY = """
#version 450
#include "common.glslh"
layout(binding = 0) buffer Out { float y[]; };
void main() { y[0] = twice(float(${V})) + %d.0; }
"""
_PARAMS = "%s: {generate_variant_forall: {V: [RANGE: [1, %d]]}, shader_variants: [NAME: %s]}"
_SIZES = {"big": 70, "mid": 9, "small": 1}


@pytest.fixture(scope="session")
def original(toolchain, tmp_path_factory):
    """80 shaders of three templates, and the output of an optimized build on one machine."""
    scratch = tmp_path_factory.mktemp("original")
    project = Project(scratch / "project", scratch / "cache")
    files = {
        "shadergen.toml": 'optimize = "performance"\n[limits]\nnetwork_seconds = 120\n',
        "templates/common.glslh": "float twice(float x) { return x * 2.0; }\n",
    }
    for name, size in _SIZES.items():
        files[f"templates/{name}.glslt"] = _BODY % size
        files[f"params/{name}.yaml"] = _PARAMS % (name, size, name)
    assert project.write(files).build()["compiled"] == 80
    return project


@pytest.fixture(scope="session")
def plain_output(original):
    return tree(original.output)


@pytest.fixture
def machine(original, tmp_path):
    """Gives a new checkout each time, at another depth and with an empty local cache."""
    numbers = itertools.count(1)

    def checkout():
        number = next(numbers)
        root = tmp_path.joinpath(*[f"machine {number}"] * number)
        shutil.copytree(original.root, root, ignore=shutil.ignore_patterns("generated"))
        return Project(root, tmp_path / f"cache{number}")

    return checkout


@pytest.fixture
def s3(tmp_path):
    server = S3Server(tmp_path / "s3")
    yield server
    server.stop()


@pytest.fixture
def relay(s3, monkeypatch):
    """Every build of the test has the remote cache, behind this."""
    with closing(Relay(s3)) as relay:
        for name, value in s3_environment(relay.port).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("SHADERGEN_REMOTE_CACHE", "s3://shaders/team")
        yield relay


@pytest.fixture
def cluster(toolchain, tmp_path):
    """A scheduler without workers."""
    with closing(DaskCluster(tmp_path / "dask")) as cluster:
        yield cluster
