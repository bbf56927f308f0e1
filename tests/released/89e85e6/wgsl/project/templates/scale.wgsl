${extensions(T)}
#include "sizes.wgslh"
@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(1) @binding(0) var<storage, read_write> data: array<${scalar_type(T)}>;
override width: u32 = 64;

@compute @workgroup_size(width)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
  if (at.x < sizes.count) { data[at.x] *= ${scalar_type(T)}(sizes.gain); }
}
