"""The full build, in order: load, render and compile, link, emit, write."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace

from shadergen.cache import keys
from shadergen.cache.stamp import Stamp
from shadergen.cache.store import Store
from shadergen.compilation import Compilation
from shadergen.diagnostics import BuildError, Diagnostic, Location, Report, display, fault, some
from shadergen.emit import emit
from shadergen.emit.depfile import check_place, depfile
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
from shadergen.model.variants import HEADER, Variant
from shadergen.render.memo import Memo
from shadergen.render.renderer import Renderer
from shadergen.render.search import Search
from shadergen.spirv.find import Compiler
from shadergen.storage import OWNED_LIST


class Stages:
    def __init__(
        self, settings: Settings, files: Files, listing: Listing, compiler: Compiler, stamp: Stamp
    ) -> None:
        self._settings = settings
        self._files = files
        self._listing = listing
        self._compiler = compiler
        self._stamp = stamp
        self._report = Report()

    def run(self, check: bool, force: bool, listener: Listener) -> BuildResult:
        settings, files, report = self._settings, self._files, self._report
        output = Output(settings, self._stamp.listing)
        memo = Memo(settings, {} if force else self._stamp.texts)
        search = Search(files, settings, self._listing.headers)
        renderer = Renderer(settings, search, memo, report)

        variants = self._load_variants(renderer, search)
        ops = load_ops(self._listing.ops, files, settings.limits, report)
        profiles = load_profiles(settings, files, report)
        tuned = load_tuning(str(settings.tuning), files, report)

        store = Store(settings.cache_dir, settings.cache_size, writable=not check)
        listener.start(len(variants))
        with closing(Compilation(settings, self._compiler, store, force, listener.tick)) as work:
            shaders = self._compile(variants, renderer, work)
        self._advise(work, store)
        self._warn_of_folders_and_names(search)
        self._explain_an_old_tree()

        registry = link(settings, shaders, ops, profiles, tuned, report)
        outputs = emit(registry, settings, report)
        others = self._depfile(outputs)
        report.stop_on_errors()

        result = self._result(len(shaders), work)
        if check:
            output.require_current(outputs, result.diagnostics)
            return result
        with output.locked():
            changed = output.write(outputs, others)
            diagnostics = (*result.diagnostics, *output.notes)
            result = replace(result, changed=changed, diagnostics=diagnostics)
            before = self._stamp.size()
            self._stamp.save_hints(work.inputs, memo.texts)
            names = [*outputs, OWNED_LIST]
            self._stamp.save(result, files.digests, files.found, names, others, output.listing)
        store.count(self._stamp.size() - before)
        store.trim()
        return result

    def _load_variants(self, renderer: Renderer, search: Search) -> list[Variant]:
        settings, report, shaders = self._settings, self._report, []
        variables = renderer.variables
        for each in load_variants(
            self._listing, self._files, settings, variables, search.find, report
        ):
            if each.template.stage == HEADER:
                search.offer(each)
            else:
                shaders.append(each)
        return select(shaders, settings.only, report)

    def _compile(
        self, variants: list[Variant], renderer: Renderer, work: Compilation
    ) -> list[Shader]:
        findings = Findings(variants)
        hopeless = set()
        edited, others = renderer.split_edited(variants)
        for variant in (*edited, *others):
            if others and variant is others[0]:
                work.flush()  # the compilers get the edit while the rest is looked up
            if variant.template in hopeless:
                continue
            try:
                rendered = renderer.render(variant)
            except BuildError as error:
                findings.add(variant, *error.diagnostics)
                if "[limits]" in error.diagnostics[0].hint:  # slow to reach, and the same for all
                    hopeless.add(variant.template)
            else:
                work.add(rendered)
        shaders = {shader.variant: shader for shader in work.finish(findings)}
        self._report.add(*findings)
        return [shaders[variant] for variant in variants if variant in shaders]

    def _depfile(self, outputs: Iterable[str]) -> dict[str, bytes]:
        settings, files = self._settings, self._files
        if settings.depfile is None:
            return {}
        check_place(settings.depfile, (settings.output / name for name in outputs))
        text = depfile(settings, self._listing.folders, files.digests, files.found)
        return {str(settings.depfile): text}

    def _result(self, shaders: int, work: Compilation) -> BuildResult:
        before = self._stamp.inputs_by_shader if work.compiled else {}
        reasons = {
            name: keys.explain(work.inputs[name], before.get(name)) for name in work.compiled
        }
        diagnostics = tuple(self._files.quote(each, self._settings) for each in self._report)
        return BuildResult(self._settings.output, shaders, len(reasons), diagnostics, reasons)

    def _warn_of_folders_and_names(self, search: Search) -> None:
        for folder in self._settings.include_dirs:
            if not folder.is_dir():
                self._report.warn(f"there is no include folder {display(folder)}")
        for name, paths in sorted(search.ambiguous.items()):
            message = f'"{name}" could also mean {some(map(display, paths[:-1]))}; this one is used'
            hint = "include it by its path, or rename one"
            self._report.warn(message, Location(paths[-1]), hint)

    def _explain_an_old_tree(self) -> None:
        """Every shader of PyTorch 2.0 and 2.1 fails under a preset, for one reason."""
        if not self._settings.imitating or all(each.severity != "error" for each in self._report):
            return
        for path in filter(self._files.digests.__contains__, self._listing.templates):
            before, found, _ = self._files.read(path).partition("#define PRECISION $precision")
            if found:
                folders = shlex.join(map(display, self._settings.sources))
                raise fault(
                    "these shaders are written as in PyTorch 2.0 and 2.1, which no preset reads",
                    Location(path, before.count("\n") + 1),
                    f"run `shadergen build {folders} --target-env vulkan1.0`",
                )

    def _advise(self, work: Compilation, store: Store) -> None:
        """Notes on this run's speed, which are not repeated when there is nothing to do."""
        if work.compiled and not self._compiler.batches:
            message = (
                "glslang starts anew for each shader; glslc (or --compiler pinned) is far faster"
            )
            self._report.add(Diagnostic(message, severity="note"))
        if store.problem:
            folder = display(self._settings.cache_dir)
            message = f"cannot write to the cache {folder}: {store.problem.strerror}"
            self._report.add(
                Diagnostic(message, hint="name another with --cache-dir", severity="note")
            )
