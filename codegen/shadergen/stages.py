"""The full build, in order: load, render and compile, link, emit, write."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass

from shadergen.cache import keys
from shadergen.cache.stamp import Stamp
from shadergen.cache.store import Store
from shadergen.compilation import Compilation
from shadergen.diagnostics import BuildError, Diagnostic, Report, display
from shadergen.emit import emit
from shadergen.emit.depfile import depfile
from shadergen.emit.writer import Output
from shadergen.findings import Findings
from shadergen.inputs.discovery import Listing
from shadergen.inputs.files import Files
from shadergen.inputs.ops import load_ops
from shadergen.inputs.profiles import load_profiles
from shadergen.inputs.tuning import load_tuning
from shadergen.inputs.variants import load_variants, select
from shadergen.link import link
from shadergen.model.result import BuildResult, Listener
from shadergen.model.settings import Settings
from shadergen.model.shaders import Shader
from shadergen.model.variants import Variant
from shadergen.render.memo import Memo
from shadergen.render.renderer import Renderer
from shadergen.render.search import Search
from shadergen.spirv.find import Compiler
from shadergen.storage import OWNED_LIST


@dataclass
class Stages:
    settings: Settings
    files: Files
    listing: Listing
    compiler: Compiler
    stamp: Stamp
    listener: Listener

    def run(self, check: bool, force: bool) -> BuildResult:
        settings, files, listing, report = self.settings, self.files, self.listing, Report()
        output = Output(settings, self.stamp.outputs)
        memo = Memo(settings, {} if force else self.stamp.texts)
        renderer = Renderer(settings, Search(files, settings, listing.headers), memo, report)

        variants = load_variants(listing, files, settings, renderer.variables, report)
        variants = select(variants, settings.only, report)
        ops = load_ops(listing.ops, files, settings.limits, report)
        profiles = load_profiles(settings, files, report)
        tuned = []
        with report.collecting():
            tuned = load_tuning(str(settings.tuning), files)

        store = Store(settings.cache_dir, settings.cache_size, writable=not check)
        compilation = Compilation(settings, self.compiler, store, force, self.listener.tick)
        with closing(compilation):
            shaders = self._compile(variants, renderer, compilation, report)
        self._advise(compilation, store, report)

        registry = link(settings, shaders, ops, profiles, tuned, report)
        outputs = emit(registry, settings, report)
        others = {}
        if settings.depfile:
            others[str(settings.depfile)] = depfile(
                settings, listing.folders, files.digests, files.found
            )
        report.stop_on_errors()

        before = self.stamp.inputs_by_shader if compilation.compiled else {}
        reasons = {
            n: keys.explain(compilation.inputs[n], before.get(n)) for n in compilation.compiled
        }
        diagnostics = tuple(files.quote(diagnostic, settings) for diagnostic in report)
        if check:
            output.require_current(outputs, diagnostics)
            return BuildResult(settings.output, len(shaders), len(reasons), diagnostics, reasons)
        with output.locked():
            changed = output.write(outputs, others)
            result = BuildResult(
                settings.output, len(shaders), len(reasons), diagnostics, reasons, changed
            )
            owned = [*outputs, OWNED_LIST]
            self.stamp.save_hints(compilation.inputs, memo.texts)
            self.stamp.save(result, files.digests, files.found, owned, others)
        return result

    def _compile(
        self, variants: list[Variant], renderer: Renderer, compilation: Compilation, report: Report
    ) -> list[Shader]:
        findings = Findings(variants)
        hopeless = set()
        self.listener.start(len(variants))
        for variant in variants:
            if variant.template in hopeless:
                continue
            try:
                rendered = renderer.render(variant)
            except BuildError as error:
                findings.add(variant, *error.diagnostics)
                if "[limits]" in error.diagnostics[0].hint:  # slow to reach, and the same for all
                    hopeless.add(variant.template)
            else:
                compilation.add(rendered)
        shaders = list(compilation.finish(findings))
        report.add(*findings)
        return shaders

    def _advise(self, compilation: Compilation, store: Store, report: Report) -> None:
        """Notes on this run's speed, which are not repeated when there is nothing to do."""
        if compilation.compiled and not self.compiler.batches:
            message = (
                "glslang starts anew for each shader; glslc (or --compiler pinned) is far faster"
            )
            report.add(Diagnostic(message, severity="note"))
        if store.problem:
            folder = display(self.settings.cache_dir)
            message = f"cannot write to the cache {folder}: {store.problem.strerror}"
            report.add(Diagnostic(message, hint="name another with --cache-dir", severity="note"))
