"""What the commands that run ops share: `test` and `tune`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from shadergen.builder import pipeline
from shadergen.cli.printing import progress, tell
from shadergen.diagnostics import fault
from shadergen.inspect.built import open_output, read_manifest, target_of
from shadergen.model.settings import Settings
from shadergen.ops.reading import defined_ops, folder_of
from shadergen.registry.registry import Registry
from shadergen.workers.pool import Pool
from shadergen.workers.worker import Worker

if TYPE_CHECKING:
    from shadergen.testing.bench import BenchSetup
    from shadergen.testing.outcomes import Findings, Request

DEFAULT_TIMEOUT = 30
CASES = 40
_MOST_WORKERS = 4  # each has its own device and simulator, and the device serves one at a time


def build(settings: Settings) -> Registry:
    if settings.used:
        hint = "give --used only to the build that you ship"
        raise fault(
            "this command needs the shaders that `used` drops", settings.where("used"), hint
        )
    with progress() as listener:
        built = pipeline.run(settings, listener=listener)
    tell(*built.diagnostics)
    if not (target := target_of(read_manifest(built.output))).runs_ops:
        raise fault(target.why_no_ops)
    return open_output(built.output)


def bench_setup(settings: Settings, registry: Registry, device: str | None) -> BenchSetup:
    from shadergen.testing.bench import BenchSetup

    folders = {name: folder_of(op) for name, op in defined_ops(settings).items()}
    return BenchSetup(registry, device, settings.cache_dir, folders)


def run_tests(settings: Settings, setup: BenchSetup, request: Request) -> Findings:
    from shadergen.builder.debug_code import DebugCode
    from shadergen.testing.bench import Bench
    from shadergen.testing.session import Session

    workers = [Worker(Bench, setup) for _ in range(min(settings.jobs, _MOST_WORKERS))]
    with closing(Pool(workers)) as pool:
        session = Session(pool, setup, request, DebugCode(settings).of_all)
        with progress("testing") as listener:
            listener.start(session.total)
            return session.run(listener.tick)


def _shapes(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
    """The shapes of each case. An input that a case does not name keeps its last shape."""
    cases: list[dict[str, tuple[int, ...]]] = [{}]
    named: set[str] = set()
    for value in values:
        if not (match := re.fullmatch(r"(\w+)=((?:[0-9]{1,18}[,x])*[0-9]{1,18})?", value)):
            raise click.BadParameter(f"expected INPUT=SIZE,SIZE,..., got {value!r}")
        if match[1] in named:
            cases.append(dict(cases[-1]))
            named.clear()
        named.add(match[1])
        cases[-1][match[1]] = tuple(map(int, re.findall("[0-9]+", match[2] or "")))
    return cases


def _attrs(context: click.Context, parameter: click.Parameter, values: Any) -> Any:
    attrs: dict[str, list[Any]] = {}
    for value in values:
        name, _, text = value.partition("=")
        try:
            attrs.setdefault(name, []).append(json.loads(f"[{text}]" if "," in text else text))
        except (ValueError, RecursionError):
            expected = "NAME=VALUE with a number, true, false or sizes with commas"
            raise click.BadParameter(f"expected {expected}, got {value!r}") from None
    return attrs


def cases(shapes: list[Any], attrs: dict[str, list[Any]]) -> list[tuple[Any, dict[str, Any]]]:
    """Shapes or an attr that are given once serve every case."""
    count = len(shapes) if len(shapes) > 1 else max(map(len, attrs.values()), default=1)
    for name, values in attrs.items():
        if len(values) not in (1, count):
            problem = f"give {name} once, or once for each of the {count} cases"
            raise click.BadParameter(f"{problem}, not {len(values)} times", param_hint="--attr")
    return [
        (shapes[at % len(shapes)], {name: each[at % len(each)] for name, each in attrs.items()})
        for at in range(count)
    ]


def dtype_option(default: str) -> Callable[[Any], Any]:
    text = f"One for each type variable, in order [default: {default}]."
    return click.option("--dtype", "dtypes", multiple=True, help=text)


shape_option = click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="INPUT=SIZES",
    callback=_shapes,
    help="The shape of an input; give one for each. Naming one again starts another case.",
)
attr_option = click.option(
    "--attr",
    "attrs",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_attrs,
    help="An attr of the op: once for all cases, or once for each.",
)
device_option = click.option(
    "--device", metavar="INDEX|NAME|simulator", help="[default: SHADERGEN_DEVICE, or a real GPU]"
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="A shader that takes longer counts as hung.",
)
