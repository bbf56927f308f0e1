"""Reads what the C++ tuner printed, as undecided contests."""

from __future__ import annotations

import json
import math
import re
from typing import NamedTuple

from shadergen.diagnostics import DeviceError, Location, fault, some
from shadergen.ops.definition import Op
from shadergen.registry.device import DeviceProfile
from shadergen.registry.internals import digest_of, op_definitions
from shadergen.registry.registry import Registry
from shadergen.runtime.selection import Case
from shadergen.tuning.contest import Contest, Timing
from shadergen.tuning.entrants import Entrants, registered_ops
from shadergen.tuning.job import FORMAT, FORMAT_KEY
from shadergen.tuning.reading import Json

_START = re.compile(rf'\{{\s*"{FORMAT_KEY}"\s*:')
_MEASURE_AGAIN = "write the tuner again with --emit-cpp, then build and run it"
_LEAST_SAMPLES = 5


class _Outdated(Exception):
    """The project has changed since the tuner was written."""


class TunerResults(NamedTuple):
    device: str
    op: str
    dtypes: tuple[str, ...]
    contests: list[Contest]


def read(data: bytes, path: str, registry: Registry, op: str | None) -> TunerResults:
    """`op`, if given, is the one that is expected."""
    document, where = _find_document(data.decode(json.detect_encoding(data), "replace"), path)
    if document[FORMAT_KEY] != FORMAT:
        raise fault("another version of shadergen wrote this tuner", where, _MEASURE_AGAIN)
    try:
        if op not in (None, document["job"]["op"]):
            raise fault(f"these are the results of {document['job']['op']}, not of {op}", where)
        profile = _profile(document["device"])
        job, contests = document["job"], _contests(document, registry, profile)
        return TunerResults(profile.name, job["op"], tuple(job["dtypes"]), contests)
    except _Outdated as change:
        raise fault(f"these results are out of date: {change}", where, _MEASURE_AGAIN) from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise fault(f"these results are damaged: {cause}", where, "run the tuner again") from None


def _find_document(text: str, path: str) -> tuple[Json, Location]:
    """`adb shell` may have mixed in the lines of stderr."""
    starts = [match.start() for match in _START.finditer(text)]
    if not starts:
        hint = "give --import all that the program of --emit-cpp printed, once it has finished"
        raise fault("this file holds no results of a tuner", Location(path), hint)
    where = Location(path, text.count("\n", 0, starts[-1]) + 1)
    if len(starts) > 1:
        raise fault("these are the results of a second run", where, "give each run its own file")
    try:
        return json.JSONDecoder().raw_decode(text, starts[0])[0], where
    except (ValueError, RecursionError):
        hint = "run the tuner again, and keep all that it prints"
        raise fault("these results are cut off or damaged", where, hint) from None


def _profile(device: Json) -> DeviceProfile:
    if not (device["name"] and isinstance(device["name"], str)):
        raise ValueError("the device has no name")
    return DeviceProfile(**device)


def _contests(document: Json, registry: Registry, profile: DeviceProfile) -> list[Contest]:
    job, definitions = document["job"], op_definitions(registry)
    digests = {name: digest_of(registry.shader(name)) for name in registry.names()}
    if changed := [name for name, digest in job["digests"].items() if digests.get(name) != digest]:
        raise _Outdated(f"the build no longer has the SPIR-V that was measured for {some(changed)}")
    if job["op"] not in definitions:
        raise _Outdated(f"there is no op named {job['op']!r}")
    op = Op.from_json(definitions[job["op"]])
    typing = op.typing_for(tuple(job["dtypes"]))
    if typing is None:
        raise _Outdated(f"{op.name} does not offer {' '.join(job['dtypes'])}")
    cases = [Case(**case) for case in job["cases"]]
    if not cases:
        raise ValueError("they have no case")
    try:
        steps = registered_ops(registry, op)
        fields = [Entrants(registry, profile, op, typing, case) for case in cases]
    except (TypeError, ValueError, DeviceError) as error:
        raise _Outdated(error) from None
    if steps.keys() != document["contests"].keys():
        raise _Outdated(f"{op.name} has other steps")

    contests = []
    for registered in steps:
        outcomes = document["contests"][registered]
        if len(outcomes) != len(cases):
            raise ValueError(f"{registered} does not have one outcome for each case")
        for entrants, outcome in zip(fields, outcomes, strict=True):
            if unknown := outcome["seconds"].keys() - job["digests"].keys():
                raise ValueError(f"there is no digest for {some(sorted(unknown))}")
            contests.append(_contest(entrants, steps[registered], outcome))
    return contests


def _contest(entrants: Entrants, steps: list[int], outcome: Json) -> Contest:
    contest, rivals = entrants.enter(steps)
    if outcome["reference"] != contest.reference:
        raise _Outdated(f"{contest.reference} is registered in place of {outcome['reference']}")
    timings = {
        name: _timing(name, samples)
        for name, samples in outcome["seconds"].items()
        if name in rivals or name == contest.reference
    }
    # Where both sides left a shader out, this side's reason has more detail.
    left_out = {**_reasons(outcome["left_out"]), **contest.left_out}
    return contest._replace(timings=timings, faulty=_reasons(outcome["faulty"]), left_out=left_out)


def _timing(shader: str, samples: list[float]) -> Timing:
    if len(samples) < _LEAST_SAMPLES or not all(0 < each < math.inf for each in samples):
        raise ValueError(f"{shader} needs at least {_LEAST_SAMPLES} timings, each above 0")
    return Timing.of(samples)


def _reasons(given: Json) -> dict[str, str]:
    return {shader: str(why) for shader, why in given.items()}
