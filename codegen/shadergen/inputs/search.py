"""Where an included file is looked for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from shadergen.inputs.files import Files
from shadergen.model.settings import Settings
from shadergen.model.units import Reads
from shadergen.model.variants import Variant


class Search:
    def __init__(
        self, files: Files, settings: Settings, headers: Sequence[str], by_name: bool
    ) -> None:
        """`by_name`: a bare file name finds a header in any folder of the sources."""
        self.files = files
        self.read = files.read
        self.headers = headers
        self.generated: dict[str, Variant] = {}  # a header made by params, under a made-up path
        self._roots = [str(root) for root in (*settings.sources, *settings.include_dirs)]
        self._include_dirs = [str(folder) for folder in settings.include_dirs]
        labelled = self._roots or [str(settings.root)]
        self.real_roots = [os.path.join(os.path.realpath(root), "") for root in labelled]
        self._by_name: dict[str, list[str]] = {}
        for path in headers if by_name else ():
            self._by_name.setdefault(os.path.basename(path), []).append(path)

    def offer(self, header: Variant) -> None:
        folder, file = os.path.split(header.template.path)
        path = os.path.join(folder, header.name + os.path.splitext(file)[1])
        self.generated[path] = header
        self._by_name[os.path.basename(path)] = [path]

    def find(self, name: str, includer: str, first: Sequence[str] = ()) -> str | None:
        """`first` are the include folders of a params entry."""
        if found := self._first_in([os.path.dirname(includer), *first, *self._roots], name):
            return found
        named = self._by_name.get(name, [])
        self.files.note(Reads({}, {}, {name: named}))
        return named[-1] if named else None

    def find_as_glslc(self, name: str, includer: str | None, first: Sequence[str]) -> str | None:
        """For plain GLSL. `includer` is None for a name in angle brackets."""
        own = [os.path.dirname(includer)] if includer else []
        return self._first_in([*own, *first, *self._include_dirs], name)

    def folders(self, first: Sequence[str], plain: bool) -> list[str]:
        """Those that come after a file's own, for a compiler that looks there itself."""
        return list(dict.fromkeys([*first, *(self._include_dirs if plain else self._roots)]))

    def _first_in(self, folders: Sequence[str], name: str) -> str | None:
        for folder in folders:
            if found := self.files.find(os.path.join(folder, name.replace("\\", "/"))):
                return found
        return None

    def unchanged(self, reads: Reads) -> bool:
        """Whether each bare name of an earlier recording still means the same headers."""
        return all(self._by_name.get(name, []) == known for name, known in reads.named.items())

    def number(self, folders: Iterable[str]) -> None:
        """Let `label` know these by their order too, wherever they lie on this machine."""
        for folder in dict.fromkeys(folders):
            real = os.path.join(os.path.realpath(folder), "")
            if not real.startswith(tuple(self.real_roots)):
                self.real_roots.append(real)

    def label(self, path: str) -> str:
        """A name for a file that is the same in every checkout."""
        for index, root in enumerate(self.real_roots):
            if path.startswith(root):
                relative = path.removeprefix(root).replace(os.sep, "/")
                return f"{relative} (folder {index + 1})" if index else relative
        try:
            return os.path.relpath(path, self.real_roots[0]).replace(os.sep, "/")
        except ValueError:  # on another drive
            return path
