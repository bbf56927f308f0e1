import textwrap

import pytest

from fuzz import MemoryFiles
from shadergen.diagnostics import Report
from shadergen.inputs.discovery import Listing
from shadergen.inputs.settings import load_settings
from shadergen.inputs.variants import load_variants
from shadergen.render.memo import Memo
from shadergen.render.renderer import Renderer
from shadergen.render.search import Search


@pytest.fixture
def render():
    """Load and render one template in memory: {shader: Rendered}."""

    def run(template, params="", ending="glsl", others=None, **flags):
        settings, report = load_settings({"config": False, "sources": ["/p"], **flags}), Report()
        texts = {f"k.{ending}": template, "k.yaml": textwrap.dedent(params), **(others or {})}
        files = MemoryFiles({f"/p/{name}": text.encode() for name, text in texts.items()})
        search = Search(files, settings, [])
        renderer = Renderer(settings, search, Memo(settings, {}), report)
        listing = Listing([], [f"/p/k.{ending}"], [], ["/p/k.yaml"], [])
        variants = load_variants(listing, files, settings, renderer.variables, search.find, report)
        report.stop_on_errors()
        return {variant.name: renderer.render(variant) for variant in variants}

    return run
