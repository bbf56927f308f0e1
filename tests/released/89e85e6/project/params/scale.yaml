scale:
  parameter_names_with_default_values: {WIDTH: 1}
  macros: [WIDTH]
  shader_variants:
    - {NAME: scale_float, REGISTER_FOR: [scale, [float]]}
    - {NAME: scale_wide_float, WIDTH: 4}
