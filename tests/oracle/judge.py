"""Asks the validation layer and lavapipe whether a device can make a pipeline."""

import subprocess
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from oracle.specification import Specification
from support import CXX, run

_SETTINGS = {
    # A shader that passed once would not be validated again on a device with less.
    "VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING": "false",
    "VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT": "false",  # else it falls silent at the tenth
    "MESA_SHADER_CACHE_DISABLE": "true",
    "LP_NATIVE_VECTOR_WIDTH": "256",  # subgroups of 8 on any processor
    "LP_NUM_THREADS": "0",
}


@dataclass(frozen=True)
class Trial:
    minor: int
    features: frozenset
    extensions: frozenset
    stages: tuple  # of (VK_SHADER_STAGE_..., SPIR-V file)
    bindings: tuple  # of (binding, VK_DESCRIPTOR_TYPE_..., count)
    push_constant_bytes: int
    subgroup_size: int
    full_subgroups: bool


@dataclass(frozen=True)
class Verdict:
    outcome: str  # "made", "failed", or why there is neither
    messages: tuple = ()

    @property
    def silent(self):
        return self.outcome == "made" and not self.messages

    @property
    def objects(self):
        return self.outcome in ("made", "failed") and bool(self.messages)

    def __str__(self):
        return "; ".join([self.outcome, *(message[:500] for message in self.messages)])


class Judge:
    def __init__(self, environment, folder):
        sdk = Path(environment["VULKAN_SDK"])
        self.specification = Specification(sdk / "share/vulkan/registry/vk.xml")
        self._environment = {**environment, **_SETTINGS}
        self._program = folder / "make_pipelines"
        source = Path(__file__).with_name("make_pipelines.cpp")
        run([*CXX, f"-I{sdk}/include", source, sdk / "lib/libvulkan.so", "-o", self._program])

    def without(self, trial, name):
        """A device that lacks an extension also lacks those built on it, and their features.

        Left in, they would draw an objection whether or not the shader needs the extension.
        """
        if name in trial.features:
            return replace(trial, features=trial.features - {name})
        needed = self.specification.with_dependencies
        extensions = frozenset(
            each for each in trial.extensions if name not in needed([each], trial.minor)
        )
        places = self._places(replace(trial, extensions=extensions))
        return replace(trial, extensions=extensions, features=frozenset(filter(places.get, places)))

    def verdicts(self, trials):
        """One for each key. A crash is the verdict of its trial, and a new process does the rest."""
        verdicts, waiting = {}, []
        for key, trial in trials.items():
            if lost := sorted(name for name, place in self._places(trial).items() if not place):
                verdicts[key] = Verdict(f"neither its version nor its extensions have {lost}")
            else:
                waiting.append(key)
        while waiting:
            done = subprocess.run(
                [self._program],
                input="".join(self._line(trials[key]) for key in waiting),
                env=self._environment,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=600,
            )
            messages = []
            for line in done.stdout.splitlines():
                if line.startswith("layer "):
                    messages.append(line.removeprefix("layer "))
                elif line in ("made", "failed"):
                    verdicts[waiting.pop(0)], messages = Verdict(line, tuple(messages)), []
            if waiting:
                crash = f"crashed with status {done.returncode}: {done.stderr[-300:]}"
                verdicts[waiting.pop(0)] = Verdict(crash, tuple(messages))
        return verdicts

    def _enabled(self, trial):
        return sorted(self.specification.with_dependencies(trial.extensions, trial.minor))

    def _places(self, trial):
        enabled = self._enabled(trial)
        return {
            name: self.specification.place(name, enabled, trial.minor) for name in trial.features
        }

    def _line(self, trial):
        number = self.specification.number
        structures = defaultdict(list)
        for s_type, index in self._places(trial).values():
            structures[s_type].append(index)
        lists = (
            self._enabled(trial),
            [f"{s_type} {_counted(indices)}" for s_type, indices in sorted(structures.items())],
            [f"{binding} {number(kind)} {count}" for binding, kind, count in trial.bindings],
            [f'{number(stage)} "{path}"' for stage, path in trial.stages],
        )
        head = (
            trial.minor,
            trial.subgroup_size,
            int(trial.full_subgroups),
            trial.push_constant_bytes,
        )
        return " ".join([*map(str, head), *map(_counted, lists)]) + "\n"


def _counted(items):
    return " ".join(map(str, [len(items), *items]))
