"""Times a tree with a remote cache, in shards and through Dask, each against a plain build.

    machines.py TREE [FLAG ...]        such as: --preset executorch -O performance

The servers run on loopback and share this machine's cores with the build.
"""

import argparse
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent.parent))

from servers import DaskCluster, Relay, S3Server, s3_environment
from support import tree

SHARDS = 4


class Run(NamedTuple):
    seconds: float
    cpu: float  # of the build and its children
    result: dict


class Builds:
    """Each has an empty local cache and a new output, which must have the first one's bytes."""

    def __init__(self, scratch, arguments):
        self._scratch, self._arguments = scratch, arguments
        self._numbers = itertools.count()
        self._expected = None

    def __call__(self, *flags, env=None):
        folder = self._scratch / f"build{next(self._numbers)}"
        places = ["-o", folder / "out", "--cache-dir", folder / "cache", "--json"]
        command = [sys.executable, "-m", "shadergen", "build", *self._arguments, *places, *flags]
        cpu, started = children_cpu(), time.perf_counter()
        done = subprocess.run(
            command, stdout=subprocess.PIPE, env={**os.environ, **(env or {})}, check=True
        )
        run = Run(time.perf_counter() - started, children_cpu() - cpu, json.loads(done.stdout))
        if "--shard" not in flags:
            output = {name: hash(data) for name, data in tree(folder / "out").items()}
            self._expected = self._expected or output
            assert output == self._expected, f"other bytes with {flags}"
        return run


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def median(runs):
    return statistics.median(run.seconds for run in runs)


def row(what, runs, plain):
    times = " ".join(f"{run.seconds:.2f}" for run in runs)
    ratio = median(runs) / median(plain)
    against = f"{ratio:.2f} times as long" if ratio > 0.5 else f"{1 / ratio:.1f} times faster"
    print(
        f"{what:<24}{median(runs):7.2f} s  {against}; {runs[-1].result['compiled']} compiled ({times})",
        flush=True,
    )


def in_turns(repeat, *kinds):
    """The runs of each. A shared machine's speed drifts, which must hit all alike."""
    return list(zip(*([kind(turn) for kind in kinds] for turn in range(repeat)), strict=True))


def remote(build, server, repeat):
    def with_remote(turn, env=None):
        return build("--remote-cache", f"s3://shaders/{turn}", env=env)

    plain, filling, warm = in_turns(repeat, lambda turn: build(), with_remote, with_remote)
    row("plain, cold", plain, plain)
    row("filling the remote", filling, plain)
    row("from the remote", warm, plain)
    with closing(Relay(server)) as relay:
        with_remote(0, s3_environment(relay.port))
    size = sum(path.stat().st_size for path in server.files()) / repeat
    print(f"  in {len(relay.requests)} requests, for {size / 1e6:.1f} MB")


def shards(build, server, repeat):
    for turn in range(repeat):
        flags = ("--remote-cache", f"s3://shaders/sharded{turn}")
        runs = [build(*flags, "--shard", f"{k + 1}/{SHARDS}") for k in range(SHARDS)]
        with closing(Relay(server)) as relay:
            final = build(*flags, env=s3_environment(relay.port)).result
        costs = [run.cpu for run in runs]
        print(f"shards, in CPU seconds: {' '.join(f'{cost:.1f}' for cost in costs)}", end="; ")
        print(f"the dearest is {max(costs) / statistics.mean(costs):.2f} times the mean", end="; ")
        print(f"then {final['compiled']} compiled, in {len(relay.requests)} requests", flush=True)


def dask(build, folder, repeat):
    with closing(DaskCluster(folder)) as cluster:
        cluster.add_workers(*[{}] * len(os.sched_getaffinity(0)))
        flags = ("--cluster", cluster.address)
        plain, spread = in_turns(repeat, lambda turn: build(), lambda turn: build(*flags))
        row("plain, cold", plain, plain)
        row("through Dask", spread, plain)
        serial, work = (statistics.median(run.cpu for run in runs) for runs in (spread, plain))
        print(
            f"  CPU seconds: {serial:.1f} in the build and its client, {work:.1f} in a plain build"
        )
        threading.Timer(median(spread) / 2, cluster.workers[0].kill).start()
        killed = build(*flags)
        row("with a worker killed", [killed], plain)
        print(
            f"  {len(killed.result['diagnostics'])} diagnostics, {len(plain[0].result['diagnostics'])} in a plain build"
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--part", action="append", choices=["remote", "shards", "dask"])
    options, arguments = parser.parse_known_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        build, server = Builds(scratch, arguments), S3Server(scratch / "s3")
        os.environ.update(s3_environment(server.port))
        try:
            parts = options.part or ["remote", "shards", "dask"]
            if "remote" not in parts:
                build()  # for the bytes that are expected
            if "remote" in parts:
                remote(build, server, options.repeat)
            if "shards" in parts:
                shards(build, server, options.repeat)
            if "dask" in parts:
                dask(build, scratch / "dask", options.repeat)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
