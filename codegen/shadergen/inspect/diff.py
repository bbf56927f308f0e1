"""What differs between two outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from shadergen.inspect.built import Manifest
from shadergen.ops.definition import Op
from shadergen.registry.device import spell_version
from shadergen.registry.interface import Interface, Member, read_interface
from shadergen.stats.model import FAILED, FIGURES, Measurement

_DESCRIPTIVE = ("params", "stage", "metadata", "tile_size", "weight_storage", "bias_storage")


def compare(old: Manifest, new: Manifest) -> dict[str, Any]:
    before, after = old["shaders"], new["shaders"]
    changes = {name: _shader_changes(before[name], after[name]) for name in after if name in before}
    old_routes, new_routes = _routes(old), _routes(new)
    return {
        "added": [name for name in after if name not in before],
        "removed": [name for name in before if name not in after],
        "changed": {name: change for name, change in changes.items() if change},
        "dispatch": [
            {
                "op": op,
                "key": key,
                "old": old_routes.get((op, key)),
                "new": new_routes.get((op, key)),
            }
            for op, key in sorted(old_routes.keys() | new_routes.keys())
            if old_routes.get((op, key)) != new_routes.get((op, key))
        ],
        "ops": {
            name: _op_change(old["ops"].get(name), new["ops"].get(name))
            for name in sorted(old["ops"].keys() | new["ops"].keys())
            if old["ops"].get(name) != new["ops"].get(name)
        },
        "size": {"old": distinct_size(old), "new": distinct_size(new)},
    }


def distinct_size(manifest: Manifest) -> int:
    """The bytes of code, with equal code counted once."""
    size_by_digest = {each["digest"]: each["size"] for each in manifest["shaders"].values()}
    return sum(size_by_digest.values())


def _routes(manifest: Manifest) -> dict[tuple[str, str], str]:
    routes = {(op, key): keys[key] for op, keys in manifest["table"].items() for key in keys}
    tuned = {(op, f"{key}, tuned for {on}"): name for op, on, key, name in manifest["tuned"]}
    for op, on, key, sizes, ranking in manifest.get("cases", ()):
        at = " ".join(f"{name}={size}" for name, size in sizes.items())
        tuned[op, f"{key}, tuned for {on} at {at}"] = ranking[0]
    return {**routes, **tuned}


def _op_change(old: dict[str, Any] | None, new: dict[str, Any] | None) -> str:
    if old is None or new is None:
        return "removed" if old else "added"
    before, after = _as_written(old), _as_written(new)
    changed = [key for key in after if before[key] != after[key]]
    return f"changed in {', '.join(changed) or 'order'}"


def _as_written(definition: dict[str, Any]) -> dict[str, Any]:
    """With the first step's keys at the top, where an op of one step has them in its file."""
    op = Op.from_json(definition)
    first, *others = op.steps
    return {**vars(op), **first._asdict(), "requires": op.requires, "steps": others}


def _shader_changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if old["digest"] != new["digest"]:
        changes["code"] = True
    if old["size"] != new["size"]:
        changes["size"] = {"old": old["size"], "new": new["size"]}
    if old["interface"] != new["interface"]:
        was, now = describe(old["interface"]), describe(new["interface"])
        for kind in was:
            if (first := was[kind]) != (second := now[kind]):
                added = [line for line in second if line not in first]
                changes[kind] = {"added": added, "removed": [x for x in first if x not in second]}
    changes.update({k: {"old": old[k], "new": new[k]} for k in _DESCRIPTIVE if old[k] != new[k]})
    if not parameter_changes(old["params"], new["params"]):
        changes.pop("params", None)
    was_size, now_size = old.get("subgroup_size", 0), new.get("subgroup_size", 0)
    if was_size != now_size:
        changes["subgroup_size"] = {"old": was_size, "new": now_size}
    return changes


def parameter_changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """A parameter that is null is as good as none."""
    pairs = {name: (old.get(name), new.get(name)) for name in {**old, **new}}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def describe(stored: dict[str, Any]) -> dict[str, list[str]]:
    """A manifest's interface, as one line for each fact."""
    interface = read_interface(stored)

    def with_alternatives(names: tuple[str, ...]) -> list[str]:
        return [" or ".join((name, *interface.alternatives.get(name, ()))) for name in names]

    return {
        "interface": list(_declarations(interface)),
        "features": with_alternatives(interface.required_features),
        "extensions": with_alternatives(interface.required_extensions),
    }


def _declarations(interface: Interface) -> Iterator[str]:
    for b in interface.bindings:
        count = "" if b.count == 1 else f"[{b.count or ''}]"
        image = "".join(f", {fact}" for fact in (b.dim, b.format or b.scalar) if fact)
        held = f" {{ {'; '.join(map(_member, b.members))} }}" if b.members else ""
        yield f"set {b.set} binding {b.binding}: {b.type} {b.name}{count} ({b.access}{image}){held}"
    for kind, variables in (("input", interface.inputs), ("output", interface.outputs)):
        for v in variables:
            component = f" component {v.component}" if v.component else ""
            yield f"{kind} {v.location}{component}: {v.type} {v.name}"
    for member in interface.push_constants:
        yield f"push constant: {_member(member)}"
    for c in interface.spec_constants:
        declared = f"{c.type} {c.name}" if c.name else c.type
        yield f"specialization constant {c.id}: {declared} = {c.default}"
    if interface.entry_points != ("main",):
        yield f"entry points: {', '.join(interface.entry_points)}"
    pairs = zip(interface.local_size, interface.local_size_ids, strict=True)
    yield f"local size: {', '.join(str(n) if by is None else f'id {by}' for n, by in pairs)}"
    if interface.shared_memory:
        yield f"shared memory: {interface.shared_memory} bytes"
    if version := dict(interface.required_limits).get("apiVersion"):
        yield f"needs Vulkan {spell_version(version)}"


def _member(member: Member) -> str:
    inner = f" {{ {'; '.join(map(_member, member.members))} }}" if member.members else ""
    lengths = "".join(f"[{length or ''}]" for length in member.array)
    order = "row_major " if member.row_major else ""
    strides = list(member.array_strides)
    if member.matrix_stride:
        strides.append(member.matrix_stride)
    spacing = f", stride {'/'.join(map(str, strides))}" if strides else ""
    return f"{order}{member.type}{inner} {member.name}{lengths} @{member.offset}{spacing}"


def figure_changes(old: Sequence[Measurement], new: Sequence[Measurement]) -> list[dict[str, Any]]:
    """Those that got worse come first. A new shader is listed only if it spills or fails."""
    before, found = {(each.gpu, each.label): each for each in old}, []
    kept = {(each.gpu, each.label) for each in new}
    worst_last = sorted(old, key=lambda each: each.rank, reverse=True)
    gone = {(e.gpu, e.shader): e for e in worst_last if (e.gpu, e.label) not in kept}
    for each in new:
        other = before.get((each.gpu, each.label)) or gone.get((each.gpu, each.shader))
        if not other and not each.spills and each.status != FAILED:
            continue
        pairs = {
            name: (other and getattr(other, name), getattr(each, name))
            for name in ("status", *FIGURES)
        }
        if changes := {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}:
            rises = [
                (pairs[name][1] or 0) - (pairs[name][0] or 0) for name in ("spills", "occupancy")
            ]
            order = each.status != FAILED, -rises[0], rises[1]
            found.append((order, {"shader": each.label, "gpu": each.gpu, "changes": changes}))
    return [change for _, change in sorted(found, key=lambda pair: pair[0])]
