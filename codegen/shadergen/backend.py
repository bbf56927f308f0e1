"""The setuptools hook that builds a project's shaders into its wheel.

[tool.setuptools.cmdclass]
build_py = "shadergen.backend.BuildShaders"
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from setuptools.command.build_py import build_py

from shadergen.builder import pipeline
from shadergen.diagnostics import BuildError, Diagnostic
from shadergen.emit.keeping import write_unlisted
from shadergen.inputs.settings import load_settings


class BuildShaders(build_py):  # type: ignore[misc]
    """Puts the generated Python package inside the project's first package, or else at the top."""

    def initialize_options(self) -> None:
        super().initialize_options()
        self._outputs: list[str] = []
        self._links: dict[str, str] = {}  # a file under build_lib → its place among the sources

    def run(self) -> None:
        super().run()
        try:
            with TemporaryDirectory() as scratch:
                # Whoever installs the project has neither its team's servers nor their extras.
                settings = load_settings({"output": scratch}).on_one_machine()
                result = pipeline.run(settings)
                notes = self._place(result.output / settings.name, settings.cache_dir)
        except BuildError as error:
            raise SystemExit(str(error)) from None
        for diagnostic in (*result.diagnostics, *notes):
            print(diagnostic, file=sys.stderr)

    def get_outputs(self, *args: Any, **options: Any) -> list[str]:
        outputs: list[str] = super().get_outputs(*args, **options)
        return list(dict.fromkeys([*outputs, *self._outputs]))

    def get_output_mapping(self) -> dict[str, str]:
        """A strict editable install has only the files that are named here."""
        return {**super().get_output_mapping(), **self._links}

    def _place(self, generated: Path, cache: Path) -> list[Diagnostic]:
        package = min(self.packages or [""], key=lambda name: name.count("."))
        built = Path(self.build_lib, *package.split("."), generated.name)
        files = [path.relative_to(generated) for path in generated.rglob("*") if path.is_file()]
        if not package and generated.name in self.py_modules:
            raise SystemExit(
                f"shadergen: error: the generated package would hide the module {generated.name}\n"
                "  hint: choose another with the setting `name`"
            )
        if not self.editable_mode:
            home = built
            self._outputs = [str(built / file) for file in files]
        elif package:
            home = Path(self.get_package_dir(package), generated.name)
            self._links = {str(built / file): str(home / file) for file in files}
            contents = {home / file: (generated / file).read_bytes() for file in files}
            return write_unlisted(home, contents, cache)  # it lies among the user's sources
        else:
            # An editable install finds only the modules that the project lists, so the package is
            # installed as a copy.
            home = Path(self.get_finalized_command("install").install_lib, generated.name)
        shutil.copytree(generated, home, dirs_exist_ok=True)
        return []
