"""What a compilation depends on. One list gives both the cache key and `--explain`."""

from __future__ import annotations

from collections.abc import Mapping

from shadergen.diagnostics import some
from shadergen.model.jobs import Flags, Job
from shadergen.storage import digest, own_fingerprint


def inputs_of(job: Job, compiler_identity: str) -> dict[str, str]:
    # Debug information holds the file's name, and its ending may give the stage.
    named = job.flags.debug or not job.flags.stage
    return {
        "the rendered source": job.source.digest,
        **{header.label: header.digest for header in job.headers},
        "the flags": " ".join([*map(str, job.flags), job.source.name if named else ""]),
        "the compiler": compiler_identity,
        "shadergen": own_fingerprint(),
    }


def key_of(inputs: Mapping[str, str]) -> str:
    return digest("\n".join(inputs.values()))


def plain_key(job: Job, compiler_identity: str) -> str:
    return key_of(inputs_of(job.unoptimized(), compiler_identity))


def optimized_key(plain_digest: str, flags: Flags, compiler_identity: str) -> str:
    """Sources that give the same plain code share it."""
    return digest(repr(["optimized", plain_digest, *flags, compiler_identity, own_fingerprint()]))


def verdict_key(flags: Flags, compiler_identity: str) -> str:
    """For whether the compiler's optimizer library gives the compiler's bytes."""
    level = [flags.optimize, flags.debug]
    return digest(repr(["verdict", *level, compiler_identity, own_fingerprint()]))


def explain(inputs: Mapping[str, str], before: Mapping[str, str] | None) -> str:
    if before is None:
        return "it is new"
    changed = [name for name in {**inputs, **before} if inputs.get(name) != before.get(name)]
    return f"{some(changed)} changed" if changed else "it was not in the cache"
