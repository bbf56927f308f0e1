combine:
  parameter_names_with_default_values: {RESULT: "a[i] + b[i]"}
  shader_variants:
    - {NAME: add}
    - {NAME: swiglu, RESULT: "a[i] / (1.0 + exp(-a[i])) * b[i]"}
