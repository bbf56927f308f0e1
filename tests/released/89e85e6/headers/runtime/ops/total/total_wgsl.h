/* Ours. */

#pragma once

#include <cstdint>

namespace executorch::backends::webgpu {

// @generated from total.wgsl - DO NOT EDIT.
// wgsl-sha256: caf737f0f343d894d74c0a482c705b4764310bdad101cedcc5c8ec35acd6c932
inline constexpr const char* kTotalWGSL = R"(
@compute @workgroup_size(64)
fn main() {}
)";

inline constexpr uint32_t kTotalWorkgroupSizeX = 64;
inline constexpr uint32_t kTotalWorkgroupSizeY = 1;
inline constexpr uint32_t kTotalWorkgroupSizeZ = 1;

} // namespace executorch::backends::webgpu
