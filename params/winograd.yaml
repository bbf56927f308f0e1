winograd_filters: &typed
  parameter_names_with_default_values:
    DTYPE: float
    REGISTER_FOR: ["${VARIANT_NAME}", ["${DTYPE}"]]
  generate_variant_forall:
    DTYPE: [float, half]
  shader_variants: [{NAME: winograd_filters}]

winograd_tiles: {<<: *typed, shader_variants: [{NAME: winograd_tiles}]}
winograd_output: {<<: *typed, shader_variants: [{NAME: winograd_output}]}
