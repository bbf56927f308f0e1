"""The constant data of the C++ registry."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from shadergen.emit.cpp.code import array_name
from shadergen.emit.emission import Emission
from shadergen.emit.text import LONGEST_LITERAL, quote
from shadergen.model.shaders import Shader
from shadergen.registry.dispatch import OVERRIDE, split_tags
from shadergen.registry.hardware import api_version
from shadergen.registry.interface import Binding, Interface, Member, SpecConstant, Variable
from shadergen.registry.nearness import logarithm
from shadergen.registry.programs import merged_bindings
from shadergen.storage import digest

_to_json = json.JSONEncoder().encode


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else "null" if value is None else _to_json(value)


def braces(*items: Any) -> str:
    return f"{{{', '.join(map(str, items))}}}"


class _ArrayPool:
    """Constant arrays, named by content: one that several rows need exists once."""

    def __init__(self) -> None:
        self.arrays: dict[str, str] = {}  # name → definition, in order of need

    def _array(self, kind: str, items: str) -> str:
        name = f"k{digest(kind + items)[:16]}"
        self.arrays[name] = f"constexpr {kind} {name}[] = {{\n    {items}}};\n"
        return name

    def _span(self, kind: str, rows: Iterable[str]) -> str:
        items = list(rows)
        return braces(self._array(kind, ",\n    ".join(items)), len(items)) if items else "{}"

    def _text(self, text: str) -> str:
        if len(text) * 4 < LONGEST_LITERAL:
            return quote(text)
        signed = [f"'\\{byte:o}'" for byte in text.encode("utf-8", "replace") + b"\0"]
        return self._array("char", ",".join(signed))


def rows(shaders: Sequence[Shader]) -> Any:
    """For one template's shaders: their arrays, their rows' fields, extensions and layouts."""
    writer = _RowWriter()
    fields = [writer.shader(shader) for shader in shaders]
    extensions = {
        name
        for interface in {shader.interface for shader in shaders}
        for needed in interface.required_extensions
        for name in (needed, *interface.alternatives.get(needed, ()))
    }
    return writer.arrays, fields, sorted(extensions), [shader.layout for shader in shaders]


class _RowWriter(_ArrayPool):
    def __init__(self) -> None:
        super().__init__()
        self._interfaces: dict[str, str] = {}
        self._entry = cache(self._new_entry)  # variants share most of their parameters

    def shader(self, shader: Shader) -> str:
        """All the fields of a ShaderInfo but the last, which points to its code."""
        if shader.interface_json not in self._interfaces:
            self._interfaces[shader.interface_json] = self._interface(shader.interface)
        fields = (
            quote(shader.name),
            f"Stage::{shader.stage}",
            braces(*(shader.tile_size or (1, 1, 1))),
            self._text(shader.weight_storage or ""),
            self._text(shader.bias_storage or ""),
            self._entries(shader.params),
            self._entries(shader.metadata),
            self._interfaces[shader.interface_json],
            self._text(shader.template),
            str(shader.subgroup_size),
            quote(shader.language),
            self._names(shader.interface.entry_points),
        )
        return ", ".join(fields)

    def _entries(self, values: Mapping[str, Any]) -> str:
        return self._span("Entry", map(self._entry, values, map(_spelled, values.values())))

    def _new_entry(self, key: str, text: str) -> str:
        return braces(self._text(key), self._text(text))

    def _interface(self, interface: Interface) -> str:
        limits = (braces(quote(name), value) for name, value in interface.required_limits)
        alternatives = (
            braces(quote(name), self._names(others))
            for name, others in interface.alternatives.items()
        )
        fields = (
            self._span("Binding", map(self._shared_binding, interface.bindings)),
            self._span("Member", map(self._member, interface.push_constants)),
            interface.push_constant_size,
            self._span("SpecConstant", map(_spec_constant, interface.spec_constants)),
            braces(*interface.local_size),
            braces(*(-1 if each is None else each for each in interface.local_size_ids)),
            interface.shared_memory,
            self._names(interface.required_features),
            self._span("Limit", limits),
            self._names(interface.required_extensions),
            self._span("Alternative", alternatives),
            self._span("Variable", map(_variable, interface.inputs)),
            self._span("Variable", map(_variable, interface.outputs)),
        )
        return ", ".join(map(str, fields))

    def _names(self, names: Iterable[str]) -> str:
        return self._span("const char*", map(quote, names))

    def _shared_binding(self, binding: Binding) -> str:
        row, arrays = _binding_row(binding)
        self.arrays.update(arrays)
        return row

    def binding(self, binding: Binding) -> str:
        return braces(
            binding.set,
            binding.binding,
            quote(binding.name),
            f"DescriptorType::{binding.type}",
            binding.count,
            f"Access::{binding.access}",
            self._span("Member", map(self._member, binding.members)),
            quote(binding.block),
            binding.size,
            *map(quote, (binding.dim, binding.format, binding.scalar)),
        )

    def _member(self, member: Member) -> str:
        numbers = (member.shape, member.array, member.array_strides)
        return braces(
            quote(member.name),
            quote(member.type),
            member.offset,
            member.size,
            member.array_strides[0] if member.array else 0,
            quote(member.scalar),
            *(self._span("std::uint32_t", map(str, each)) for each in numbers),
            member.matrix_stride,
            _to_json(member.row_major),
            self._span("Member", map(self._member, member.members)),
        )


@lru_cache(maxsize=4096)  # a tree has few distinct ones
def _binding_row(binding: Binding) -> tuple[str, Mapping[str, str]]:
    """With the arrays that it needs."""
    writer = _RowWriter()
    return writer.binding(binding), writer.arrays


class _ProgramWriter(_RowWriter):
    def __init__(self, shaders: Mapping[str, Shader], index: Mapping[str, int]) -> None:
        super().__init__()
        self._shaders, self._index = shaders, index
        self._layouts: dict[object, str] = {}

    def table(self, programs: Iterable[tuple[str, Any]]) -> str:
        found = []
        for name, program in programs:
            variants, dropped = [], []
            for key, names in program["variants"].items():
                if gone := [each for each in names if each not in self._shaders]:
                    dropped.append(braces(self._text(key), quote(gone[0])))
                else:
                    variants.append(self._variant(name, key, [self._shaders[n] for n in names]))
            parts = self._span("ProgramInfo", variants), self._span("Entry", dropped)
            found.append(braces(self._text(name), self._text("+".join(program["tags"])), *parts))
        return self._span("ProgramVariants", found)

    def _variant(self, name: str, key: str, shaders: Sequence[Shader]) -> str:
        if (kind := tuple((s.stage, s.interface_json) for s in shaders)) not in self._layouts:
            bindings = (
                braces(self.binding(each), _stage_flags(each.stages))
                for each in merged_bindings({s.stage: s.interface for s in shaders})
            )
            size = max(each.interface.push_constant_size for each in shaders)
            pushed = _stage_flags(each.stage for each in shaders if each.interface.push_constants)
            self._layouts[kind] = f"{self._span('ProgramBinding', bindings)}, {size}, {pushed}"
        rows = self._span("const ShaderInfo*", (f"&kRows[{self._index[s.name]}]" for s in shaders))
        return braces(self._text(name), self._text(key), rows, self._layouts[kind])


def _stage_flags(stages: Iterable[str]) -> str:
    return " | ".join(f"flag(Stage::{stage})" for stage in stages) or "0"


class Tables(_ArrayPool):
    """The initializers of the shaders' and the ops' tables."""

    def __init__(self, emission: Emission, rows_of_each_unit: Sequence[Any]) -> None:
        super().__init__()
        by_name, layouts = {}, {}
        extensions: set[str] = set()
        for unit, own in zip(emission.units, rows_of_each_unit, strict=True):
            arrays, fields, needed, digests = own
            self.arrays.update(arrays)
            extensions.update(needed)
            for index, code in enumerate(unit.codes):
                by_name[code.shader] = braces(fields[index], f"spirv::{array_name(unit)} + {index}")
                layouts[code.shader] = digests[index]
        self.layouts = " ".join(f'"{layouts[name]}",' for name in emission.shaders)

        # A dropped shader that a look-up could give has a row without code, after all others.
        catalog = emission.catalog
        table = {**catalog.table, **catalog.dropped.get("table", {})}
        wanted = {name for keys in table.values() for name in keys.values()}
        wanted.update(*(row[3:] for row in catalog.tuned), *(row[4] for row in catalog.cases))
        dropped = [each for each in emission.unused if each.name in wanted]
        arrays, fields, needed, _ = rows(dropped)
        self.arrays.update(arrays)
        extensions.update(needed)
        by_name.update({s.name: braces(f, "nullptr") for s, f in zip(dropped, fields, strict=True)})
        order = [*emission.shaders, *(each.name for each in dropped)]
        self.shaders = self._span("ShaderInfo", (by_name[name] for name in order))
        self.shader_count = len(emission.shaders)
        self.extensions = self._span("Extension", map(self._extension, sorted(extensions)))

        self._index = {name: index for index, name in enumerate(order)}
        all_keys = [key for keys in table.values() for key in keys]
        self._tags = {tag: rank for rank, tag in enumerate(sorted(split_tags(all_keys)))}
        self._tuned: dict[str, list[str]] = {}
        cases: dict[tuple[str, str, str], list[str]] = {}
        for op, device, key, sizes, ranking in emission.catalog.cases:
            cases.setdefault((op, device, key), []).append(self._case(sizes, ranking))
        for op, device, key, shader in emission.catalog.tuned:
            measured = self._span("Case", cases.get((op, device, key), ()))
            row = braces(self._text(device), self._text(key), self._index[shader], measured)
            self._tuned.setdefault(op, []).append(row)
        by_bytes = sorted(table, key=lambda op: op.encode())  # as C++ compares them
        self.ops = self._span("Op", [self._op(op, table[op]) for op in by_bytes])
        self.op_count = len(by_bytes)
        self._add_programs(emission)

    def _add_programs(self, emission: Emission) -> None:
        """Their rows point to those of the shaders, and so have arrays of their own."""
        programs = sorted(emission.catalog.programs.items(), key=lambda each: each[0].encode())
        lineups = (names for _, each in programs for names in each["variants"].values())
        shaders = emission.with_names({name for names in lineups for name in names})
        writer = _ProgramWriter(shaders, self._index)
        self.programs = writer.table(programs)
        self.program_arrays = {n: text for n, text in writer.arrays.items() if n not in self.arrays}

    def _case(self, sizes: Mapping[str, int], ranking: Sequence[str]) -> str:
        logarithms = (braces(self._text(name), logarithm(size)) for name, size in sizes.items())
        shaders = (str(self._index[shader]) for shader in ranking)
        return braces(self._span("Logarithm", logarithms), self._span("std::size_t", shaders))

    def _extension(self, name: str) -> str:
        from shadergen.registry.guarantees import signs_of_extension

        minor, features = signs_of_extension(name)
        version = 0 if minor is None else api_version(1, minor)
        return braces(quote(name), version, self._span("const char*", map(quote, features)))

    def _op(self, op: str, keys: Mapping[str, str]) -> str:
        def tags(key: str) -> str:
            return self._span("Tag", (braces(quote(t), self._tags[t]) for t in split_tags([key])))

        plain = [braces(tags(key), self._index[keys[key]]) for key in keys if key != OVERRIDE]
        override = self._index[keys[OVERRIDE]] if OVERRIDE in keys else -1
        tuned = self._span("Tuned", self._tuned.get(op, ()))
        return braces(quote(op), override, self._span("Key", plain), tuned)


def _variable(variable: Variable) -> str:
    return braces(variable.location, quote(variable.name), quote(variable.type), variable.component)


def _spec_constant(constant: SpecConstant) -> str:
    text = repr(float(constant.default))
    value = text.replace("inf", "kInfinity").replace("nan", "kNaN")
    return braces(quote(constant.name), constant.id, quote(constant.type), value)
