concat: &typed
  parameter_names_with_default_values:
    DTYPE: float
    REGISTER_FOR: ["${VARIANT_NAME}", ["${DTYPE}"]]
  generate_variant_forall:
    DTYPE: [float, half]
  shader_variants: [{NAME: concat}]

reshape: {<<: *typed, shader_variants: [{NAME: reshape}]}
softmax: {<<: *typed, shader_variants: [{NAME: softmax}]}
