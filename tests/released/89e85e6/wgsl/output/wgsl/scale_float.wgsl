
struct Sizes { count: u32, gain: f32 }
@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(1) @binding(0) var<storage, read_write> data: array<f32>;
override width: u32 = 64;

@compute @workgroup_size(width)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
  if (at.x < sizes.count) { data[at.x] *= f32(sizes.gain); }
}
