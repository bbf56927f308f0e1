# Each kernel serves `matmul` and `linear` (operands.jinja). The plain one is registered; tuning and
# `.using()` reach the others through `shaders` in matmul.ops.yaml.
matmul:
  parameter_names_with_default_values:
    OP: matmul
    DTYPE: float
    REGISTER_FOR: ["${OP}", ["${DTYPE}"]]
  generate_variant_forall: &dtypes
    DTYPE: [float, half]
  shader_variants: [{NAME: matmul}, {NAME: linear, OP: linear}]

matmul_tiled:
  parameter_names_with_default_values: {OP: matmul, TILE: 32, DTYPE: float}
  generate_variant_forall:
    TILE: [16, 32, 64]
    DTYPE: [float, half]
  shader_variants: [{NAME: matmul_tiled}, {NAME: linear_tiled, OP: linear}]

matmul_row:
  parameter_names_with_default_values: {OP: matmul, DTYPE: float}
  generate_variant_forall: *dtypes
  shader_variants: [{NAME: matmul_row}, {NAME: linear_row, OP: linear}]
