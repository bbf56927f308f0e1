"""The generated package, with only the standard library. Takes the output folder."""

import sys
from pathlib import Path

output = Path(sys.argv[1])
sys.path.insert(0, str(output))
from kernels import DeviceProfile, registry

assert registry.names() == ["brighten", "clock", "draw_frag", "scale_float", "scale_wide_float"]
for name in registry.names():
    shader = registry.shader(name)
    assert shader.spirv == (output / "spv" / f"{name}.spv").read_bytes()
    assert (shader.language, shader.source, list(shader.entry_points)) == ("glsl", None, ["main"])

draw = registry.shader("draw_frag")
assert [(v.location, v.component, v.name, v.type) for v in draw.inputs] == [(1, 0, "at", "vec2")]
assert [(v.location, v.name, v.type) for v in draw.outputs] == [(0, "color", "vec4")]
clock = registry.shader("clock")
assert (clock.required_extensions >= {"VK_KHR_shader_clock"}, clock.subgroup_size) == (True, 32)
assert clock.required_features == {"shaderSubgroupClock", "subgroupSizeControl"}
turn = registry.shader("brighten").bindings[1].members[0].members[1]
assert (turn.scalar, turn.shape, turn.matrix_stride) == ("float", (2, 2), 16)

phone = DeviceProfile.from_json("devices/lab_phone.json")
assert (phone.vendor, phone.name) == ("adreno", "Lab Phone")
assert "VK_KHR_shader_clock" in phone.extensions and "multiview" in phone.guaranteed
assert DeviceProfile("mali", [], {}, "Old", ["VK_a"]) == DeviceProfile(vendor="mali", name="Old", extensions=["VK_a"])
assert DeviceProfile().extensions is None

assert registry.lookup("scale", "float", device=phone, sizes={"N": 2}).name == "scale_float"
assert registry.lookup("scale", "float", device=phone, sizes={"N": 1000}).name == "scale_wide_float"
assert registry.lookup("scale", "float", device=phone, sizes={"N": None}).name == "scale_wide_float"
assert registry.lookup("scale", "float", sizes={"N": 1000}).name == "scale_float"
print("ok")
