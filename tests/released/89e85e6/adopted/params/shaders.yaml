# Each entry compiles the file under `glsl`, with parameters as macros: null leaves one undefined.
# A variant is multiplied by the axes of its generate_variant_forall, which add to its name.
blur:
  glsl: ../shaders/blur.comp
  macros: [T, RADIUS]
  optimize: ${LEVEL}
  parameter_names_with_default_values: {T: uint, RADIUS: 9, LEVEL: none, VK_VERSION: "1.0"}
  shader_variants:
    - NAME: blur
      generate_variant_forall:
        T: [float, int]
        RADIUS: [1, 2]
    - {NAME: blur_far, LEVEL: performance, VK_VERSION: "1.2"}
