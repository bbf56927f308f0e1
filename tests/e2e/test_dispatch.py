"""Python and compiled C++ give the same answer to every question."""

import json
import random
import re

import pytest

from shadergen.registry.device import api_version
from shadergen.registry.internals import interface_of, trace_lookup
from support import CHECK, run

TAGS = ["half", "fast", "x.y", "adreno", "mali", "shaderInt64", "shaderFloat64"]
FEATURES = ["shaderInt64", "shaderFloat64", "shaderInt16"]
TEMPLATE = """
${extensions(DTYPE)}
layout(local_size_x = $WIDTH) in;
layout(binding = 0) buffer Out { float y[]; };
void main() { y[0] = float(${scalar_type(DTYPE)}(y[1]) + ${scalar_type(DTYPE)}($ID)); }
"""
ORACLE = """
#include <iostream>
#include "shader_registry.h"
namespace sr = shader_registry;
std::vector<std::string> words() {
  std::size_t count;
  std::cin >> count;
  std::vector<std::string> all(count);
  for (auto& word : all) std::cin >> word, word.erase(0, 1);
  return all;
}
int main() {
  for (std::string op, forced; std::cin >> op >> forced;) {
    const auto tags = words(), who = words();
    sr::DeviceProfile device;
    device.features = words();
    std::uint64_t width;
    std::cin >> width;
    if (width) device.limits = {{"maxComputeWorkGroupInvocations", width}};
    if (!who.empty()) device.vendor = who[0], device.name = who[1];
    sr::clear_override(op);
    sr::set_override(op, forced);
    const std::vector<std::string_view> views(tags.begin(), tags.end());
    const auto* found = sr::lookup(op, views.data(), views.size(), who.empty() ? nullptr : &device);
    std::cout << (found ? found->name : "-") << "\\n";
  }
}
"""


@pytest.fixture
def crowded(project):
    """30 ops with random keys over 12 shaders, and some tuning."""
    rng = random.Random(1)
    variants = [
        {"NAME": f"s{i}", "ID": i, "DTYPE": dtype, "WIDTH": 64 << i % 4, "REGISTER_FOR": []}
        for i, dtype in enumerate(["float", "float", "float", "float", "int64", "double"] * 2)
    ]
    for op in range(30):
        keys = {
            "+".join(sorted(rng.sample(TAGS, rng.randrange(4)))) or "catchall" for _ in range(14)
        }
        for key in sorted(keys) + ["override"] * (op % 10 == 0):
            rng.choice(variants)["REGISTER_FOR"].append([f"op{op}", key])
    entry = {
        "parameter_names_with_default_values": dict.fromkeys(variants[0]),
        "shader_variants": variants,
    }
    project.write(
        {"templates/k.glslt": TEMPLATE, "params/k.yaml": json.dumps({"k": entry})}
    ).build()
    shaders = json.loads((project.output / "manifest.json").read_text())["shaders"]
    entries = [
        {
            "op": f"op{op}",
            "device": "one",
            "tags": tags,
            "shader": name,
            "digest": shaders[name]["digest"],
        }
        for op in range(30)
        for tags, name in (("half", f"s{op % 12}"), ("", "s1"), ("half+fast", "s5"))
    ]
    project.write({"shadergen.tuning.json": json.dumps({"format": 1, "entries": entries})})
    return project


def test_random_questions(crowded):
    crowded.build()
    module, rng, questions, answers = crowded.module(), random.Random(2), [], []
    asked = [*TAGS, "HALF", "Fast+half", "catchall", "override", "", "+", "other", "sHADERiNT64"]
    for _ in range(5000):
        op, tags = f"op{rng.randrange(30)}", rng.choices(asked, k=rng.randrange(5))
        forced = f"s{rng.randrange(12)}" if rng.random() < 0.1 else "-"
        who = rng.choice([[], ["adreno", "one"], ["MALI", "two"], ["", "one"]])
        features, width = rng.sample(FEATURES, rng.randrange(4)), rng.choice([0, 0, 64, 256])
        lists = [
            f"{len(each)} {' '.join(f'={word}' for word in each)}" for each in (tags, who, features)
        ]
        questions.append(f"{op} {forced} {' '.join(lists)} {width}")

        limits = {"maxComputeWorkGroupInvocations": width} if width else {}
        device = module.DeviceProfile(who[0], features, limits, who[1]) if who else None
        module.registry.clear_override(op)
        if forced != "-":
            module.registry.set_override(op, forced)
        try:
            answers.append(module.registry.lookup(op, *tags, device=device).name)
        except LookupError:
            answers.append("-")
    assert len(set(answers)) == 13
    printed = run([crowded.program(ORACLE)], input="\n".join(questions)).stdout.split()
    assert [
        q for q, ours, theirs in zip(questions, answers, printed, strict=True) if ours != theirs
    ] == []


NEEDY = {
    "clock": ("GL_ARB_shader_clock", "y[0] = clock2x32ARB().x;"),
    "bytes": ("GL_EXT_shader_8bit_storage", "y[0] = uint(z[0]);"),
    "printing": ("GL_EXT_debug_printf", 'debugPrintfEXT("x");'),
    "sized": ("GL_KHR_shader_subgroup_basic", "y[0] = gl_SubgroupSize;"),
    "atomic": ("GL_EXT_shader_atomic_float", "atomicAdd(f[0], 1.0);"),
}
LACKS = """
#include <iostream>
#include "shader_registry.h"
int main() {
  for (std::uint64_t version, least, most; std::cin >> version >> least >> most;) {
    shader_registry::DeviceProfile device;
    if (version) device.limits.push_back({"apiVersion", version});
    if (least) device.limits.push_back({"minSubgroupSize", least});
    if (most) device.limits.push_back({"maxSubgroupSize", most});
    for (std::string word; std::cin >> word && word != ";";) device.features.push_back(word);
    for (std::string word; std::cin >> word && word != ";";) device.extensions.push_back(word);
    for (const auto& shader : shader_registry::shaders()) std::cout << !lacks(device, shader);
    std::cout << "\\n";
  }
}
"""


def test_random_devices_with_extensions_alternatives_and_subgroup_sizes(project):
    for name, (extension, body) in NEEDY.items():
        blocks = "layout(binding = 0) buffer Y { uint y[4]; float f[4]; };"
        blocks += "layout(binding = 1) buffer Z { uint8_t z[]; };" * (name == "bytes")
        source = (
            f"#version 450\n#extension {extension} : require\n{blocks}\nvoid main() {{ {body} }}"
        )
        project.write({f"templates/{name}.glsl": source})
    draw = "#version 460\nvoid main() { gl_Position = vec4(gl_DrawID); }"
    params = "sized: {parameter_names_with_default_values: {SUBGROUP_SIZE: 32}, shader_variants: [{NAME: sized}]}"
    project.write({"templates/draw.vert": draw, "params/sized.yaml": params}).build()
    module, rng, questions, answers = project.module(), random.Random(3), [], []
    shaders = [module.registry.shader(name) for name in module.registry.names()]
    names = {"VK_KHR_other", "shaderDeviceClock"}
    for interface in map(interface_of, shaders):
        names.update(interface.required_features, interface.required_extensions)
        names.update(*interface.alternatives.values())
    for _ in range(2000):
        chosen = [name for name in sorted(names) if rng.random() < 0.6]
        extensions = [name for name in chosen if re.match("VK_[A-Z]+_[a-z0-9]", name)]
        features = [name for name in chosen if name not in extensions]
        extensions = extensions[: rng.randrange(len(extensions) + 1)]
        limits = {
            "apiVersion": rng.choice([0, *(api_version(1, minor) for minor in range(4))]),
            "minSubgroupSize": rng.choice([0, 8, 32, 64]),
            "maxSubgroupSize": rng.choice([0, 16, 32, 64]),
        }
        questions.append(" ".join([*map(str, limits.values()), *features, ";", *extensions, ";"]))
        listed = {name: value for name, value in limits.items() if value}
        device = module.DeviceProfile("", features, listed, "", extensions or None)
        fits = [not device.lacks(interface_of(each), each.subgroup_size) for each in shaders]
        answers.append("".join(str(int(each)) for each in fits))
    assert all(set(column) == {"0", "1"} for column in zip(*answers, strict=True))
    assert run([project.program(LACKS)], input="\n".join(questions)).stdout.split() == answers


@pytest.mark.linux
def test_threads_under_thread_sanitizer(crowded):
    crowded.build("--compress")
    source = f"""{CHECK}#include <thread>
    #include "shader_registry.h"
    int work(int seed) {{
      for (int i = 0; i < 2000; ++i) {{
        const auto& shader = shader_registry::shaders()[(seed + i) % 12];
        CHECK(shader.code()[0] == 0x07230203u);
        CHECK(shader_registry::set_override("op1", shader.name));
        CHECK(shader_registry::lookup("op0") && shader_registry::clear_override("op1"));
        if (const auto* found = shader_registry::lookup("op1", {{"half"}})) CHECK(found->code_size());
      }}
      return 0;
    }}
    int main() {{
      int failed[4];
      std::vector<std::thread> threads;
      for (int t = 0; t < 4; ++t) threads.emplace_back([&, t] {{ failed[t] = work(t); }});
      for (auto& thread : threads) thread.join();
      return failed[0] | failed[1] | failed[2] | failed[3];
    }}"""
    program = crowded.program(source, "-fsanitize=thread", "-pthread", "-lz")
    # ThreadSanitizer cannot cope with the wide address randomization of newer kernels.
    prefix = (
        ["setarch", "-R"] if run(["setarch", "-R", "true"], status=None).returncode == 0 else []
    )
    assert run([*prefix, program]).stderr == ""


def test_a_lookup_allocates_nothing(crowded):
    crowded.build()
    head = """#include <cstdlib>
    static int allocations;
    void* operator new(std::size_t size) { return ++allocations, std::malloc(size); }
    void operator delete(void* memory) noexcept { std::free(memory); }
    void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }"""
    body = """
        const shader_registry::DeviceProfile device{"mali", {"shaderInt64", "shaderFloat64"}, {}, "one"};
        const int before = allocations;
        for (const char* op : {"op0", "op1", "op2", "a long name that is not any op's"}) {
          shader_registry::lookup(op, {"half", "a+tag+longer+than+a+short+string"}, device);
        }
        CHECK(shader_registry::set_override("op1", "s1") && shader_registry::find("s1")->code());
        CHECK(before > 0 && allocations == before);"""
    crowded.cpp(body, head=head)


def test_the_rule_itself(project):
    keys = {"any": "catchall", "a": "a", "b": "B", "ab": "b+a", "bc": "b+c", "mali": "mali"}
    variants = [{"NAME": name, "REGISTER_FOR": ["op", key]} for name, key in keys.items()]
    project.write(
        {
            "templates/k.glslt": "void main() {}",
            "params/k.yaml": json.dumps({"k": {"shader_variants": variants}}),
        }
    )
    project.build()
    module = project.module()
    mali = module.DeviceProfile(vendor="mali")
    cases = {
        "": "any",
        "z": "any",
        "a b": "ab",
        "c b a": "bc",
        "a b c": "ab",
        "A mali": "a",
        "mali a": "mali",
    }
    assert {tags: module.registry.lookup("op", *tags.split()).name for tags in cases} == cases
    assert [module.registry.lookup("op", *tags, device=mali).name for tags in ([], ["b"])] == [
        "mali",
        "b",
    ]


def test_tuning_for_a_changed_shader_is_dropped_with_a_warning(crowded):
    def tuned():
        module = crowded.module()
        return (
            trace_lookup(module.registry, "op1", (), module.DeviceProfile(name="one"))[1][0][0]
            == "(tuned)"
        )

    assert crowded.build()["diagnostics"] == [] and tuned()
    crowded.write({"templates/k.glslt": TEMPLATE.replace("y[1]", "y[2]")})
    assert "s1 has changed" in crowded.run("build").stderr and not tuned()


def test_a_failed_look_up_blames_the_device_for_a_feature(project):
    keys = ["shaderInt64", "fast+shaderFloat64", "fast"]
    entry = {"shader_variants": [{"NAME": "k", "REGISTER_FOR": {"op": keys}}]}
    project.write(
        {"templates/k.glslt": "void main() {}", "params/k.yaml": json.dumps({"k": entry})}
    )
    project.build()
    module = project.module()
    with pytest.raises(LookupError) as caught:
        module.registry.lookup("op", device=module.DeviceProfile())
    assert str(caught.value).splitlines()[1:] == [
        "  fast+shaderfloat64 (k): fast was not asked for, and the device lacks shaderFloat64",
        "  fast (k): fast was not asked for",
        "  shaderint64 (k): the device lacks shaderInt64",
    ]
    with pytest.raises(LookupError, match="shaderint64 was not asked for"):
        module.registry.lookup("op")
