conv2d:
  parameter_names_with_default_values:
    DTYPE: float
    REGISTER_FOR: [conv2d, ["${'catchall' if DTYPE == 'float' else DTYPE}"]]
  generate_variant_forall:
    DTYPE: [{VALUE: float, SUFFIX: ""}, half]
  shader_variants: [{NAME: conv2d}]
