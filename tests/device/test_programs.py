"""The checks of programs, against the validation layer and against Dawn."""

import itertools
import json

from support import REPOSITORY, run

OUTPUTS = [
    "layout(location = 0) out vec2 v",
    "layout(location = 0) out vec4 v",
    "layout(location = 0) out ivec2 v",
    "layout(location = 1) out vec2 v",
    "layout(location = 0) out mat2 v",
    "layout(location = 0) out vec2 v[2]",
    "layout(location = 0, component = 2) out vec2 v",
    "layout(location = 0) out Block { float a; vec2 v; }",
]
INPUTS = [
    "layout(location = 0) in vec2 v",
    "layout(location = 0) in vec4 v",
    "layout(location = 0) flat in ivec2 v",
    "layout(location = 0) flat in uvec2 v",
    "layout(location = 1) in vec2 v",
    "layout(location = 0, component = 2) in vec2 v",
]
DESCRIPTORS = {
    "uniform U { vec4 u; }": "u",
    "readonly buffer B { vec4 b; }": "b",
    "uniform sampler2D s": "texelFetch(s, ivec2(0), 0)",
    "uniform texture2D t": "texelFetch(t, ivec2(0), 0)",
}
HEAD = "#version 450\n#extension GL_EXT_samplerless_texture_functions : require\n"
# The renderer makes the pipelines. Its layer speaks between these lines.
MAIN = """
int main(int count, char** names) {
  run::Device gpu;
  const Canvas canvas(gpu.handle());
  for (int at = 1; at < count; ++at) {
    std::printf("\\n@%s\\n", names[at]);
    const ProgramInfo& found = *program(names[at]);
    const ProgramLayout layout({vkGetInstanceProcAddr, gpu.instance(), gpu.handle()}, gpu.handle(), found);
    vkDestroyPipeline(gpu.handle(), make_pipeline(canvas, found, layout.handle()), nullptr);
    std::fflush(stdout);
  }
}
"""


def warned_of(result):
    return {each["path"].rpartition("/")[2].partition(".")[0] for each in result["diagnostics"]}


def test_mismatches_are_those_that_the_layer_finds(project, current_vulkan):
    def stages(name, vertex, position, fragment, color):
        out = "layout(location = 0) out vec4 color"
        return {
            f"templates/{name}.vert": f"{HEAD}{vertex};\nvoid main() {{ gl_Position = {position}; }}",
            f"templates/{name}.frag": f"{HEAD}{fragment};\n{out};\nvoid main() {{ color = {color}; }}",
        }

    for at, (output, given) in enumerate(itertools.product(OUTPUTS, INPUTS)):
        project.write(stages(f"io{at}", output, "vec4(0); v = v", given, "vec4(v.x)"))
    for at, pair in enumerate(itertools.product(DESCRIPTORS.items(), repeat=2)):
        parts = [part for each, use in pair for part in (f"layout(binding = 0) {each}", use)]
        project.write(stages(f"set{at}", *parts))
    ours = warned_of(project.build())

    renderer = (REPOSITORY / "examples/renderer/render.cpp").read_text()
    start = renderer.partition("// The variants differ")[0].replace("renderer", "shader_registry")
    start = start.replace(
        "check(vkCreateGraphicsPipelines(", "pipeline = {};\n(vkCreateGraphicsPipelines("
    )
    program = project.program(start + MAIN, "-lvulkan")
    env = {**current_vulkan, "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
    env["VK_LAYER_ENABLE_MESSAGE_LIMIT"] = "0"
    said = run([program, *project.registry().programs()], env=env).stdout.split("\n@")[1:]
    # An input may be shorter than its output with maintenance4, which this device is made without.
    faults = [[line for line in each.split("\n") if "Validation Error" in line] for each in said]
    theirs = {
        each.split()[0]
        for each, lines in zip(said, faults, strict=True)
        if any("maintenance4" not in line for line in lines)
    }
    assert ours == theirs and 20 < len(ours) < len(said) - 10


DAWN = """
const { create, globals } = require("webgpu");
Object.assign(globalThis, globals);
(async () => {
  const gpu = create(["backend=null"]);
  const device = await (await gpu.requestAdapter()).requestDevice();
  const failing = [];
  for (const [name, sources] of Object.entries(JSON.parse(require("fs").readFileSync(0)))) {
    const [vertex, fragment] = sources.map((code) => device.createShaderModule({ code }));
    const stages = { vertex: { module: vertex }, fragment: { module: fragment, targets: [{ format: "rgba8unorm" }] } };
    await device.createRenderPipelineAsync({ layout: "auto", ...stages }).catch(() => failing.push(name));
  }
  console.log(JSON.stringify(failing));
  process.exit(gpu ? 0 : 1);
})();
"""


def test_mismatches_in_wgsl_are_those_that_dawn_finds(project, dawn):
    fields = [
        f"@location({at}) @interpolate(flat) v: {kind}"
        for at, kind in [(0, "vec2f"), (0, "vec2<f32>"), (0, "vec4f"), (0, "vec2i"), (1, "vec2f")]
    ]
    programs = {}
    for at, (output, given) in enumerate(itertools.product(fields, repeat=2)):
        vertex = f"struct O {{ @builtin(position) p: vec4f, {output} }}\n@vertex fn a() -> O {{ return O(); }}\n"
        fragment = f"@fragment fn b({given}) -> @location(0) vec4f {{ return vec4f(); }}\n"
        programs |= {f"two{at}": [vertex, fragment], f"one{at}": [vertex + fragment] * 2}
        project.write(
            {f"templates/two{at}.vert.wgsl": vertex, f"templates/two{at}.frag.wgsl": fragment}
        )
        project.write({f"templates/one{at}.wgsl": vertex + fragment})
    ours = warned_of(project.build("--validate", "off"))
    theirs = run(["node", "-e", DAWN], env={**project.env, **dawn}, input=json.dumps(programs))
    assert ours == set(json.loads(theirs.stdout)) and len(ours) == 36
