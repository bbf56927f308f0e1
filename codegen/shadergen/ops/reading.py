"""Reads op definitions. What they mean is left to `checks` and `shader_checks`."""

from __future__ import annotations

import keyword
import os
import re
from pathlib import Path
from typing import Any

from shadergen.diagnostics import BuildError, Location, Report, fault, suggest
from shadergen.inputs.discovery import discover
from shadergen.inputs.files import Files
from shadergen.inputs.yaml_tree import Map, as_map, load_yaml
from shadergen.model.dtypes import DTYPES
from shadergen.model.settings import Limits, Settings
from shadergen.model.values import label
from shadergen.model.variants import Registration
from shadergen.ops import formulas
from shadergen.ops.definition import Attr, Draw, Op, Reference, ShaderRule, Step, Tensor
from shadergen.ops.formulas import Formula

STEP_KEYS = ("bindings", "constants", "global_size", "local_size", "shaders", "registers")
RULE_KEYS = ("constants", "global_size", "local_size", "requires")
OP_KEYS = (
    "types", "inputs", "outputs", "temporaries", "attrs", "ranks", "sizes", "requires",
    "steps", "static", "flops", "backward", "reference", "tolerance", "updates", "draw",
    *STEP_KEYS,
)  # fmt: skip
DRAW_KEYS = ("low", "high", "also")
ATTR_KEYS = ("type", "default", "fills")
ATTR_TYPES = ("int", "float", "bool", "shape")
_MAX_TYPE_VARIABLES = 3


def load_ops(paths: list[str], files: Files, limits: Limits, report: Report) -> dict[str, Op]:
    ops: dict[str, Op] = {}
    for path in paths:
        with report.collecting():
            for document in load_yaml(files.read(path), path, limits):
                for name in document:
                    with report.collecting():
                        if name in ops:
                            hint = f"the first is at {ops[name].where()}"
                            raise fault(
                                f"the op '{name}' is defined twice", document.at(name), hint
                            )
                        ops[name] = _op(name, document.mapping(name), document.at(name))
                        _check_functions(ops[name], files)
    return ops


def defined_ops(settings: Settings) -> dict[str, Op]:
    """With their places, which a built registry lacks. Raises BuildError."""
    report, limits = Report(), settings.limits
    ops = load_ops(discover(settings).ops, Files(limits.file_size), limits, report)
    if report.failed:
        raise BuildError(*report)
    return ops


def folder_of(op: Op) -> Path:
    """Where the paths of its functions start, for an op that was read from its ops file."""
    return Path(op.where().path).parent


def _check_functions(op: Op, files: Files) -> None:
    named: dict[tuple[str, ...], Reference | None] = {("reference",): op.reference}
    named.update({("draw", name): draw.function for name, draw in op.draw.items()})
    for place, function in named.items():
        if function and not files.find(path := os.path.join(folder_of(op), function.file)):
            message = f"the {place[0]} of {op.name} is in {Location(path)}, which does not exist"
            raise fault(message, op.where(*place), "the path starts at the folder of this file")


def _places(value: Any, path: tuple[str, ...], where: Location) -> dict[str, Location]:
    places = {".".join(path): where}
    if isinstance(value, Map):
        for key in value:
            places.update(_places(value[key], (*path, key), value.at(key)))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            places.update(_places(item, (*path, str(index)), value.places[index]))  # type: ignore[attr-defined]
    return places


def _op(name: str, entry: Map, where: Location) -> Op:
    _check_name(name, where)
    entry.allow(OP_KEYS)
    places = _places(entry, (), where)
    types = _types(entry.mapping("types"))
    if "steps" in entry:
        for key in STEP_KEYS:
            if key in entry:
                raise fault(f"with steps, {key} belongs inside each step", entry.at(key))
        items = [as_map(item, at, "a step") for item, at in entry.items_of("steps")]
        for item in items:
            item.allow(("op", *STEP_KEYS))
    else:
        items = [entry]  # the op is its own only step, so each part has a second path
        places.update({f"steps.0.{path}".rstrip("."): at for path, at in list(places.items())})
    op = Op(
        name=name,
        types=types,
        inputs=_tensors(entry.mapping("inputs"), types),
        outputs=_tensors(entry.mapping("outputs"), types),
        temporaries=_tensors(entry.mapping("temporaries"), types),
        attrs=tuple(_attr(key, entry.mapping("attrs")) for key in entry.mapping("attrs")),
        ranks=_named_formulas(entry.mapping("ranks")),
        sizes=_named_formulas(entry.mapping("sizes")),
        requires=_formulas(entry, "requires"),
        steps=tuple(_step(name, item) for item in items),
        static=tuple(formula.text for formula in _formulas(entry, "static")),
        flops=_formula(entry, "flops") if entry.get("flops") is not None else None,
        backward=None if entry.get("backward") is None else label(entry["backward"]),
        reference=None if entry.get("reference") is None else _function(entry, "reference"),
        tolerance=_tolerance(entry.mapping("tolerance")),
        updates=tuple(dict.fromkeys(formula.text for formula in _formulas(entry, "updates"))),
        draw={key: _draw(entry.mapping("draw"), key) for key in entry.mapping("draw")},
        registers=tuple(each for item in items for each in _registers(name, item)),
        places=places,
    )
    if not op.outputs and not op.updates:
        raise fault(f"the op '{name}' has no outputs", where, "give `outputs`, or `updates`")
    if not op.steps:
        raise fault(f"the op '{name}' has no steps", where)
    return op


def _registers(op: str, entry: Map) -> list[tuple[str, Registration]]:
    keys, op = entry.mapping("registers"), label(entry.get("op", op))
    for key, shader in keys.items():
        if not isinstance(shader, str):
            raise fault("registers gives the name of one shader for each key", keys.at(key))
    return [(shader, Registration(op, key, keys.at(key))) for key, shader in keys.items()]


def _draw(draws: Map, name: str) -> Draw:
    entry = draws[name]
    if isinstance(entry, Map):
        entry.allow(DRAW_KEYS)
        low, high = (_formula(entry, key) if key in entry else None for key in ("low", "high"))
        return Draw(low=low, high=high, also=_formulas(entry, "also"))
    if entry == "bits":
        return Draw(bits=True)
    if isinstance(entry, str) and ":" in entry:
        return Draw(function=_function(draws, name))
    hint = "write bits, {low: 0, high: N - 1}, {also: [-inf]} or file.py:function"
    raise fault(f"cannot read how to draw {name}", draws.at(name), hint)


def _function(entry: Map, key: str) -> Reference:
    text, where = label(entry[key]), entry.at(key)
    file, _, function = text.rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise fault(f"cannot read the reference '{text}'", where, "write it as file.py:function")
    if os.path.isabs(file):
        raise fault("the path of a reference must be relative to this file", where)
    return Reference(file, function)


def _tolerance(entry: Map) -> dict[str, float]:
    tolerance = {}
    for dtype, value in entry.items():
        where = entry.at(dtype)
        if dtype not in DTYPES:
            raise fault(f"unknown dtype '{dtype}'", where, suggest(dtype, DTYPES))
        try:
            number = float(str(value))  # YAML takes 1e-3 for text
        except ValueError:
            number = -1
        if not 0 <= number < float("inf"):
            raise fault(f"a tolerance is a number, 0 or more, not '{value}'", where)
        tolerance[dtype] = number
    return tolerance


def _check_name(name: str, where: Location) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or keyword.iskeyword(name):
        hint = "start with a letter, use letters, digits and _, and avoid Python's keywords"
        raise fault(f"'{name}' cannot be used as a name", where, hint)


def _types(entry: Map) -> dict[str, tuple[str, ...]]:
    types = {}
    for name, value in entry.items():
        _check_name(name, entry.at(name))
        choices = tuple(dict.fromkeys(map(label, value if isinstance(value, list) else [value])))
        for choice in choices or ("",):
            if choice not in DTYPES:
                raise fault(f"unknown dtype '{choice}'", entry.at(name), suggest(choice, DTYPES))
        types[name] = choices
    if len(types) > _MAX_TYPE_VARIABLES:
        raise fault(f"an op can have at most {_MAX_TYPE_VARIABLES} type variables", entry.where)
    return types


def _parse(text: str, where: Location) -> list[Formula]:
    try:
        return formulas.parse(text)
    except ValueError as error:
        raise fault(f"cannot read the formula '{text:.80}': {error}", where) from None


def _formulas(entry: Map, key: str) -> tuple[Formula, ...]:
    """A list of formulas, or one text with commas."""
    value = entry.get(key)
    if value is None or isinstance(value, list):
        items = list(entry.items_of(key))
    else:
        items = [(value, entry.at(key))]
    return tuple(formula for item, where in items for formula in _parse(_as_text(item), where))


def _as_text(item: Any) -> str:
    """A number by its value, since YAML's spelling of it, such as 010 or true, may not parse."""
    if isinstance(item, int):
        return str(int(item))
    return str(float(item) if isinstance(item, float) else item)


def _formula(entry: Map, key: str) -> Formula:
    found = _formulas(entry, key)
    if len(found) != 1:
        raise fault(f"{key} must be one formula", entry.at(key))
    return found[0]


def _named_formulas(entry: Map) -> dict[str, Formula]:
    for name in entry:
        _check_name(name, entry.at(name))
    return {name: _formula(entry, name) for name in entry}


def _tensors(entry: Map, types: dict[str, tuple[str, ...]]) -> tuple[Tensor, ...]:
    tensors = []
    for name, value in entry.items():
        where = entry.at(name)
        _check_name(name, where)
        match = re.fullmatch(r"\s*(\w+)\s*\[(.*)\]\s*", label(value), re.DOTALL)
        if not match:
            raise fault(f"cannot read the tensor '{name}'", where, "write it as T[N, C] or T[*S]")
        if match[1] not in types and match[1] not in DTYPES:
            raise fault(f"unknown type '{match[1]}'", where, suggest(match[1], [*types, *DTYPES]))
        dims: list[Formula] = []
        # Splitting at each `*S` leaves runs of ordinary formulas between them.
        pieces = re.split(r"(?:^|,)\s*\*\s*([A-Za-z]\w*)\s*(?=,|$)", match[2].strip())
        for index, piece in enumerate(pieces):
            if index % 2:
                dims.append(Formula(f"*{piece}", ["*", piece]))
            elif text := piece.strip().removeprefix(","):
                dims += _parse(text, where)
        tensors.append(Tensor(name, match[1], tuple(dims)))
    return tuple(tensors)


def _attr(name: str, attrs: Map) -> Attr:
    where = attrs.at(name)
    _check_name(name, where)
    entry = attrs[name] if isinstance(attrs[name], Map) else {"type": attrs[name]}
    if isinstance(entry, Map):
        entry.allow(ATTR_KEYS)
    kind, default, fills = entry.get("type"), entry.get("default"), entry.get("fills")
    if kind not in ATTR_TYPES:
        raise fault(f"unknown attr type '{kind}'", where, suggest(kind, ATTR_TYPES))
    if fills is not None and (kind != "shape" or not isinstance(fills, str)):
        raise fault("fills names an input, and belongs to an attr of type shape", where)

    def whole(value: Any) -> bool:
        return isinstance(value, int) and not isinstance(value, bool) and abs(value) < 2**63

    match kind, default:
        case _, None:
            return Attr(name, kind, None, fills)
        case "bool", bool():
            return Attr(name, kind, default)
        case "int", _ if whole(default):
            return Attr(name, kind, int(default))
        case "float", int() | float() if abs(default) < 1e308:
            return Attr(name, kind, float(default))
        case "shape", [*sizes] if all(map(whole, sizes)):
            return Attr(name, kind, [int(size) for size in sizes], fills)
    hint = "a default is finite: write 3.4e38" if "inf" in str(default).lower() else ""
    raise fault(f"the default of {name} is not of type {kind}: {default!r}", where, hint)


def _step(op: str, entry: Map) -> Step:
    bindings = entry.mapping("bindings")
    for name, target in bindings.items():
        if not isinstance(target, int | str | None) or isinstance(target, bool):
            raise fault("a binding is a number or a descriptor's name", bindings.at(name))
    rules = entry.mapping("shaders")
    return Step(
        op=label(entry.get("op", op)),
        bindings=dict(bindings),
        constants=_constants(entry.mapping("constants")),
        global_size=_work_size(entry, "global_size"),
        local_size=_work_size(entry, "local_size"),
        shaders=tuple(_rule(pattern, rules.mapping(pattern)) for pattern in rules),
    )


def _rule(pattern: str, entry: Map) -> ShaderRule:
    entry.allow(RULE_KEYS)
    rule = ShaderRule(
        pattern=pattern,
        constants=_constants(entry.mapping("constants")),
        global_size=_work_size(entry, "global_size") if "global_size" in entry else None,
        local_size=_work_size(entry, "local_size") if "local_size" in entry else None,
        requires=_formulas(entry, "requires"),
    )
    if rule.global_size == ():
        raise fault("global_size is empty", entry.at("global_size"), "drop it to keep the op's")
    return rule


def _constants(entry: Map) -> dict[str, tuple[Formula, ...]]:
    return {name: _formulas(entry, name) for name in entry}


def _work_size(entry: Map, key: str) -> tuple[Formula, ...]:
    size = _formulas(entry, key)
    if len(size) > 3:
        raise fault(f"{key} has at most three parts", entry.at(key))
    return size
