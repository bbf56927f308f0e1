"""Generated WGSL runs through wgpu, with all that the host needs taken from the registry."""

import numpy as np
import pytest
import wgpu

import shadergen
from support import doc_files

KERNEL = {
    "templates/affine.wgsl": """
        $if T == "f16":
          enable f16;
        struct Sizes { count: u32, shift: vec3<f32>, gain: ${T} }
        @group(0) @binding(4) var<storage, read_write> y: array<${T}>;
        @group(1) @binding(0) var<uniform> sizes: Sizes;
        @group(0) @binding(1) var<storage, read> x: array<${T}>;
        @id(3) override power: u32 = 1u;
        override width: u32 = 32u;
        @compute @workgroup_size(width)
        fn affine(@builtin(global_invocation_id) at: vec3<u32>) {
          if (at.x >= sizes.count) { return; }
          var value = x[at.x];
          for (var i = 0u; i < power; i++) { value *= sizes.gain; }
          y[at.x] = value + ${T}(sizes.shift[at.x % 3u]);
        }
    """,
    "params/affine.yaml": """
        affine:
          parameter_names_with_default_values: {T: f32, REGISTER_FOR: [affine, ["${T}"]]}
          generate_variant_forall: {T: [f32, f16]}
          shader_variants: [NAME: affine]
    """,
}


def buffer_type(binding):
    if binding.type == "uniform_buffer":
        return "uniform"
    return "read-only-storage" if binding.access == "read" else "storage"


def dispatch(info, contents, constants, count):
    """Gives each buffer's bytes afterwards."""
    adapters = wgpu.gpu.enumerate_adapters_sync()
    adapter = next(
        each
        for each in adapters
        if "llvmpipe" in each.info["device"] and each.info["backend_type"] == "Vulkan"
    )
    device = adapter.request_device_sync(required_features=list(info.required_features))
    usage = "UNIFORM|STORAGE|COPY_SRC"
    buffers = {
        b.name: device.create_buffer_with_data(data=contents[b.name], usage=usage)
        for b in info.bindings
    }
    layouts, groups = [], []
    for index in range(max(b.set for b in info.bindings) + 1):
        own = [b for b in info.bindings if b.set == index]
        kinds = [
            {"binding": b.binding, "visibility": "COMPUTE", "buffer": {"type": buffer_type(b)}}
            for b in own
        ]
        layouts.append(device.create_bind_group_layout(entries=kinds))
        entries = [{"binding": b.binding, "resource": {"buffer": buffers[b.name]}} for b in own]
        groups.append(device.create_bind_group(layout=layouts[-1], entries=entries))
    values = {c.id: constants.get(c.name, c.default) for c in info.spec_constants}
    keys = {c.id: str(c.id) if c.id < 65536 else c.name for c in info.spec_constants}
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=layouts),
        compute={
            "module": device.create_shader_module(code=info.source),
            "entry_point": info.entry_points[0],
            "constants": {keys[id]: value for id, value in values.items()},
        },
    )
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    for index, group in enumerate(groups):
        work.set_bind_group(index, group)
    work.dispatch_workgroups(-(-count // values.get(info.local_size_ids[0], info.local_size[0])))
    work.end()
    device.queue.submit([encoder.finish()])
    return {name: device.queue.read_buffer(buffer) for name, buffer in buffers.items()}


@pytest.mark.parametrize(("key", "dtype"), [("f32", np.float32), ("f16", np.float16)])
def test_a_variant_matches_numpy(project, key, dtype):
    project.write(KERNEL).build("--validate", "require")
    info = project.registry().lookup("affine", key)
    x, count, shift = np.random.default_rng(0).uniform(1, 2, 200).astype(dtype), 197, (1, 2, 4)
    sizes = next(each for each in info.bindings if each.name == "sizes")
    contents = {
        "x": x,
        "y": np.zeros_like(x),
        "sizes": sizes.pack(count=count, shift=shift, gain=1.5),
    }
    y = np.frombuffer(dispatch(info, contents, {"power": 2, "width": 16}, count)["y"], dtype)
    expected = x.astype(np.float64) * 1.5**2 + np.resize(shift, x.size)
    np.testing.assert_allclose(y[:count], expected[:count], rtol=2 * np.finfo(dtype).eps)
    assert not y[count:].any()


def test_one_slang_template_serves_vulkan_and_webgpu(project):
    """Without the validation layer, since Debian's does not know Slang as a source language."""
    project.write(doc_files("docs/slang.md")).build()
    lib, numbers = shadergen.load(project.module(), device="llvmpipe"), np.arange(-8, 8)
    project.build("--target", "wgsl", "--validate", "require")
    for name, dtype in (("float", "f4"), ("int", "i4")):
        y = numbers.astype(dtype)
        found = dispatch(project.registry().lookup("scale", name), {"y": y.tobytes()}, {}, 16)
        lib.run(f"scale_{name}", {"y": y}, 16)
        assert np.frombuffer(found["y"], dtype).tolist() == y.tolist() == (2 * numbers).tolist()
