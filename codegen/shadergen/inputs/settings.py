"""Merges flags, the environment and the settings file, in that order of precedence."""

from __future__ import annotations

import keyword
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from shadergen.diagnostics import (
    BuildError,
    Diagnostic,
    Location,
    Report,
    display,
    fault,
    suggest,
    without_credentials,
)
from shadergen.inputs.files import decode, read_bytes
from shadergen.inputs.routes import absolute
from shadergen.languages import CHOICES
from shadergen.model import macros
from shadergen.model.identifiers import CPP_RESERVED
from shadergen.model.names import SOURCE_FOLDER, SPIRV_FOLDER
from shadergen.model.settings import (
    OUTPUTS,
    SETTINGS,
    TARGET_SPVS,
    Limits,
    Settings,
    Shard,
    locate_setting,
)
from shadergen.model.values import read_scalar, read_switch
from shadergen.presets import PRESETS, load_preset
from shadergen.storage import user_folder

DEFAULT_SOURCES = ("templates", "params")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_MERGES: dict[str, Callable[[Any, Any], Any]] = {
    "replace": lambda old, new: new,
    "update": lambda old, new: old | new,
    "prepend": lambda old, new: new + old,
    "append": lambda old, new: old + new,
}

# Checks a value and resolves its paths against a folder. Raises ValueError.
Reader = Callable[[Any, Path], Any]


class _BadEntry(ValueError):
    """A fault under one key of a table."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def _text(value: Any, base: Path) -> str:
    if not isinstance(value, (str, os.PathLike)) or not os.fspath(value) or "\0" in str(value):
        raise ValueError(f"expected text, got {value!r}")
    return str(os.fspath(value))


def _path(value: Any, base: Path) -> Path:
    return Path(absolute(base / os.path.expanduser(_text(value, base))))


def _switch(value: Any, base: Path) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, got {value!r}")
    return value


def _size(value: Any, base: Path) -> int:
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([kmg]i?|)b?", str(value).lower())
    if not match:
        raise ValueError(f'expected a whole number or a size such as "2 MB", got {value!r}')
    return int(float(match[1]) * _UNITS[match[2]])


def _choice(choices: tuple[str, ...]) -> Reader:
    def read(value: Any, base: Path) -> Any:
        if value not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return value

    return read


def _list(item: Reader) -> Reader:
    return lambda value, base: tuple(
        item(each, base) for each in (value if isinstance(value, (list, tuple)) else [value])
    )


def _table(item: Reader, known: tuple[str, ...] = ()) -> Reader:
    def read(value: Any, base: Path) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError(f"expected a table, got {value!r}")
        result = {}
        for key, each in value.items():
            if known and key not in known:
                raise _BadEntry(key, f"unknown key '{key}'; {suggest(key, known)}")
            try:
                result[key] = item(each, base)
            except ValueError as error:
                raise _BadEntry(key, f"{key}: {error}") from None
        return result

    return read


def _name(value: Any, base: Path) -> str:
    name = _text(value, base)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name):
        raise ValueError(f"{name!r} must be a letter, then letters, digits and underscores")
    reserved = keyword.iskeyword(name) or name in CPP_RESERVED or name in sys.stdlib_module_names
    if reserved or name.lower() in (SOURCE_FOLDER, SPIRV_FOLDER):
        raise ValueError(f"{name!r} is taken by Python, C++ or the output's own folders")
    return name


def _compiler(value: Any, base: Path) -> str:
    """A bare name is looked up on PATH later; anything else is a path."""
    text = _text(value, base)
    return str(_path(text, base)) if os.path.dirname(text) else text


def _profile(value: Any, base: Path) -> Any:
    entry = dict(value) if isinstance(value, Mapping) else {"file": value}
    return {**entry, "file": _path(entry["file"], base)} if "file" in entry else entry


def _target_spv(value: Any, base: Path) -> str:
    version: str = _choice(TARGET_SPVS)(str(value).removeprefix("spv"), base)
    return version


def _macros(value: Any, base: Path) -> dict[str, str | None]:
    """A table, or a list of NAME[=VALUE] as the flag gives it."""
    if not isinstance(value, Mapping):
        parts = [text.partition("=") for text in _list(_text)(value, base)]
        value = {name.strip(): text if equals else "1" for name, equals, text in parts}
    result = {}
    for name, each in value.items():
        try:
            result[name] = macros.text_of(name, each)
        except ValueError as error:
            raise _BadEntry(name, str(error)) from None
    return result


def _array_names(value: Any, base: Path) -> tuple[str, ...]:
    patterns: tuple[str, ...] = _list(_text)(value, base)
    valid = all(re.fullmatch(r"(?![0-9])\w*\{name\}\w*", each, re.ASCII) for each in patterns)
    if not valid or len(patterns) != 2 or patterns[0] == patterns[1]:
        raise ValueError('expected two different patterns, as in ["{name}_data", "{name}_len"]')
    return patterns


def _outputs(value: Any, base: Path) -> tuple[str, ...]:
    names = [name.strip() for text in _list(_text)(value, base) for name in text.split(",")]
    return tuple(sorted(_list(_choice(OUTPUTS))(list(dict.fromkeys(names)), base)))


def _extra_outputs(value: Any, base: Path) -> dict[str, Path]:
    templates: dict[str, Path] = _table(_path)(value, base)
    for name in templates:
        if not all(re.fullmatch(r"\w[\w.-]*", part, re.ASCII) for part in name.split("/")):
            raise _BadEntry(
                name, f"'{name}' must be a path below the output folder, in plain letters"
            )
    return templates


def _extension(value: Any, base: Path) -> str:
    if not re.fullmatch(r"GL_\w+", name := _text(value, base), re.ASCII):
        raise ValueError(
            f"expected the name of a GLSL extension, such as GL_EXT_bfloat16: {name!r}"
        )
    return name


def _address(value: Any, base: Path) -> str:
    """Empty text switches it off. The error does not repeat a value, which may be a secret."""
    if not isinstance(value, (str, os.PathLike)) or not str(value).strip().isprintable():
        raise ValueError("expected one address, as text")
    return str(os.fspath(value)).strip()


def _remote_cache(value: Any, base: Path) -> str:
    url = _address(value, base)
    if "://" not in url and re.match(r"[a-z][a-z0-9]+:", url):  # one letter is a drive
        raise ValueError("expected a folder, or a URL with two slashes such as s3://bucket/folder")
    return url if not url or "://" in url else str(_path(url, base))


def _shard(value: Any, base: Path) -> Shard:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", str(value))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"expected K/N with K from 1 to N, such as 2/4, got {value!r}")
    return Shard(int(match[1]), int(match[2]))


def _numbers(value: Any, base: Path) -> Any:
    """A constant's values, or a table of constants for the shaders that its key matches."""
    if isinstance(value, Mapping):
        return _table(_number_list)(value, base)
    return _number_list(value, base)


def _number_list(value: Any, base: Path) -> list[Any]:
    values = list(value) if isinstance(value, (list, tuple)) else [value]
    if not values or not all(isinstance(each, (int, float)) for each in values):
        raise ValueError(f"expected a number, true, false or a list of them, got {value!r}")
    return values


def _stats(value: Any, base: Path) -> dict[str, Any]:
    table = _table(lambda each, _: each, tuple(STATS))(value, base)
    return {k: _table(STATS[k])({k: each}, base)[k] for k, each in table.items()}


STATS: dict[str, Reader] = {"gpus": _list(_text), "baseline": _path, "constants": _table(_numbers)}


# The kinds of value that settings have. Those of a path differ on the command line.
_READERS: dict[str, Reader] = {
    "text": _text,
    "texts": _list(_text),
    "path": _path,
    "file": _path,
    "folder": _path,
    "paths": _list(_path),
    "files": _list(_path),
    "switch": _switch,
    "size": _size,
    "address": _address,
    "name": _name,
    "compiler": _compiler,
    "target_spv": _target_spv,
    "macros": _macros,
    "array_names": _array_names,
    "outputs": _outputs,
    "extra_outputs": _extra_outputs,
    "extensions": _list(_extension),
    "remote_cache": _remote_cache,
    "shard": _shard,
    "languages": _list(_choice(CHOICES)),
    "preset": _choice(tuple(PRESETS)),
    "defines": _table(lambda value, base: value),
    "profiles": _table(_profile),
    "coverage": _table(_list(_text)),
    "programs": _table(_list(_text)),
    "stats": _stats,
    "limits": _table(_size, Limits._fields),
}


def read_setting(name: str, value: Any, base: Path) -> Any:
    reader = SETTINGS[name].reader
    if isinstance(reader, range):
        if type(value) is not int or value not in reader:
            expected = f"a whole number from {reader[0]} to {reader[-1]:,}"
            raise ValueError(f"expected {expected}, got {value!r}")
        return value
    read = _choice(reader) if isinstance(reader, tuple) else _READERS[reader]
    return read(value, base)


def load_settings(flags: Mapping[str, Any], start: str | os.PathLike[str] = ".") -> Settings:
    """`flags` may also hold `config`, a file or False for none, and `define`, KEY=VALUE texts."""
    given = {key: value for key, value in flags.items() if value is not None and value != ()}
    config, assignments = given.pop("config", None), given.pop("define", ())
    if isinstance(given.get("sources"), (list, tuple)):
        given["sources"] = [found for each in given["sources"] for found in _expand(each)]
    folder = Path(os.path.abspath(start))
    if not folder.is_dir():  # else the search would go on to some parent's settings
        raise fault(f"there is no project folder {display(folder)}")
    file, text, table = (None, "", {}) if config is False else _find_file(config, folder)
    root, text = file.parent if file else folder, _quotable(text)

    report = Report()
    values = _read_all(table, root, report, lambda *keys: locate_setting(file, text, *keys))
    for layer in (_environment(), given):
        for key, value in _read_all(layer, Path.cwd(), report, lambda *keys: None).items():
            merge = _MERGES[SETTINGS[key].merge]
            values[key] = merge(values[key], value) if key in values else value
    if diagnostics := [diagnostic.quoting(text) for diagnostic in report]:
        raise BuildError(*diagnostics)

    preset = load_preset(values.get("preset", "default"))
    for assignment in assignments:
        key, _, value = (part.strip() for part in assignment.partition("="))
        typed = read_scalar(value) if value and not preset.python_values else value
        values.setdefault("defines", {})[key] = typed
    if "commands" in values:  # the calls name their own sources
        values.setdefault("sources", ())
    if "sources" not in values:
        values["sources"] = tuple(root / n for n in DEFAULT_SOURCES if (root / n).is_dir())
    if "cache_dir" not in values:
        values["cache_dir"] = user_folder("cache")
    values.setdefault("jobs", _usable_cpus())
    values["limits"] = Limits(**values.get("limits", {}))
    has_detour = _has_detour(table, root) or _has_detour([given, _environment()], Path.cwd())
    settings = Settings(root, file, text, None, has_detour, **values)
    return settings._replace(output=root / settings.output, tuning=root / settings.tuning)


def _expand(source: Any) -> list[Any]:
    """The shells of Windows leave `shaders/*` to the program."""
    if isinstance(source, str) and "*" in source and not os.path.lexists(source):
        import glob

        return sorted(glob.glob(source, recursive=True)) or [source]
    return [source]


def _has_detour(value: Any, base: Path) -> bool:
    if isinstance(value, (str, os.PathLike)):
        return "\0" not in str(value) and absolute(base / value) != os.path.abspath(base / value)
    items = value.values() if isinstance(value, Mapping) else value
    return isinstance(value, (Mapping, list, tuple)) and any(_has_detour(e, base) for e in items)


def _usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _environment() -> dict[str, Any]:
    return {
        key: read_switch(text) if setting.reader == "switch" else text
        for key, setting in SETTINGS.items()
        if setting.variable and (text := os.environ.get(setting.variable))
    }


def _read_all(
    table: Mapping[str, Any], base: Path, report: Report, where: Callable[..., Location | None]
) -> dict[str, Any]:
    values = {}
    for written, value in table.items():
        key = written.replace("-", "_")
        if key not in SETTINGS:
            hint = "it belongs under [limits]" if key in Limits._fields else suggest(key, SETTINGS)
            report.error(f"unknown setting '{written}'", where(written), hint)
            continue
        try:
            values[key] = read_setting(key, value, base)
        except ValueError as error:
            inner = [error.key] if isinstance(error, _BadEntry) else []
            report.error(f"{written}: {error}", where(written, *inner))
    return values


def places_of_settings(settings: Settings) -> list[Path]:
    """Those that a search from the working folder looks at. It ends where it finds a file."""
    places = [settings.root / name for name in DEFAULT_SOURCES]
    for folder in (Path.cwd(), *Path.cwd().parents):
        places += [folder / "shadergen.toml", folder / "pyproject.toml"]
        if settings.file in places:
            return places
        places += [folder / "templates", folder / ".git"]
    return [*places, settings.file] if settings.file else places


def _find_file(config: Any, start: Path) -> tuple[Path | None, str, Mapping[str, Any]]:
    """The nearest settings, looking upwards as far as a project's or a repository's top."""
    if config:
        file = Path(absolute(os.fspath(config)))
        text = _read_text(file)
        return file, text, _parse(file, text)
    for folder in (start, *start.parents):
        for file in (folder / "shadergen.toml", folder / "pyproject.toml"):
            if os.path.lexists(file):
                text = _read_text(file)
                if file.name == "shadergen.toml" or re.search(r"tool\W+shadergen\b", text):
                    return file, text, _parse(file, text)
        if any((folder / marker).exists() for marker in ("templates", ".git")):
            break
    return None, "", {}


def _quotable(text: str) -> str:
    """For messages. Each string is judged alone, so that the rest of its line stays."""
    return '"'.join(map(without_credentials, text.split('"')))


def _read_text(file: Path) -> str:
    return decode(read_bytes(str(file), Limits().file_size), str(file))


def _parse(file: Path, text: str) -> Mapping[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    def as_written(number: str) -> Any:
        value = read_scalar(number)
        return value if isinstance(value, float) else float(number)

    try:
        table: Any = tomllib.loads(text, parse_float=as_written)
    except (ValueError, RecursionError) as error:
        match = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", str(error), re.DOTALL)
        where = Location(str(file), *map(int, match.groups()[1:] if match else ()))
        diagnostic = Diagnostic(f"invalid TOML: {match[1] if match else error}", where)
        raise BuildError(_name_invisible(diagnostic.quoting(_quotable(text)), text)) from None
    if file.name == "pyproject.toml" or isinstance(table.get("tool"), dict):
        table = table.get("tool", {}).get("shadergen", {})
    if not isinstance(table, dict):
        raise fault(f"tool.shadergen in {display(file)} must be a table", Location(str(file)))
    return table


def _name_invisible(diagnostic: Diagnostic, text: str) -> Diagnostic:
    """The parser's own words mislead where it stopped at a character that looks like a space."""
    where = diagnostic.where
    if where is None or not where.column:
        return diagnostic
    character = text.split("\n")[where.line - 1][where.column - 1 : where.column]
    if character.isascii() or unicodedata.category(character) not in ("Zs", "Cf"):
        return diagnostic
    name = f"{unicodedata.name(character).lower()} (U+{ord(character):04X})"
    return diagnostic._replace(
        message=f"TOML does not take this {name} for a space",
        hint="it comes from pasted text: type a plain space",
    )
