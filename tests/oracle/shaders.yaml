# Small shaders that each use one feature. `needs` is what the Vulkan specification asks for them.
#
#   stage: comp by default     vulkan: 1.1 by default     with: the pipeline's other shaders
#   uses: GLSL extensions, without GL_     head: declarations     main: the body of main()
#
# A compute shader also has the buffer `float y[4]; uint n[4];` at binding 0.

# Types
plain: {needs: "", vulkan: "1.0", main: "y[0] = y[1];"}
float64: {needs: shaderFloat64, main: "y[0] = float(double(y[1]) * y[2]);"}
int64:
  needs: shaderInt64
  uses: EXT_shader_explicit_arithmetic_types
  main: n[0] = uint(uint64_t(n[1]) * n[2] >> 32);
int16:
  needs: shaderInt16
  uses: EXT_shader_explicit_arithmetic_types
  main: n[0] = uint16_t(n[1]) * uint16_t(n[2]);
int8:
  needs: shaderInt8 VK_KHR_shader_float16_int8
  uses: EXT_shader_explicit_arithmetic_types
  main: n[0] = uint8_t(n[1]) * uint8_t(n[2]);
float16: &float16
  needs: shaderFloat16 VK_KHR_shader_float16_int8
  uses: EXT_shader_explicit_arithmetic_types
  main: y[0] = float16_t(y[1]) * float16_t(y[2]);
float16_in_core: {<<: *float16, vulkan: "1.2", needs: shaderFloat16}

# Small types in memory
storage16: &storage16
  needs: storageBuffer16BitAccess
  uses: EXT_shader_16bit_storage
  head: layout(binding = 1) buffer B { float16_t h; };
  main: y[0] = float(h);
uniform16:
  <<: *storage16
  needs: uniformAndStorageBuffer16BitAccess
  head: layout(binding = 1) uniform B { float16_t h; };
push16: &push16
  <<: *storage16
  needs: storagePushConstant16
  head: layout(push_constant) uniform B { float16_t h; float last; };
# Not a buffer: the layer takes SPIR-V 1.0's storage buffers for uniform ones in its 16-bit check.
push16_before_core:
  <<: *push16
  vulkan: "1.0"
  needs: storagePushConstant16 VK_KHR_16bit_storage VK_KHR_storage_buffer_storage_class
storage8: &storage8
  needs: storageBuffer8BitAccess VK_KHR_8bit_storage
  uses: EXT_shader_8bit_storage
  head: layout(binding = 1) buffer B { uint8_t b; };
  main: n[0] = uint(b);
uniform8:
  <<: *storage8
  vulkan: "1.2"
  needs: uniformAndStorageBuffer8BitAccess
  head: layout(binding = 1) uniform B { uint8_t b; };
push8:
  <<: *storage8
  vulkan: "1.2"
  needs: storagePushConstant8
  head: layout(push_constant) uniform B { uint8_t b; float last; };

# Block layouts
scalar_array: &scalar
  needs: scalarBlockLayout VK_EXT_scalar_block_layout
  uses: EXT_scalar_block_layout
  head: layout(binding = 1, scalar) buffer B { vec3 v[]; };
  main: y[0] = v[1].x;
scalar_push_constants:
  <<: *scalar
  vulkan: "1.2"
  needs: scalarBlockLayout
  head: layout(push_constant, scalar) uniform B { vec2 a; vec3 v; };
  main: y[0] = v.x;
scalar_matrix:
  <<: *scalar
  head: layout(binding = 1, scalar) buffer B { mat3 v; };
scalar_in_name_only:
  <<: *scalar
  needs: ""
  head: layout(binding = 1, scalar) buffer B { vec4 v[]; };
relaxed_layout: &relaxed
  <<: *scalar
  needs: ""
  head: layout(binding = 1, scalar) buffer B { float a; vec3 v; };
  main: y[0] = v.x;
relaxed_layout_before_core: {<<: *relaxed, vulkan: "1.0", needs: VK_KHR_relaxed_block_layout}
std430_uniform:
  <<: *scalar
  needs: uniformBufferStandardLayout VK_KHR_uniform_buffer_standard_layout
  head: layout(binding = 1, std430) uniform B { vec2 v[4]; };
buffer_reference:
  needs: bufferDeviceAddress VK_KHR_buffer_device_address
  uses: EXT_buffer_reference
  head: layout(buffer_reference) buffer R { float v; }; layout(binding = 1) buffer B { R r; };
  main: y[0] = r.v;
scalar_buffer_reference:
  vulkan: "1.2"
  needs: bufferDeviceAddress scalarBlockLayout
  uses: EXT_buffer_reference EXT_scalar_block_layout
  head: layout(buffer_reference, scalar) buffer R { vec3 v[]; }; layout(binding = 1) buffer B { R r; };
  main: y[0] = r.v[1].x;

# Shared memory and workgroups
shared_block: &shared
  vulkan: "1.2"
  needs: workgroupMemoryExplicitLayout VK_KHR_workgroup_memory_explicit_layout
  uses: EXT_shared_memory_block EXT_scalar_block_layout EXT_shader_explicit_arithmetic_types
  head: shared A { float a[4]; }; shared B { uint b[4]; };
  main: a[0] = y[0]; n[0] = b[0];
shared_block_scalar:
  <<: *shared
  needs: >-
    workgroupMemoryExplicitLayout workgroupMemoryExplicitLayoutScalarBlockLayout
    VK_KHR_workgroup_memory_explicit_layout
  head: layout(scalar) shared A { vec3 a[4]; };
  main: a[1].x = y[0]; y[1] = a[n[0]].x;
shared_block_16:
  <<: *shared
  needs: >-
    shaderInt16 workgroupMemoryExplicitLayout workgroupMemoryExplicitLayout16BitAccess
    VK_KHR_workgroup_memory_explicit_layout
  head: shared A { uint16_t a[4]; };
  main: a[1] = uint16_t(n[0]); n[1] = a[n[2]] * a[0];
zeroed_shared: &zeroed
  needs: shaderZeroInitializeWorkgroupMemory VK_KHR_zero_initialize_workgroup_memory
  uses: EXT_null_initializer
  head: shared float s[4] = {};
  main: y[0] = s[n[0]];
zeroed_shared_in_core:
  <<: *zeroed
  vulkan: "1.3"
  needs: shaderZeroInitializeWorkgroupMemory
local_size_constant: &local_size
  needs: ""
  head: layout(local_size_x_id = 0) in;
  main: n[0] = gl_WorkGroupSize.x;
local_size_id: {<<: *local_size, vulkan: "1.3", needs: maintenance4}

# Subgroups
subgroup_add:
  needs: VK_SUBGROUP_FEATURE_BASIC_BIT VK_SUBGROUP_FEATURE_ARITHMETIC_BIT
  uses: KHR_shader_subgroup_arithmetic
  main: y[0] = subgroupAdd(y[1]);
subgroup_add_half:
  needs: >-
    VK_SUBGROUP_FEATURE_BASIC_BIT VK_SUBGROUP_FEATURE_ARITHMETIC_BIT
    shaderFloat16 VK_KHR_shader_float16_int8
    shaderSubgroupExtendedTypes VK_KHR_shader_subgroup_extended_types
  uses: >-
    KHR_shader_subgroup_arithmetic EXT_shader_explicit_arithmetic_types
    EXT_shader_subgroup_extended_types_float16
  main: y[0] = subgroupAdd(float16_t(y[1]));
subgroup_add_int64:
  vulkan: "1.2"
  needs: >-
    VK_SUBGROUP_FEATURE_BASIC_BIT VK_SUBGROUP_FEATURE_ARITHMETIC_BIT
    shaderInt64 shaderSubgroupExtendedTypes
  uses: >-
    KHR_shader_subgroup_arithmetic EXT_shader_explicit_arithmetic_types
    EXT_shader_subgroup_extended_types_int64
  main: n[0] = uint(subgroupAdd(uint64_t(n[1])));
subgroup_add_double:
  needs: VK_SUBGROUP_FEATURE_BASIC_BIT VK_SUBGROUP_FEATURE_ARITHMETIC_BIT shaderFloat64
  uses: KHR_shader_subgroup_arithmetic
  main: y[0] = float(subgroupAdd(double(y[1])));
subgroup_rotate:
  needs: shaderSubgroupRotate VK_KHR_shader_subgroup_rotate
  uses: KHR_shader_subgroup_rotate
  main: y[0] = subgroupRotate(y[1], 1);
subgroup_rotate_clustered:
  needs: shaderSubgroupRotate shaderSubgroupRotateClustered VK_KHR_shader_subgroup_rotate
  uses: KHR_shader_subgroup_rotate
  main: y[0] = subgroupClusteredRotate(y[1], 1, 4);
subgroup_size:
  needs: subgroupSizeControl VK_EXT_subgroup_size_control
  subgroup_size: 8
  main: y[0] = y[1];
dynamic_broadcast:
  vulkan: "1.2"
  needs: VK_SUBGROUP_FEATURE_BASIC_BIT VK_SUBGROUP_FEATURE_BALLOT_BIT subgroupBroadcastDynamicId
  uses: KHR_shader_subgroup_ballot
  main: y[0] = subgroupBroadcast(y[1], n[0]);
old_vote:
  vulkan: "1.0"
  needs: VK_EXT_shader_subgroup_vote
  uses: ARB_shader_group_vote
  main: n[0] = uint(anyInvocationARB(y[0] > 0));

# Atomics
buffer_int64_atomic: &int64_atomic
  needs: shaderInt64 shaderBufferInt64Atomics VK_KHR_shader_atomic_int64
  uses: EXT_shader_explicit_arithmetic_types EXT_shader_atomic_int64
  head: layout(binding = 1) buffer B { uint64_t a; };
  main: n[0] = uint(atomicAdd(a, 1ul));
shared_int64_atomic:
  <<: *int64_atomic
  vulkan: "1.2"
  needs: shaderInt64 shaderSharedInt64Atomics
  head: shared uint64_t a;
image_int64_atomic:
  needs: shaderInt64 shaderImageInt64Atomics VK_EXT_shader_image_atomic_int64
  uses: EXT_shader_explicit_arithmetic_types EXT_shader_image_int64
  head: layout(binding = 1, r64ui) uniform u64image2D i;
  main: imageAtomicAdd(i, ivec2(0), 1ul);
buffer_float_add: &float_atomic
  needs: shaderBufferFloat32AtomicAdd VK_EXT_shader_atomic_float
  uses: EXT_shader_atomic_float EXT_shader_atomic_float2
  main: atomicAdd(y[0], 1.0);
buffer_float_exchange:
  <<: *float_atomic
  needs: shaderBufferFloat32Atomics VK_EXT_shader_atomic_float
  main: atomicExchange(y[0], 1.0);
buffer_float_max:
  <<: *float_atomic
  needs: shaderBufferFloat32AtomicMinMax VK_EXT_shader_atomic_float2 VK_EXT_shader_atomic_float
  main: atomicMax(y[0], 1.0);
shared_float_add:
  <<: *float_atomic
  needs: shaderSharedFloat32AtomicAdd VK_EXT_shader_atomic_float
  head: shared float s;
  main: y[0] = atomicAdd(s, 1.0);
shared_float_exchange:
  <<: *float_atomic
  needs: shaderSharedFloat32Atomics VK_EXT_shader_atomic_float
  head: shared float s;
  main: y[0] = atomicExchange(s, 1.0);
image_float_add:
  <<: *float_atomic
  needs: shaderImageFloat32AtomicAdd VK_EXT_shader_atomic_float
  head: layout(binding = 1, r32f) uniform image2D i;
  main: imageAtomicAdd(i, ivec2(0), 1.0);
memory_model: &memory_model
  needs: vulkanMemoryModel VK_KHR_vulkan_memory_model
  uses: KHR_memory_scope_semantics
  head: "#pragma use_vulkan_memory_model"
  main: atomicAdd(n[0], 1u, gl_ScopeWorkgroup, 0, 0);
memory_model_device_scope:
  <<: *memory_model
  vulkan: "1.2"
  needs: vulkanMemoryModel vulkanMemoryModelDeviceScope
  main: atomicAdd(n[0], 1u, gl_ScopeDevice, 0, 0);

# Images and arrays of descriptors
cube_array:
  needs: imageCubeArray
  head: layout(binding = 1) uniform samplerCubeArray t;
  main: y[0] = textureLod(t, vec4(1), 0).x;
gather_offsets:
  needs: shaderImageGatherExtended
  head: layout(binding = 1) uniform sampler2D t;
  main: y[0] = textureGatherOffset(t, vec2(0), ivec2(n[0])).x;
dynamic_offset:
  needs: shaderImageGatherExtended maintenance8 VK_KHR_maintenance8
  uses: EXT_texture_offset_non_const
  head: layout(binding = 1) uniform sampler2D t;
  main: y[0] = textureLodOffset(t, vec2(0), 0, ivec2(n[0])).x;
multisampled_storage:
  needs: shaderStorageImageMultisample
  head: layout(binding = 1, rgba8) uniform image2DMS i;
  main: y[0] = imageLoad(i, ivec2(0), 1).x;
write_without_format:
  needs: shaderStorageImageWriteWithoutFormat
  head: layout(binding = 1) writeonly uniform image2D i;
  main: imageStore(i, ivec2(0), vec4(1));
read_without_format:
  needs: shaderStorageImageReadWithoutFormat
  uses: EXT_shader_image_load_formatted
  head: layout(binding = 1) readonly uniform image2D i;
  main: y[0] = imageLoad(i, ivec2(0)).x;
residency:
  needs: shaderResourceResidency
  uses: ARB_sparse_texture2
  head: layout(binding = 1) uniform sampler2D t;
  main: vec4 v; n[0] = sparseTextureLodARB(t, vec2(0), 0, v);
constant_index: &buffers
  needs: ""
  head: layout(binding = 1) buffer B { float v; } b[2];
  main: y[0] = b[1].v;
dynamic_index:
  <<: *buffers
  needs: shaderStorageBufferArrayDynamicIndexing
  main: y[0] = b[n[0]].v;
runtime_array:
  vulkan: "1.2"
  needs: runtimeDescriptorArray shaderStorageBufferArrayDynamicIndexing
  uses: EXT_nonuniform_qualifier
  head: layout(binding = 1) buffer B { float v; } b[];
  main: y[0] = b[n[0]].v;
nonuniform_index:
  <<: *buffers
  needs: >-
    shaderStorageBufferArrayDynamicIndexing shaderStorageBufferArrayNonUniformIndexing
    VK_EXT_descriptor_indexing
  uses: EXT_nonuniform_qualifier
  main: y[0] = b[nonuniformEXT(gl_GlobalInvocationID.x)].v;

# Other instructions
subgroup_clock:
  needs: shaderSubgroupClock VK_KHR_shader_clock
  uses: ARB_shader_clock
  main: n[0] = clock2x32ARB().x;
device_clock:
  needs: shaderDeviceClock VK_KHR_shader_clock
  uses: EXT_shader_realtime_clock
  main: n[0] = clockRealtime2x32EXT().x;
bit_count_64:
  needs: shaderInt64 maintenance9 VK_KHR_maintenance9
  uses: EXT_shader_explicit_arithmetic_types
  main: n[0] = uint(bitCount(uint64_t(n[1]) << n[2]));
dot_product:
  needs: shaderIntegerDotProduct VK_KHR_shader_integer_dot_product
  uses: EXT_integer_dot_product
  main: n[0] = dotPacked4x8EXT(n[1], n[2]);
expect:
  needs: shaderExpectAssume VK_KHR_shader_expect_assume
  uses: EXT_expect_assume
  main: n[0] = expectEXT(n[1], 1u);
printf:
  needs: VK_KHR_shader_non_semantic_info
  uses: EXT_debug_printf
  main: debugPrintfEXT("%f", y[0]);
reconvergence:
  needs: shaderMaximalReconvergence VK_KHR_shader_maximal_reconvergence
  uses: EXT_maximal_reconvergence
  attribute: "[[maximally_reconverges]]"
  main: y[0] = y[1];
compute_derivatives:
  needs: computeDerivativeGroupQuads VK_KHR_compute_shader_derivatives
  uses: KHR_compute_shader_derivatives
  head: layout(local_size_x = 2, local_size_y = 2, derivative_group_quadsKHR) in;
  main: y[0] = dFdx(y[gl_LocalInvocationIndex]);
cooperative_matrix: &matrix
  vulkan: "1.3"
  needs: cooperativeMatrix vulkanMemoryModel VK_KHR_cooperative_matrix
  uses: KHR_cooperative_matrix KHR_memory_scope_semantics
  head: layout(local_size_x = 8) in; layout(binding = 1) buffer B { float c[]; };
  main: >-
    coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, c, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
    coopMatStore(m, c, 64, 8, gl_CooperativeMatrixLayoutRowMajor);
cooperative_matrix_before_spirv_1_6:
  <<: *matrix
  vulkan: "1.2"
  full_subgroups: true  # the pipeline must ask for them
  needs: >-
    cooperativeMatrix vulkanMemoryModel VK_KHR_cooperative_matrix
    computeFullSubgroups VK_EXT_subgroup_size_control

# Rays
ray_query:
  vulkan: "1.2"
  needs: rayQuery VK_KHR_ray_query VK_KHR_acceleration_structure VK_KHR_deferred_host_operations
  uses: EXT_ray_query
  head: layout(binding = 1) uniform accelerationStructureEXT scene;
  main: >-
    rayQueryEXT q;
    rayQueryInitializeEXT(q, scene, 0, 255, vec3(0), 0, vec3(1), 1);
    n[0] = uint(rayQueryProceedEXT(q));
ray_generation:
  stage: rgen
  vulkan: "1.2"
  needs: >-
    rayTracingPipeline VK_KHR_ray_tracing_pipeline
    VK_KHR_acceleration_structure VK_KHR_deferred_host_operations
  uses: EXT_ray_tracing
  head: layout(binding = 0) buffer B { uint n; };
  main: n = gl_LaunchIDEXT.x;

# Vertex shaders
vertex: {stage: vert, vulkan: "1.0", needs: "", main: "gl_Position = vec4(0);"}
vertex_load:
  stage: vert
  needs: ""
  head: layout(binding = 0) readonly buffer B { vec4 v; };
  main: gl_Position = v;
vertex_store:
  stage: vert
  needs: vertexPipelineStoresAndAtomics
  head: layout(binding = 0) buffer B { int n; };
  main: n = gl_VertexIndex;
vertex_load_of_writable:
  stage: vert
  needs: vertexPipelineStoresAndAtomics
  head: layout(binding = 0) buffer B { vec4 v; };
  main: gl_Position = v;
clip_distance: {stage: vert, needs: shaderClipDistance, main: "gl_ClipDistance[0] = 1;"}
cull_distance: {stage: vert, needs: shaderCullDistance, main: "gl_CullDistance[0] = 1;"}
draw_parameters: {stage: vert, needs: shaderDrawParameters, main: "gl_Position = vec4(gl_DrawID);"}
multiview:
  stage: vert
  needs: multiview
  uses: EXT_multiview
  main: gl_Position = vec4(gl_ViewIndex);
vertex_layer:
  stage: vert
  vulkan: "1.2"
  needs: shaderOutputLayer
  uses: ARB_shader_viewport_layer_array
  main: gl_Layer = 0;

# Fragment shaders
fragment: &fragment
  stage: frag
  with: vertex
  needs: ""
  head: layout(location = 0) out vec4 color;
  main: color = vec4(1);
fragment_store:
  <<: *fragment
  needs: fragmentStoresAndAtomics
  head: layout(binding = 0, r32ui) uniform uimage2D i;
  main: imageAtomicAdd(i, ivec2(0), 1u);
sample_id: {<<: *fragment, needs: sampleRateShading, main: "color = vec4(gl_SampleID);"}
primitive_id: {<<: *fragment, needs: geometryShader, main: "color = vec4(gl_PrimitiveID);"}
min_lod:
  <<: *fragment
  needs: shaderResourceMinLod
  uses: ARB_sparse_texture_clamp
  head: layout(location = 0) out vec4 color; layout(binding = 0) uniform sampler2D t;
  main: color = textureClampARB(t, vec2(0), 1);
demote:
  <<: *fragment
  needs: shaderDemoteToHelperInvocation VK_EXT_shader_demote_to_helper_invocation
  uses: EXT_demote_to_helper_invocation
  main: color = vec4(1); if (gl_FragCoord.x > 1) demote;
terminate:
  <<: *fragment
  needs: shaderTerminateInvocation VK_KHR_shader_terminate_invocation
  uses: EXT_terminate_invocation
  main: color = vec4(1); if (gl_FragCoord.x > 1) terminateInvocation;
stencil_export:
  <<: *fragment
  needs: VK_EXT_shader_stencil_export
  uses: ARB_shader_stencil_export
  main: color = vec4(1); gl_FragStencilRefARB = 1;
interlock:
  <<: *fragment
  needs: fragmentShaderPixelInterlock VK_EXT_fragment_shader_interlock
  uses: ARB_fragment_shader_interlock
  head: layout(pixel_interlock_ordered) in; layout(location = 0) out vec4 color;
  main: beginInvocationInterlockARB(); color = vec4(1); endInvocationInterlockARB();

# The other graphics stages
geometry: &geometry
  stage: geom
  with: vertex
  needs: geometryShader
  head: layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
  main: gl_Position = vec4(0); EmitVertex();
geometry_point_size:
  <<: *geometry
  needs: geometryShader shaderTessellationAndGeometryPointSize
  main: gl_PointSize = 1; EmitVertex();
geometry_viewport:
  <<: *geometry
  needs: geometryShader multiViewport
  main: gl_ViewportIndex = 0; EmitVertex();
control:
  stage: tesc
  with: vertex evaluation
  needs: tessellationShader
  head: layout(vertices = 3) out;
  main: gl_TessLevelOuter[0] = 1;
evaluation:
  stage: tese
  with: vertex control
  needs: tessellationShader
  head: layout(triangles) in;
  main: gl_Position = vec4(gl_TessCoord, 1);
mesh: &mesh
  stage: mesh
  vulkan: "1.2"
  needs: meshShader VK_EXT_mesh_shader
  uses: EXT_mesh_shader
  head: layout(triangles, max_vertices = 3, max_primitives = 1) out;
  main: SetMeshOutputsEXT(0, 0);
mesh_store:
  <<: *mesh
  head: layout(triangles, max_vertices = 3, max_primitives = 1) out; layout(binding = 0) buffer B { uint n; };
  main: n = 1; SetMeshOutputsEXT(0, 0);
task:
  stage: task
  vulkan: "1.2"
  with: mesh
  needs: taskShader meshShader VK_EXT_mesh_shader
  uses: EXT_mesh_shader
  main: EmitMeshTasksEXT(1, 1, 1);
