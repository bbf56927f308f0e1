"""The constant data of the C++ registry."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from shadergen.emit.embed import Embedded
from shadergen.emit.text import LONGEST_LITERAL, quote
from shadergen.model.registry import Registry, Tuned
from shadergen.model.shaders import Shader
from shadergen.model.variants import STAGES
from shadergen.portable.dispatch import OVERRIDE, split_tags
from shadergen.portable.interface import Binding, Interface, Member, SpecConstant
from shadergen.storage import digest

_to_json = json.JSONEncoder().encode


def braces(*items: Any) -> str:
    return f"{{{', '.join(map(str, items))}}}"


class _Arrays:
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


class _Entries(_Arrays):
    def __init__(self, as_json: str) -> None:
        super().__init__()
        texts = {
            k: v if isinstance(v, str) else _to_json(v) for k, v in json.loads(as_json).items()
        }
        self.text = self._span("Entry", (braces(*map(self._text, pair)) for pair in texts.items()))


class _InterfaceFields(_Arrays):
    def __init__(self, interface: Interface) -> None:
        super().__init__()
        self.text = self._interface(interface)

    def _interface(self, interface: Interface) -> str:
        limits = (braces(quote(name), value) for name, value in interface.required_limits)
        fields = (
            self._span("Binding", map(self._binding, interface.bindings)),
            self._span("Member", map(_member, interface.push_constants)),
            interface.push_constant_size,
            self._span("SpecConstant", map(_spec_constant, interface.spec_constants)),
            braces(*interface.local_size),
            braces(*(-1 if each is None else each for each in interface.local_size_ids)),
            interface.shared_memory,
            self._span("const char*", map(quote, interface.required_features)),
            self._span("Limit", limits),
        )
        return ", ".join(map(str, fields))

    def _binding(self, binding: Binding) -> str:
        return braces(
            binding.set,
            binding.binding,
            quote(binding.name),
            f"DescriptorType::{binding.type}",
            binding.count,
            f"Access::{binding.access}",
            self._span("Member", map(_member, binding.members)),
        )


_entry_fields = lru_cache(maxsize=4096)(_Entries)
_interface_fields = lru_cache(maxsize=4096)(_InterfaceFields)


class Tables(_Arrays):
    """The initializers of the shaders' and the ops' tables."""

    def __init__(self, registry: Registry, embedded: Embedded) -> None:
        super().__init__()
        self._embedded = embedded
        self._index = {name: index for index, name in enumerate(registry.shaders)}
        all_keys = [key for keys in registry.table.values() for key in keys]
        self._tags = {tag: rank for rank, tag in enumerate(sorted(split_tags(all_keys)))}
        self.shaders = self._span("ShaderInfo", map(self._shader, registry.shaders.values()))
        self._tuned: dict[str, list[Tuned]] = {}
        for entry in registry.tuned:
            self._tuned.setdefault(entry.op, []).append(entry)
        by_bytes = sorted(registry.table, key=lambda op: op.encode())  # as C++ compares them
        self.ops = self._span("Op", [self._op(op, registry) for op in by_bytes])
        self.op_count = len(by_bytes)

    def _entries(self, values: Mapping[str, Any]) -> str:
        entries = _entry_fields(_to_json(values))
        self.arrays.update(entries.arrays)
        return entries.text

    def _shader(self, shader: Shader) -> str:
        comment, place = shader.rendered.comment, self._embedded.places[shader.digest]
        interface = _interface_fields(shader.interface)
        self.arrays.update(interface.arrays)
        return braces(
            quote(shader.name),
            f"Stage::{STAGES[shader.rendered.job.flags.stage]}",
            braces(*(comment.tile_size or (1, 1, 1))),
            self._text(comment.weight_storage or ""),
            self._text(comment.bias_storage or ""),
            self._entries(shader.params),
            self._entries(comment.metadata),
            interface.text,
            braces(*place),
        )

    def _op(self, op: str, registry: Registry) -> str:
        def tags(key: str) -> str:
            return self._span("Tag", (braces(quote(t), self._tags[t]) for t in split_tags([key])))

        keys = registry.table[op]
        rows = [braces(tags(key), self._index[keys[key]]) for key in keys if key != OVERRIDE]
        tuned = [
            braces(self._text(entry.device), self._text(entry.key), self._index[entry.shader])
            for entry in self._tuned.get(op, ())
        ]
        override = self._index[keys[OVERRIDE]] if OVERRIDE in keys else -1
        return braces(quote(op), override, self._span("Key", rows), self._span("Tuned", tuned))


def _member(member: Member) -> str:
    stride = member.array_strides[0] if member.array else 0
    return braces(quote(member.name), quote(member.type), member.offset, member.size, stride)


def _spec_constant(constant: SpecConstant) -> str:
    text = repr(float(constant.default))
    value = text.replace("inf", "kInfinity").replace("nan", "kNaN")
    return braces(quote(constant.name), constant.id, quote(constant.type), value)
