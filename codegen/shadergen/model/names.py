"""The name of every file of an output folder."""

from typing import NamedTuple

from shadergen.model.settings import Settings

MANIFEST = "manifest.json"
SPV_CPP = "spv.cpp"  # of `gen-vulkan-spv`
SOURCE_FOLDER, SPIRV_FOLDER = "glsl", "spv"
CORE_FOLDER = "_core"  # inside the Python package, so that no module hides its `registry`

OWNED_LIST = ".shadergen-files"  # the list of a build's own files; it marks a folder as an output
LOCK = ".shadergen-lock"
STAGING = ".shadergen-staging"
KEPT = ".shadergen-kept"


class Names(NamedTuple):
    """Paths below the output folder, with `/`."""

    registry: str = ""
    flat: bool = False  # as `gen-vulkan-spv` writes them
    languages: tuple[str, ...] = (SOURCE_FOLDER,)  # each is the ending and folder of its sources
    code_ending: str = SPIRV_FOLDER

    @classmethod
    def of(cls, settings: Settings) -> "Names":
        return cls(settings.name, settings.drop_in is not None)

    def source(self, shader: str, language: str) -> str:
        return self._file(shader, language)

    def code(self, shader: str) -> str:
        """The same file as the source, if a device takes that."""
        return self._file(shader, self.code_ending)

    def _file(self, shader: str, ending: str) -> str:
        return f"{shader}.{ending}" if self.flat else f"{ending}/{shader}.{ending}"

    def header(self, topic: str = "") -> str:
        return f"{self.registry}_{topic}.h" if topic else f"{self.registry}.h"

    def shard(self, index: int) -> str:
        return f"{self.registry}_spirv_{index}.cpp"

    def arrays(self, shard: int | None = None) -> str:
        return f"{self.registry}_arrays{'' if shard is None else f'_{shard}'}.cpp"

    def in_package(self, file: str) -> str:
        return f"{self.registry}/{file}"

    @property
    def cpp(self) -> str:
        return SPV_CPP if self.flat else f"{self.registry}.cpp"

    @property
    def entrances(self) -> list[str]:
        """The files through which a reader comes in. While they are there, all the rest is."""
        return [self.cpp] if self.flat else [self.cpp, MANIFEST]

    @property
    def folders(self) -> list[str]:
        return [] if self.flat else [*self.languages, self.code_ending, self.registry]
