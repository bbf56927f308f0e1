"""The setuptools hook that builds a project's shaders into its wheel.

[tool.setuptools.cmdclass]
build_py = "shadergen.backend.BuildShaders"
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools.command.build_py import build_py

from shadergen import pipeline
from shadergen.diagnostics import BuildError
from shadergen.inputs.settings import load_settings


class BuildShaders(build_py):  # type: ignore[misc]
    """Puts the generated Python package inside the project's first package."""

    def run(self) -> None:
        super().run()
        package = min(self.packages, key=lambda name: name.count("."))
        built = Path(self.build_lib, *package.split("."))
        home = Path(self.get_package_dir(package)) if self.editable_mode else built
        with TemporaryDirectory() as scratch:
            try:
                settings = load_settings({"output": scratch})
                result = pipeline.run(settings)
            except BuildError as error:
                raise SystemExit(str(error)) from None
            for diagnostic in result.diagnostics:
                print(diagnostic, file=sys.stderr)
            shutil.copytree(result.output / settings.name, home / settings.name, dirs_exist_ok=True)
