"""Everything that a build can be told: each setting with its reader, its flag and its default."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from shadergen.diagnostics import Location

OPTIMIZE_LEVELS = ("none", "performance", "size")
TARGET_ENVS = tuple(f"vulkan1.{minor}" for minor in range(5))
TARGET_SPVS = tuple(f"1.{minor}" for minor in range(7))
OUTPUTS = ("python", "cpp", "arrays", "sources", "spirv")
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
    idle_seconds: int = 300


class DropIn(NamedTuple):
    """The switches that only `gen-vulkan-spv` has."""

    replace_u16vecn: bool = False
    auto_use_mediump: bool = False


class Shard(NamedTuple):
    number: int  # from 1
    of: int


class Setting(NamedTuple):
    """How a user gives a field of `Settings`."""

    reader: str | tuple[str, ...] | range  # its name in inputs/settings.py, or the valid values
    flag: str = ""  # its spellings, then what `--help` calls its value
    help: str = ""
    variable: str = ""  # of the environment
    merge: str = "replace"  # what a flag does to the file's value; or update, prepend, append
    checked: bool = False  # whether a flag that the reader refuses is a wrong command line


_DECLARED: list[Setting] = []


def _setting(default: Any, *details: Any, **named: Any) -> Any:
    _DECLARED.append(Setting(*details, **named))
    return default


class Settings(NamedTuple):
    """All paths are absolute. `--help` lists the flags in this order.

    `load_settings` supplies the defaults of `sources`, `jobs` and `cache_dir`, which vary.
    """

    root: Path
    file: Path | None
    file_text: str  # for messages, so without credentials
    drop_in: DropIn | None = None
    has_detour: bool = False  # a path has `..` after a link, which may come to lead elsewhere

    sources: tuple[Path, ...] = _setting((), "paths")
    tuning: Path = _setting(Path(TUNING_FILE), "file")
    output: Path = _setting(
        Path("generated"), "folder", "-o --output", "The output folder [default: generated]."
    )
    defines: Mapping[str, Any] = _setting(
        {}, "defines", "-D KEY=VALUE", "A global template variable.", merge="update"
    )
    # A macro whose value is None is not defined.
    macros: Mapping[str, str | None] = _setting(
        {},
        "macros",
        "--macro NAME[=VALUE]",
        "A preprocessor macro for every shader [default value: 1].",
        merge="update",
        checked=True,
    )
    # Those that the build may be in; none: any.
    language: tuple[str, ...] = _setting(
        (), "languages", "--language", "[default: the first of these that has a shader]"
    )
    target: str | None = _setting(
        None, ("spirv", "wgsl"), "--target", "What Slang is compiled to.  [default: spirv]"
    )
    validate: str = _setting(
        "auto",
        ("auto", "require", "off"),
        "--validate",
        "Whether Dawn or wgpu checks WGSL.  [default: auto]",
    )
    prelude: Path | None = _setting(
        None, "file", "--prelude", "Text to put after each shader's #version line."
    )
    exclude: tuple[str, ...] = _setting(
        (), "texts", "--exclude GLOB", "Skip files, as .gitignore does.", merge="append"
    )
    names: str = _setting(
        "file", ("file", "path"), "--names", "With path, names have their folders."
    )
    commands: Path | None = _setting(
        None, "file", "--commands", "Build the calls of a compilation database."
    )
    include_dirs: tuple[Path, ...] = _setting(
        (), "paths", "-I", "An extra include folder.", merge="prepend"
    )
    jobs: int = _setting(1, range(1, 4097), "-j --jobs", "[default: the usable CPUs]", checked=True)
    optimize: str = _setting("none", OPTIMIZE_LEVELS, "-O --optimize", "[default: none]")
    debug: bool = _setting(False, "switch", "-g --debug", "Keep debug information.")
    # None: the preset's, or a later one for a stage that needs it.
    target_env: str | None = _setting(None, TARGET_ENVS, "--target-env", "[default: vulkan1.1]")
    target_spv: str | None = _setting(
        None, "target_spv", "--target-spv 1.0..1.6", "The SPIR-V version.", checked=True
    )
    preset: str = _setting("default", "preset", "--preset", "Read files as that project does.")
    compiler: str | None = _setting(
        None,
        "compiler",
        "--compiler PATH|pinned",
        "glslc or glslang [default: search].",
        "SHADERGEN_COMPILER",
    )
    slang_compiler: str | None = _setting(
        None,
        "compiler",
        "--slang-compiler PATH",
        "slangc [default: search].",
        "SHADERGEN_SLANG_COMPILER",
    )
    cache_dir: Path = _setting(
        Path(), "path", "--cache-dir", "[default: the user's cache folder]", "SHADERGEN_CACHE_DIR"
    )
    cache_size: int = _setting(1 << 30, "size")
    offline: bool = _setting(
        False, "switch", "--offline", "Never download a compiler.", "SHADERGEN_OFFLINE"
    )
    # It and the cluster's address may hold credentials.
    remote_cache: str = _setting(
        "",
        "remote_cache",
        "--remote-cache URL",
        "A cache behind the local one: s3://, gs://, a folder.",
        "SHADERGEN_REMOTE_CACHE",
    )
    remote_read_only: bool = _setting(
        False, "switch", "--remote-read-only", "Store nothing there.", "SHADERGEN_REMOTE_READ_ONLY"
    )
    shard: Shard | None = _setting(
        None,
        "shard",
        "--shard K/N",
        "Compile the K-th of N shares into the caches, and write no output.",
        checked=True,
    )
    cluster: str = _setting(
        "", "address", "--cluster ADDRESS", "Compile on a Dask scheduler's workers."
    )
    name: str = _setting(
        "shader_registry",
        "name",
        "--name",
        "Module and namespace [default: shader_registry].",
        checked=True,
    )
    only: tuple[str, ...] = _setting(
        (), "texts", "--only GLOB", "Keep only the shaders that match; !GLOB drops them."
    )
    used: tuple[Path, ...] = _setting(
        (), "files", "--used FILE", "Keep only the shaders that this usage file lists."
    )
    compress: bool = _setting(False, "switch", "--compress", "Embed the SPIR-V compressed.")
    cpp_shards: int = _setting(
        0, range(1025), "--cpp-shards N", "Spread the SPIR-V over N more .cpp files.", checked=True
    )
    arrays: bool = _setting(False, "switch", "--arrays", "Also write plain C++ arrays.")
    stubs: bool = _setting(False, "switch", "--stubs", "Give each dropped shader an empty array.")
    emit: tuple[str, ...] = _setting(
        ("python", "cpp", "sources", "spirv"),
        "outputs",
        "--emit LIST",
        f"Some of {','.join(OUTPUTS)} [default: all but arrays].",
        checked=True,
    )
    extra_outputs: Mapping[str, Path] = _setting({}, "extra_outputs")
    optional_extensions: tuple[str, ...] = _setting((), "extensions")
    array_names: tuple[str, ...] = _setting(("{name}_data", "{name}_len"), "array_names")
    depfile: Path | None = _setting(None, "file", "--depfile", "Write one for Make or Ninja.")
    depfile_target: str | None = _setting(
        None, "text", "--depfile-target PATH", "The target that the depfile names."
    )
    size_budget: int | None = _setting(None, "size")
    profiles: Mapping[str, Any] = _setting({}, "profiles")
    coverage: Mapping[str, tuple[str, ...]] = _setting({}, "coverage")
    programs: Mapping[str, tuple[str, ...]] = _setting({}, "programs")
    stats: Mapping[str, Any] = _setting({}, "stats")
    limits: Limits = _setting(Limits(), "limits", merge="update")

    def where(self, *keys: str) -> Location | None:
        return locate_setting(self.file, self.file_text, *keys)

    def emits(self, output: str) -> bool:
        return output in self.emit or (output == "arrays" and self.arrays)

    def on_one_machine(self) -> "Settings":
        return self._replace(remote_cache="", remote_read_only=False, cluster="")


SETTINGS = dict(zip(Settings._fields[5:], _DECLARED, strict=True))  # the first five are no settings


def locate_setting(file: Path | None, text: str, *keys: str) -> Location | None:
    """The line of a nested key. The TOML parser keeps no positions, so the text is searched."""
    from bisect import bisect_left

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
