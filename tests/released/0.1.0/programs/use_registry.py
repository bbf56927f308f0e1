"""The generated package, with only the standard library. Takes the output folder."""

import struct
import sys
from pathlib import Path

output = Path(sys.argv[1])
sys.path.insert(0, str(output))
from kernels import DeviceProfile, Registry, ShaderInfo, registry


def refused(kind, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind.__name__}")


assert isinstance(registry, Registry)
assert registry.names() == [
    "brighten", "fill_1x1", "fill_2x2", "scale_f16", "scale_float", "scale_wide_float",
]
assert registry.table() == {
    "fill": {"adreno+small": "fill_1x1", "catchall": "fill_2x2", "mali": "fill_1x1"},
    "scale": {"float": "scale_float", "half": "scale_f16"},
}
for name in registry.names():
    assert registry.shader(name).spirv == (output / "spv" / f"{name}.spv").read_bytes()
    assert "void main" in (output / "glsl" / f"{name}.glsl").read_text()

fill = registry.lookup("fill")
assert isinstance(fill, ShaderInfo)
assert (fill.name, fill.stage, fill.template) == ("fill_2x2", "compute", "fill")
assert (fill.params, fill.metadata) == ({"W": 2, "H": 2}, {"AUTHOR": "lab"})
assert (fill.tile_size, fill.weight_storage, fill.bias_storage) == ((2, 2, 1), "TEXTURE_2D", "BUFFER")
assert (fill.local_size, fill.local_size_ids, fill.shared_memory) == ((8, 1, 1), (None,) * 3, 0)
assert [(c.name, c.id, c.type, c.default) for c in fill.spec_constants] == [("BIAS", 3, "int", 7)]
assert fill.required_limits["maxComputeWorkGroupInvocations"] == 8

block = fill.bindings[1]
assert (block.set, block.binding, block.name, block.type) == (0, 1, "settings", "uniform_buffer")
assert (block.count, block.access, block.block, block.size) == (1, "read", "Settings", 48)
steps = block.members[1]
assert (steps.name, steps.type, steps.offset, steps.size) == ("steps", "float", 16, 32)
assert (steps.array, steps.array_strides) == ((2,), (16,))
assert (steps.matrix_stride, steps.row_major, steps.members) == (0, False, ())
assert block.pack(range=[1, 2], steps=[3, 4]) == struct.pack("<2f8xf12xf12x", 1, 2, 3, 4)
image = registry.shader("brighten").bindings[0]
assert (image.type, image.dim, image.format, image.scalar) == ("storage_image", "2D", "rgba32f", "float")

half = registry.lookup("scale", "half")
assert half.required_features == {"storageBuffer16BitAccess"}
assert [member.name for member in half.push_constants] == ["count", "factor"]
assert (half.push_constant_size, half.local_size_ids) == (8, (0, None, None))
assert half.pack(count=3, factor=0.5) == struct.pack("<If", 3, 0.5)

phone = DeviceProfile.from_json("devices/lab_phone.json", profile="VP_lab")
assert (phone.vendor, phone.name, phone.limits["maxPushConstantsSize"]) == ("adreno", "Lab Phone", 128)
assert phone.features == {"shaderFloat16", "storageBuffer16BitAccess"}
old = DeviceProfile(vendor="mali", features={"shaderInt16"}, limits={"apiVersion": "1.1"}, name="Old")
assert DeviceProfile("mali", ["shaderInt16"], {"apiVersion": "1.1"}, "Old") == old
assert registry.lookup("scale", "float", device=phone).name == "scale_wide_float"  # tuned
assert registry.lookup("scale", "float", device=old).name == "scale_float"
assert registry.lookup("fill", "SMALL", device=phone).name == "fill_1x1"
assert "storageBuffer16BitAccess" in refused(LookupError, registry.lookup, "scale", "half", device=old)
assert "fill_1x1" in refused(LookupError, registry.shader, "fill_1x")

registry.set_override("fill", "fill_1x1")
assert registry.lookup("fill").name == "fill_1x1"
registry.clear_override("fill")
assert registry.lookup("fill").name == "fill_2x2"
print("ok")
