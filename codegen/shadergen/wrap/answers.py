"""Answers calls from the caches, or through a worker. Each call has a thread."""

from __future__ import annotations

import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shadergen.model.settings import Settings
from shadergen.storage import digest, signature
from shadergen.store.eviction import trim
from shadergen.store.keys import key_of
from shadergen.store.local import Store
from shadergen.toolchain import find
from shadergen.workers.worker import WorkerLost
from shadergen.wrap.crew import Crew
from shadergen.wrap.making import ProductMaker, Unlike
from shadergen.wrap.manners import CallProduct, Delivery, manners_of
from shadergen.wrap.remote import SharedRemote
from shadergen.wrap.request import CallRequest, NotUnderstood, read_request
from shadergen.wrap.snapshot import Photographer, Snapshot

COMPILED, CACHED = "compiled", "cached"
_MOST_STRIKES = 3  # after which calls of a form are passed on without a try
_MOST_FORMS = 10_000


class _KnownCompiler(NamedTuple):
    compiler: find.Compiler
    signatures: dict[str, int | None]


class Answerer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.crew = Crew(settings)
        self.remote = SharedRemote(settings)
        self._photographer = Photographer()
        self._compilers: dict[str, _KnownCompiler] = {}
        self._strikes: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._growth = 0

    def answer(
        self, directory: str, program: str, words: Sequence[str], is_wanted: Callable[[], bool]
    ) -> tuple[str, str, Delivery]:
        """The outcome, the code's digest, and what the caller is to write. Raises NotUnderstood."""
        compiler = self._compiler(program)
        manners = manners_of(compiler.kind)
        request = read_request(compiler.kind, program, directory, words, manners.also)
        targets = manners.targets(request)
        if any(re.match("/dev/(?!null$|shm/)|/proc/", path) for path in targets[:2]):
            raise NotUnderstood("it writes to something that is no ordinary file")
        snapshot = self._photographer.take(request, manners)

        escapes = sorted(set(re.findall(r"[ :#$\[\]\\]", "".join(snapshot.paths))))
        form = key_of(compiler.identity, request.form(), targets.depfile and escapes)
        # A product that shows no path serves the same files in any other place too.
        anywhere = key_of(form, _options(request), snapshot.digest)
        keys = anywhere, key_of(anywhere, snapshot.paths, request.values("include"))
        store = Store(self._settings.cache_dir)
        outcome, product = CACHED, _look_up(keys, store)
        if not product and self._settings.remote_cache:
            store.fetched = self.remote.fetch(keys)
            product = _look_up(keys, store)
        if not product:
            outcome, product = COMPILED, self._make(compiler, request, snapshot, form, is_wanted)
            shows_paths = any(os.fsencode(path) in product.code for path in snapshot.paths)
            key = keys[shows_paths or request.call.debug or product.log is not None]
            store.put(key, product)
            if self._settings.remote_cache and (entry := store.entry(key)):
                self.remote.add(key, entry)
        self._growth += store.usage.growth
        return outcome, digest(product.code), manners.deliver(request, snapshot, product, compiler)

    def _make(
        self,
        compiler: find.Compiler,
        request: CallRequest,
        snapshot: Snapshot,
        form: str,
        is_wanted: Callable[[], bool],
    ) -> CallProduct:
        if self._strikes[form] >= _MOST_STRIKES:
            raise NotUnderstood("calls of its form have gone wrong before")
        seconds = self._settings.limits.compile_seconds
        try:
            with self.crew.worker(compiler) as worker:
                if not is_wanted():
                    raise NotUnderstood("its caller has gone")
                made = worker.run(ProductMaker.make, request, snapshot, form, seconds=seconds)
        except (WorkerLost, Unlike) as error:
            self._strikes[form] += len(self._strikes) < _MOST_FORMS
            raise NotUnderstood(str(error)) from None
        self._strikes.pop(form, None)
        self._growth += made[1]
        return made[0]

    def _compiler(self, program: str) -> find.Compiler:
        with self._lock:
            known = self._compilers.get(program)
            if not known or any(signature(path) != was for path, was in known.signatures.items()):
                signatures = {path: signature(path) for path in find.files_of(program)}
                compiler = find.identify(program, self._settings)
                if not compiler or not compiler.is_direct:
                    raise NotUnderstood("its compiler is a wrapper, or is gone")
                known = self._compilers[program] = _KnownCompiler(compiler, signatures)
            return known.compiler

    def tidy(self) -> None:
        growth, self._growth = self._growth, 0
        trim(self._settings.cache_dir, growth, self._settings.cache_size)
        self.crew.dismiss_idle()


def _options(request: CallRequest) -> list[object]:
    """All that can change the code, in order."""
    return [each.words for each in request.arguments if each.role in ("", "define", "own")]


def _look_up(keys: Sequence[str], store: Store) -> CallProduct | None:
    return next(filter(None, (store.get(key, CallProduct) for key in keys)), None)
