"""The figures of a registry's shaders on several GPUs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from typing import Any

from shadergen.diagnostics import DeviceError, fault, suggest
from shadergen.model.settings import Settings
from shadergen.registry.registry import Registry
from shadergen.stats import mesa
from shadergen.stats.constants import GivenConstant, check_names, given_in_settings, specializations
from shadergen.stats.gpus import Gpu
from shadergen.stats.model import Measurement, Specialization
from shadergen.store.eviction import trim
from shadergen.store.local import Store


def chosen(
    settings: Settings,
    registry: Registry,
    patterns: Sequence[str] = (),
    given: Sequence[GivenConstant] = (),
    strict: bool = True,
) -> list[Specialization]:
    """Compute shaders. Unless `strict`, a constant that no shader has is no error."""
    names = registry.names()
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise fault(f"no shader matches '{pattern}'", hint=suggest(pattern, names))
    matching = (n for n in names if any(fnmatchcase(n, each) for each in patterns or ["*"]))
    shaders = [each for each in map(registry.shader, matching) if each.stage == "compute"]
    own = given_in_settings(
        settings.stats.get("constants", {}), settings.where("stats", "constants")
    )
    if strict:
        check_names(registry, given if settings.only else [*own, *given])
    return specializations(registry, shaders, [*own, *given])


def measure(
    settings: Settings,
    registry: Registry,
    gpus: Sequence[str],
    wanted: Sequence[Specialization],
    tick: Callable[[int], None] = lambda count: None,
) -> list[Measurement]:
    """Raises DeviceError."""
    store, found = Store(settings.cache_dir), []
    for name in gpus:
        with closing(Gpu(name, settings, registry)) as gpu:
            found += gpu.measure(wanted, store, tick)
    trim(store.folder, store.usage.growth, settings.cache_size)
    return found


def offered(settings: Settings) -> list[dict[str, Any]]:
    """Each real device and each chip, with its driver or why it cannot be used."""
    from shadergen.runtime.device import list_devices

    try:
        real = [each["name"] for each in list_devices()]
    except DeviceError:
        real = []
    found = []
    for name in (*real, *mesa.CHIPS):
        facts: dict[str, Any] = {"gpu": name, "imitated": name in mesa.CHIPS, "driver": None}
        try:
            with closing(Gpu(name, settings, None)) as gpu:
                gpu.require_figures()
                facts["driver"] = gpu.driver
        except DeviceError as error:
            facts["problem"] = str(error)
        found.append(facts)
    return found
