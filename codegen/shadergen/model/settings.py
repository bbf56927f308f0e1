"""Everything that a build can be told, after flags, environment and file are merged."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from shadergen.diagnostics import Location

OPTIMIZE_LEVELS = ("none", "performance", "size")
TARGET_ENVS = tuple(f"vulkan1.{minor}" for minor in range(5))
TARGET_SPVS = tuple(f"1.{minor}" for minor in range(7))
NAME_STYLES = ("file", "path")
VALIDATE_MODES = ("auto", "require", "off")
TUNING_FILE = "shadergen.tuning.json"
# A comment, or a word or string with what would make it a key.
_TOML_TOKEN = r"""#.*|("(?:[^"\\]|\\.)*"|'[^']*'|[\w-]+)\s*([=.\]])?"""


class Limits(NamedTuple):
    file_size: int = 16 << 20
    yaml_depth: int = 64
    yaml_nodes: int = 1_000_000
    variants: int = 100_000
    rendered_size: int = 16 << 20
    loop_steps: int = 1_000_000
    include_depth: int = 64
    compile_seconds: int = 120
    network_seconds: int = 10


class DropIn(NamedTuple):
    """The switches that only `gen-vulkan-spv` has."""

    replace_u16vecn: bool = False
    auto_use_mediump: bool = False


class Shard(NamedTuple):
    number: int  # from 1
    of: int


class Settings(NamedTuple):
    """All paths are absolute."""

    root: Path
    sources: tuple[Path, ...]
    output: Path
    cache_dir: Path
    tuning: Path
    jobs: int
    target_env: str | None = None  # None: the preset's, or a later one for a stage that needs it
    target_spv: str | None = None
    language: tuple[str, ...] = ()  # those that the build may be in; none: any
    validate: str = "auto"
    exclude: tuple[str, ...] = ()
    names: str = "file"
    macros: Mapping[str, str | None] = {}  # None: not defined
    prelude: Path | None = None
    commands: Path | None = None
    defines: Mapping[str, Any] = {}
    include_dirs: tuple[Path, ...] = ()
    optimize: str = "none"
    debug: bool = False
    preset: str = "default"
    compiler: str | None = None
    offline: bool = False
    name: str = "shader_registry"
    only: tuple[str, ...] = ()
    compress: bool = False
    cpp_shards: int = 0
    arrays: bool = False
    array_names: tuple[str, ...] = ("{name}_data", "{name}_len")
    depfile: Path | None = None
    depfile_target: str | None = None
    size_budget: int | None = None
    cache_size: int = 1 << 30
    remote_cache: str = ""  # it and the cluster's address may hold credentials
    remote_read_only: bool = False
    shard: Shard | None = None
    cluster: str = ""
    profiles: Mapping[str, Any] = {}
    coverage: Mapping[str, tuple[str, ...]] = {}
    limits: Limits = Limits()
    drop_in: DropIn | None = None
    file: Path | None = None
    file_text: str = ""  # for messages, so without credentials

    def where(self, *keys: str) -> Location | None:
        return locate_setting(self.file, self.file_text, *keys)

    def on_one_machine(self) -> "Settings":
        return self._replace(remote_cache="", remote_read_only=False, cluster="")


def locate_setting(file: Path | None, text: str, *keys: str) -> Location | None:
    """The line of a nested key. The TOML parser keeps no positions, so the text is searched."""
    if file is None:
        return None
    line, lines_by_key = 0, _key_lines(text)
    for key in keys:
        lines = lines_by_key.get(key, [])
        index = bisect_left(lines, line)
        if index < len(lines):
            line = lines[index]
    return Location(str(file), line)


@lru_cache(maxsize=1)  # a build may ask about each line of its one settings file
def _key_lines(text: str) -> dict[str, list[int]]:
    """The lines on which each key stands; in a pyproject.toml, from shadergen's table on."""
    skipped = text.count("\n", 0, max(text.find("[tool.shadergen"), 0))
    lines: dict[str, list[int]] = {}
    for number, line in enumerate(text.split("\n")[skipped:], skipped + 1):
        for word, follower in re.findall(_TOML_TOKEN, line):
            if follower:
                key = word[1:-1] if word[0] in "\"'" else word
                lines.setdefault(key, []).append(number)
    return lines
