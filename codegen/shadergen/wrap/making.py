"""What a worker does with a call that no cache has.

The first call of each form also goes to the real program, which must write what shadergen would.
So neither another version's output nor a flag that it refuses goes unnoticed.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from shadergen.model.settings import Settings
from shadergen.spirv.module import is_whole
from shadergen.storage import read_or_none
from shadergen.store.keys import key_of
from shadergen.store.local import Store
from shadergen.toolchain import library
from shadergen.toolchain.drivers.call import code_in
from shadergen.toolchain.find import Compiler
from shadergen.workers.programs import Scratch
from shadergen.wrap.manners import CallProduct, Delivery, Manners, manners_of
from shadergen.wrap.request import CallRequest, NotUnderstood, read_request
from shadergen.wrap.snapshot import Photographer, Snapshot


class Unlike(NotUnderstood):
    """The program wrote something else than shadergen would."""


class _FormVerdict(NamedTuple):
    agrees: bool  # whether the library gave what the program did
    echo: int


class _RealRun(NamedTuple):
    request: CallRequest  # with its outputs in a scratch folder
    delivery: Delivery


class ProductMaker:
    """A worker's state."""

    def __init__(self, compiler: Compiler, settings: Settings) -> None:
        self._compiler, self._manners = compiler, manners_of(compiler.kind)
        self._cache, self._seconds = settings.cache_dir, settings.limits.compile_seconds
        self._verdicts: dict[str, _FormVerdict | None] = {}
        library.warm_up(compiler)

    def make(self, request: CallRequest, snapshot: Snapshot, form: str) -> tuple[CallProduct, int]:
        """With the cache's growth. Raises NotUnderstood."""
        store = Store(self._cache)
        return self._make(request, snapshot, form, store), store.usage.growth

    def _make(
        self, request: CallRequest, snapshot: Snapshot, form: str, store: Store
    ) -> CallProduct:
        own = self._manners.compile(request, snapshot, self._compiler, store)
        has_depfile = bool(self._manners.targets(request).depfile)
        # The order of a depfile's headers is tried with few and with many.
        key = key_of("serves", form, own and has_depfile and len(own.included).bit_length())
        if own and self._verdicts.get(key) is None:
            self._verdicts[key] = store.get(key, _FormVerdict)
        if own and (verdict := self._verdicts[key]) and verdict.agrees:
            return own._replace(echo=verdict.echo)

        run = self._run(request)
        real = _product_of(run, snapshot, self._manners)
        if not self._gives(real, run, snapshot, has_depfile):
            raise Unlike("its compiler writes files in a form that is not known")
        if Photographer().take(request, self._manners) != snapshot:
            raise NotUnderstood("a file changed while it ran")
        echo = 1 if run.delivery.stdout else 2 if run.delivery.stderr else 0
        if own:
            agrees = self._gives(own._replace(echo=echo), run, snapshot, has_depfile)
            store.put(key, _FormVerdict(agrees, echo))
        silent = CallProduct(real.code, own.included if own else sorted(real.included), echo)
        return silent if self._gives(silent, run, snapshot, has_depfile) else real

    def _run(self, request: CallRequest) -> _RealRun:
        compiler, directory = self._compiler, request.call.directory
        with Scratch() as scratch:
            paths = [str(scratch.folder / name) for name in ("output", "depfile")]
            words = request.words(self._manners.redirection(*paths))
            command = [compiler.path, *words]
            if scratch.run(command, self._seconds, folder=directory, apart=True).status != 0:
                raise NotUnderstood("it has errors")
            files = {path: read_or_none(path) or b"" for path in paths}
            streams = scratch.log.read_bytes(), scratch.errors.read_bytes()
        if any(os.fsencode(scratch.folder.name) in each for each in (files[paths[0]], *streams)):
            raise Unlike("its result names its output")
        redirected = read_request(
            compiler.kind, compiler.path, directory, words, self._manners.also
        )
        return _RealRun(redirected, Delivery(*streams, files))

    def _gives(
        self, product: CallProduct, run: _RealRun, snapshot: Snapshot, has_depfile: bool
    ) -> bool:
        """Whether delivering the product would do what the program did.

        A depfile that was not asked for must still name the same headers.
        """
        ours = self._manners.deliver(run.request, snapshot, product, self._compiler)
        if not has_depfile:
            depfile = self._manners.targets(run.request).depfile
            if _needs(ours.files[depfile]) == _needs(run.delivery.files[depfile]):
                ours.files[depfile] = run.delivery.files[depfile]
        return ours == run.delivery


def _needs(depfile: bytes) -> set[bytes]:
    return set(depfile.partition(b": ")[2].split())


def _product_of(run: _RealRun, snapshot: Snapshot, manners: Manners) -> CallProduct:
    stdout, stderr, files = run.delivery
    output, depfile, _ = manners.targets(run.request)
    code = code_in(files[output], run.request.call)
    if not is_whole(code):
        raise Unlike("its compiler wrote no whole module")
    needs = f"{os.fsdecode(files[depfile]).rstrip()} "
    places = [needs.rfind(f" {manners.escape(path)} ") for path in snapshot.paths]
    included = [number for number, place in enumerate(places) if number and place >= 0]
    return CallProduct(code, sorted(included, key=places.__getitem__), log=(stdout, stderr))
