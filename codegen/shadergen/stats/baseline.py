"""Figures to commit, and the gate that holds new ones to them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from shadergen.diagnostics import Diagnostic, Location, fault, some
from shadergen.inputs.files import Files
from shadergen.inputs.profiles import read_json
from shadergen.stats.drivers import scratch_of
from shadergen.stats.model import FAILED, MEASURED, Measurement, shader_of
from shadergen.transaction import Transaction

_FORMAT = 1
_RENEW = "if that is intended, renew the baseline with --update, and commit it"


class Recorded(msgspec.Struct, omit_defaults=True):
    """Without instructions, which nearly every edit changes."""

    registers: int | None = None
    spills: int | None = None
    occupancy: int | None = None
    scratch: int = 0
    failed: bool = False


class GpuBaseline(msgspec.Struct):
    driver: str
    shaders: dict[str, Recorded]  # by label


Baseline = dict[str, GpuBaseline]  # by GPU


def read(path: Path, files: Files, may_be_new: bool) -> Baseline:
    where = Location(str(path))
    if not path.exists():
        if may_be_new:
            return {}
        raise fault("there is no such baseline", where, "write it with --update")
    data = read_json(str(path), files)
    if not isinstance(data, dict) or not isinstance(data.get("shadergen_stats"), int):
        raise fault("this is no baseline of `shadergen stats`", where)
    if data["shadergen_stats"] != _FORMAT:
        raise fault("a newer shadergen wrote this baseline", where, "upgrade")
    try:
        return msgspec.convert(data.get("gpus"), Baseline)
    except msgspec.ValidationError as error:
        raise fault(f"this baseline is damaged: {error}", where) from None


def update(
    path: Path, baseline: Baseline, results: Sequence[Measurement], is_kept: Callable[[str], bool]
) -> None:
    """`is_kept` tells of a shader that was not measured whether its old figures stay."""
    for gpu, driver in {each.gpu: each.driver for each in results}.items():
        old = baseline.get(gpu, GpuBaseline(driver, {}))
        shaders = {name: each for name, each in old.shaders.items() if is_kept(shader_of(name))}
        if shaders and old.driver != driver:
            message = f"the figures of {some(shaders)} on {gpu} are from {old.driver}"
            raise fault(message, Location(str(path)), "with another driver, renew all shaders")
        for each in results:
            if each.gpu == gpu and each.status in (MEASURED, FAILED):
                figures = each.registers, each.spills, each.occupancy, scratch_of(each.raw)
                shaders[each.label] = Recorded(*figures, failed=each.status == FAILED)
        baseline[gpu] = GpuBaseline(driver, shaders)
    blocks = []
    for gpu, own in sorted(baseline.items()):
        rows = sorted(msgspec.to_builtins(own.shaders).items())
        lines = ",\n".join(f"    {json.dumps(label)}: {json.dumps(row)}" for label, row in rows)
        head = f'{json.dumps(gpu)}: {{"driver": {json.dumps(own.driver)}, "shaders": {{'
        blocks.append(f"  {head}\n{lines}\n  }}}}")
    text = ",\n".join(blocks)
    with Transaction() as transaction:
        transaction.write_named(
            str(path), f'{{"shadergen_stats": {_FORMAT}, "gpus": {{\n{text}\n}}}}\n'.encode()
        )


def compare(path: Path, baseline: Baseline, results: Sequence[Measurement]) -> Iterator[Diagnostic]:
    """A gate that cannot compare fails too."""
    where = Location(str(path))
    for gpu, driver in {each.gpu: each.driver for each in results}.items():
        hint = "renew it with --update, on the commit that it should stand for"
        if gpu not in baseline:
            yield Diagnostic(f"the baseline has no figures for {gpu}", where, hint)
            continue
        if (theirs := baseline[gpu].driver) != driver:
            message = (
                f"the baseline for {gpu} is from {theirs}, so it is not compared with {driver}"
            )
            yield Diagnostic(message, where, hint)
            continue
        own, recorded = [each for each in results if each.gpu == gpu], baseline[gpu].shaders
        gone = sorted(recorded.keys() - {each.label for each in own})
        for each in own:
            # A shader whose constants have changed is held to the worst that it had before.
            earlier = (recorded[label] for label in gone if shader_of(label) == each.shader)
            old = recorded.get(each.label) or max(earlier, key=_badness, default=None)
            if changes := list(_worse(old, each)):
                yield Diagnostic(f"{each.label} on {gpu}: {'; '.join(changes)}", where, _RENEW)
        if new := [e.label for e in own if e.status == MEASURED and e.label not in recorded]:
            yield Diagnostic(f"the baseline for {gpu} lacks {some(new)}", where, severity="note")


def _badness(recorded: Recorded) -> tuple[int, ...]:
    return recorded.spills or 0, recorded.scratch, -(recorded.occupancy or 0)


def _worse(old: Recorded | None, new: Measurement) -> Iterator[str]:
    if old and new.status not in (MEASURED, FAILED):
        yield f"it is no longer compiled, since {new.problem}"
    old = old or Recorded(spills=0)
    if new.status == FAILED and not old.failed:
        yield new.problem
    if old.spills is not None and (new.spills or 0) > old.spills:
        yield f"spills rose from {old.spills:,} to {new.spills:,}"
    if old.occupancy is not None and new.occupancy is not None and new.occupancy < old.occupancy:
        yield f"occupancy fell from {old.occupancy:,} to {new.occupancy:,}"
    if (scratch := scratch_of(new.raw)) > old.scratch:
        yield f"scratch memory rose from {old.scratch:,} to {scratch:,} bytes"
