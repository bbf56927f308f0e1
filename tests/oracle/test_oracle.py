"""Reported requirements are enough for Khronos's validation layer, and none of them is spare."""

import json
from pathlib import Path

import yaml

from oracle.judge import Judge, Trial

CASES = yaml.safe_load(Path(__file__).with_name("shaders.yaml").read_text())

# The layer is silent without these, and so is the spirv-val that it runs. The test holds that too.
NOT_JUDGED = {
    "shaderStorageBufferArrayDynamicIndexing": "the layer goes by a capability that glslang omits",
    "shaderTerminateInvocation": "no capability names it, and the layer checks only its extension",
    "shaderMaximalReconvergence": "no capability names it, and the layer checks only its extension",
    "VK_KHR_shader_non_semantic_info": "the layer lets debugPrintfEXT pass on any device",
    "subgroupBroadcastDynamicId": "both allow a dynamic id in any SPIR-V from 1.5 on",
}
# Not judged either: these are properties, which a device cannot switch off.
PROPERTIES = {f"VK_SUBGROUP_FEATURE_{each}_BIT" for each in ("BASIC", "ARITHMETIC", "BALLOT")}

STAGES = {
    "comp": "COMPUTE_BIT",
    "vert": "VERTEX_BIT",
    "frag": "FRAGMENT_BIT",
    "geom": "GEOMETRY_BIT",
    "tesc": "TESSELLATION_CONTROL_BIT",
    "tese": "TESSELLATION_EVALUATION_BIT",
    "task": "TASK_BIT_EXT",
    "mesh": "MESH_BIT_EXT",
    "rgen": "RAYGEN_BIT_KHR",
}


def stage_of(name):
    return CASES[name].get("stage", "comp")


def sources(name):
    case = CASES[name]
    lines = ["#version 460"]
    lines += [f"#extension GL_{each} : require" for each in case.get("uses", "").split()]
    if stage_of(name) == "comp":
        lines.append("layout(binding = 0) buffer Data { float y[4]; uint n[4]; };")
    lines += [case.get("head", ""), f"void main() {case.get('attribute', '')} {{ {case['main']} }}"]
    values = {"STAGE": stage_of(name), "VK_VERSION": case.get("vulkan", "1.1")}
    if "subgroup_size" in case:
        values["SUBGROUP_SIZE"] = case["subgroup_size"]
    entry = {"parameter_names_with_default_values": values, "shader_variants": [{"NAME": name}]}
    return {
        f"templates/{name}.glsl": "\n".join(lines) + "\n",
        f"params/{name}.yaml": json.dumps({name: entry}),
    }


def descriptor_type(binding):
    suffix = "_KHR" if binding.type == "acceleration_structure" else ""
    return f"VK_DESCRIPTOR_TYPE_{binding.type.upper()}{suffix}"


def exact_trial(name, shader, folder):
    case = CASES[name]
    names = [name, *case.get("with", "").split()]
    return Trial(
        minor=int(case.get("vulkan", "1.1")[2:]),
        features=shader.required_features - PROPERTIES,
        extensions=shader.required_extensions,
        stages=tuple((f"VK_SHADER_STAGE_{STAGES[stage_of(n)]}", folder / n) for n in names),
        bindings=tuple((b.binding, descriptor_type(b), b.count or 2) for b in shader.bindings),
        push_constant_bytes=shader.push_constant_size,
        subgroup_size=shader.subgroup_size,
        full_subgroups=case.get("full_subgroups", False),
    )


# One test, since parallel workers would each repeat a fixture's build.
def test_the_layer_wants_exactly_the_reported_requirements(project, current_vulkan, tmp_path):
    for name in CASES:
        project.write(sources(name))
    project.build()
    registry = project.registry()
    judge = Judge(current_vulkan, tmp_path)

    trials, disagreements = {}, []
    for name, case in CASES.items():
        shader = registry.shader(name)
        (tmp_path / name).write_bytes(shader.spirv)
        reported = shader.required_features | shader.required_extensions
        if reported != set(case["needs"].split()):
            disagreements.append(f"{name} reports {sorted(reported)}, not {case['needs']}")
        exact = trials[name, None] = exact_trial(name, shader, tmp_path)
        for each in sorted(reported - PROPERTIES):
            trials[name, each] = judge.without(exact, each)

    for (name, lacking), verdict in judge.verdicts(trials).items():
        if not (verdict.silent if lacking is None or lacking in NOT_JUDGED else verdict.objects):
            disagreements.append(f"{name} without {lacking or 'nothing'}: {verdict}")
    assert not disagreements, "\n".join(disagreements)
