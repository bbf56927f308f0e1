scale:
  parameter_names_with_default_values: {REGISTER_FOR: [scale, ["${T}"]]}
  generate_variant_forall: {T: [float, half]}
  shader_variants: [NAME: scale]
