import textwrap

import pytest

from fuzz import render_project
from shadergen.inputs.settings import load_settings


@pytest.fixture
def render():
    """Load and render one template in memory: {shader: Rendered}."""

    def run(template, params="", ending="glsl", others=None, **flags):
        settings = load_settings({"config": False, "sources": ["/p"], **flags})
        params = params or "k: {}"  # without params, a .glsl that has no main is a header
        texts = {f"k.{ending}": template, "k.yaml": textwrap.dedent(params), **(others or {})}
        contents = {f"/p/{name}": text.encode() for name, text in texts.items()}
        return {each.variant.name: each for each in render_project(settings, contents, ending)}

    return run
