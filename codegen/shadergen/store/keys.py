"""What each cached value depends on. A key is also the value's path in the cache folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from shadergen.diagnostics import some
from shadergen.model.jobs import Flags, Job
from shadergen.storage import digest, own_fingerprint


class JobKeys(NamedTuple):
    """Of a job's unoptimized code. A result with messages has the second: they name lines."""

    live: str  # for the text that the compiler acts on; the same as `exact` in any doubt
    exact: str  # for all of the text


def key_of(*parts: object, folder: str = "") -> str:
    name = digest(repr([own_fingerprint(), *parts]))
    return f"{folder or f'objects/{name[0]}'}/{name}"


def record_key(output: object) -> str:
    """The same for every shadergen, so that a build can tell that another made the last one."""
    return f"builds/{digest(str(output))}"


def job_keys(job: Job, tools: str, live_digest: str | None = None) -> JobKeys:
    """`tools` is the identity of the compiler."""
    plain = job.unoptimized()
    exact = key_of(inputs_of(plain, tools))
    return JobKeys(key_of(live_digest, _flags(plain), tools) if live_digest else exact, exact)


def optimized_key(plain_digest: str, flags: Flags, tools: str) -> str:
    """Sources that give the same plain code share it."""
    return key_of("optimized", plain_digest, flags, tools)


def inputs_of(job: Job, tools: str) -> dict[str, str]:
    """One list gives both the exact key and `--explain`."""
    return {
        "the rendered source": job.source.digest,
        **{header.label: header.digest for header in job.headers},
        "the flags": _flags(job),
        "the compiler": tools,
    }


def _flags(job: Job) -> str:
    # Debug information holds the file's name, and its ending may give the stage.
    named = job.flags.debug or not job.flags.stage
    return " ".join([*map(str, job.flags), job.source.name if named else ""])


def explain(inputs: Mapping[str, str], before: Mapping[str, str] | None) -> str:
    if before is None:
        return "it is new"
    changed = [name for name in {**inputs, **before} if inputs.get(name) != before.get(name)]
    return f"{some(changed)} changed" if changed else "it was not in the cache"
