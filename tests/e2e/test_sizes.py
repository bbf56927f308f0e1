"""A look-up with sizes gives the winner of the nearest measured case, in Python and in C++."""

import json
import math
import random

import pytest

from shadergen.registry.nearness import logarithm
from support import run

FILE = "shadergen.tuning.json"
TEMPLATE = """
layout(local_size_x = ${[64, 128, 256][ID % 3]}) in;
layout(binding = 0) buffer Out { float y[]; };
void main() { y[0] = $VALUE + $ID; }
"""
ORACLE = """
#include <cstdlib>
#include <iostream>
#include "shader_registry.h"
static int allocations;
void* operator new(std::size_t size) { return ++allocations, std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
namespace sr = shader_registry;
int main() {
  for (std::uint64_t width, count; std::cin >> width >> count;) {
    const sr::DeviceProfile device{"", {}, {{"maxComputeWorkGroupInvocations", width}}, "one"};
    std::vector<std::string> names(count);
    std::vector<sr::Size> sizes;
    for (std::string& name : names) {
      std::uint64_t value;
      std::cin >> name >> value;
      sizes.emplace_back(name, value);
    }
    const int before = allocations;
    const auto* found = sr::lookup("op", nullptr, 0, &device, sizes.data(), sizes.size());
    if (sr::lookup("op", {}, device, {{"M", -1}}) != sr::lookup("op", {}, &device, {{"M", 0u}})) return 1;
    if (allocations != before) return 2;
    std::cout << found->name << "\\n";
  }
}
"""


def write_shaders(project, changed=None):
    variants = [{"NAME": f"s{i}", "ID": i, "VALUE": 100 * (i == changed)} for i in range(12)]
    variants[0]["REGISTER_FOR"] = ["op", "catchall"]
    defaults = {"ID": 0, "VALUE": 0, "REGISTER_FOR": None}
    entry = {"parameter_names_with_default_values": defaults, "shader_variants": variants}
    project.write({"templates/k.glslt": TEMPLATE, "params/k.yaml": json.dumps({"k": entry})})


@pytest.fixture
def record(project):
    """Builds with cases, each given as its sizes and its shaders, and gives a look-up."""
    write_shaders(project)
    project.build()
    shaders = json.loads((project.output / "manifest.json").read_text())["shaders"]

    def named(name):
        return {"shader": name, "digest": shaders[name]["digest"]}

    def case(sizes, winner, *rest):
        others = {
            name: {"digest": shaders[name]["digest"], "percent": 200 + at}
            for at, name in enumerate(rest)
        }
        return {"sizes": sizes, **named(winner), "others": others}

    def write(*cases):
        entry = {"op": "op", "device": "one", "tags": "", **named("s11")}
        entry["cases"] = [case(*each) for each in cases]
        project.write({FILE: json.dumps({"format": 2, "entries": [entry]}, indent=1)})
        assert project.build()["diagnostics"] == []
        return asker(project)

    return write


def asker(project):
    module = project.module()

    def ask(sizes, width=1024, name="one"):
        device = module.DeviceProfile(limits={"maxComputeWorkGroupInvocations": width}, name=name)
        return module.registry.lookup("op", device=device, sizes=sizes).name

    ask.registry = module.registry
    return ask


def test_the_logarithm_is_right_to_its_last_place():
    rng = random.Random(0)
    for size in [1, 2, 3, 2**64 - 1, *(rng.getrandbits(rng.randrange(64)) + 1 for _ in range(999))]:
        assert abs(logarithm(size) - 65536 * math.log2(2 * size)) < 1.01


def test_the_rule(record):
    ask = record(({"M": 16, "N": 8}, "s1", "s3"), ({"M": 1024, "N": 8}, "s2"), ({"M": 0}, "s4"))
    by_ratio = [ask({"M": m, "N": 8}) for m in (0, 127, 128, 129, 2**64 - 1)]
    assert by_ratio == ["s1", "s1", "s1", "s2", "s2"]
    assert [ask({"M": m}) for m in (-1, 0, 2, 3)] == ["s4", "s4", "s4", "s1"]
    assert ask({"M": 999, "N": None, "other": 1}) == "s2"
    assert {ask(None), ask({}), ask({"other": 1})} == {"s11"}
    assert ask({"M": 16}, name="two") == "s0"
    assert [ask({"M": m, "N": 8}, width=64) for m in (16, 1024)] == ["s3", "s3"]
    assert ask(None, width=64) == "s0"
    ask.registry.set_override("op", "s7")
    assert ask({"M": 16}) == "s7"
    for wrong in ({"M": 1.5}, [16]):
        with pytest.raises(TypeError, match="whole numbers"):
            ask(wrong)


@pytest.mark.linux
def test_python_and_cpp_agree_on_random_sizes(project, record):
    rng = random.Random(4)

    def sizes(names):
        bits = rng.choice([2, 12, 12, 64])
        edges = [0, 1, 2**63, 2**64 - 1, 1 << rng.randrange(bits)]
        return {
            name: rng.choice(edges) if rng.random() < 0.2 else rng.getrandbits(rng.randint(1, bits))
            for name in names
            if rng.random() < 0.85
        }

    shaders = [f"s{i}" for i in range(11)]
    ask = record(*((sizes("MKN"), *rng.sample(shaders, rng.randint(1, 3))) for _ in range(60)))
    questions = [(sizes("NMXK"), rng.choice([64, 128, 256])) for _ in range(1000)]
    answers = [ask(*question) for question in questions]
    assert len(set(answers)) > 10
    text = "\n".join(
        f"{width} {len(asked)} {' '.join(f'{name} {size}' for name, size in asked.items())}"
        for asked, width in questions
    )
    program = project.program(ORACLE, "-fsanitize=undefined", "-fno-sanitize-recover")
    assert run([program], input=text).stdout.split() == answers


def test_a_changed_shader_drops_only_what_depends_on_it(project, record):
    record(({"M": 1}, "s1", "s3"), ({"M": 99}, "s2", "s1", "s3"))
    write_shaders(project, changed=1)
    (warning,) = project.build()["diagnostics"]
    assert "dropped in 1 of 2 cases: s1 has changed" in warning["message"]
    assert '"s1"' in (project.root / FILE).read_text().splitlines()[warning["line"] - 1]
    ask = asker(project)
    assert [ask({"M": 1}), ask({"M": 99}, width=128), ask(None)] == ["s2", "s3", "s11"]

    write_shaders(project, changed=11)
    assert project.build()["diagnostics"] == []
    assert asker(project)(None) == "s1"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"M": 1', '"M": -1', "whole numbers from 0"),
        ('"M": 1', '"M": 18446744073709551616', "whole numbers from 0"),
        ('"percent": 200', '"percent": "2"', "whole percent"),
        ('"cases": [', '"cases": [3,', "list of objects"),
    ],
)
def test_a_damaged_case_is_an_error(project, record, old, new, message):
    record(({"M": 1}, "s1", "s3"))
    project.write({FILE: (project.root / FILE).read_text().replace(old, new)})
    printed = project.run("build", status=1).stderr
    assert message in printed and f"{FILE}:" in printed
