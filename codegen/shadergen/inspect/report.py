"""One self-contained HTML page about an output."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2

from shadergen.inspect.built import Manifest, open_output, read_manifest, registrations, target_of
from shadergen.inspect.diff import distinct_size
from shadergen.inspect.explain import explain
from shadergen.model.values import label
from shadergen.registry.internals import interface_of, profiles_of
from shadergen.stats.model import FIGURES, MEASURED, Measurement


def report(output: Path, figures: Sequence[Measurement] = ()) -> str:
    manifest, registry = read_manifest(output), open_output(output)
    profiles = profiles_of(registry)
    shaders = [registry.shader(name) for name in registry.names()]
    coverage = [
        (op, tags, [explain(registry, op, (tags,), device) for device in profiles.values()])
        for op, keys in manifest["table"].items()
        for tags in manifest["coverage"].get(op, keys)
    ]
    templates: Counter[str] = Counter()
    for shader in manifest["shaders"].values():
        templates[shader["template"]] += shader["size"]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(spell=label, number="{:,}".format)
    page = Path(__file__).with_name("report.html.jinja").read_text("utf-8")
    return environment.from_string(page).render(
        manifest=manifest,
        code_name=target_of(manifest).name,
        size=distinct_size(manifest),
        keys=sorted({key for keys in manifest["table"].values() for key in keys}),
        profiles=profiles,
        coverage=coverage,
        runnable={
            name: sum(not device.lacks(interface_of(s), s.subgroup_size) for s in shaders)
            for name, device in profiles.items()
        },
        templates=templates.most_common(),
        gpus=_gpus(figures),
        axes=_axes(manifest),
        registrations=registrations(manifest),
    )


def _gpus(figures: Sequence[Measurement]) -> list[dict[str, Any]]:
    """For each GPU, a chart of each figure with the worst variant first."""
    gpus = []
    for (name, driver), group in groupby(figures, lambda each: (each.gpu, each.driver)):
        own, charts = list(group), {}
        for figure in FIGURES:
            rows = [(e.label, value) for e in own if (value := getattr(e, figure)) is not None]
            rows = [row for row in rows if row[1] or figure != "spills"]
            charts[figure] = sorted(rows, key=lambda row: row[1], reverse=figure != "occupancy")
        others = [each for each in own if each.status != MEASURED]
        spills_known = any(each.spills is not None for each in own)
        gpus.append(
            {
                "name": name,
                "driver": driver,
                "charts": charts,
                "others": others,
                "spills_known": spills_known,
            }
        )
    return gpus


def _axes(manifest: Manifest) -> list[tuple[str, list[tuple[Any, int]]]]:
    """Bytes for each value of each parameter that an axis varies; the heaviest axis first."""
    axes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for shader in manifest["shaders"].values():
        for name in set(shader["axes"]) & shader["params"].keys():
            axes[name][label(shader["params"][name])] += shader["size"]
    ordered = sorted(axes, key=lambda name: (-axes[name].total(), name))
    return [(name, axes[name].most_common()) for name in ordered]
