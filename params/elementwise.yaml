unary:
  parameter_names_with_default_values: &defaults
    OPERATOR: X
    DTYPE: float
    REGISTER_FOR: ["${VARIANT_NAME}", ["${DTYPE}"]]
  generate_variant_forall: &dtypes
    DTYPE: [float, half]
  shader_variants:
    # Unlike max(), this keeps a NaN.
    - {NAME: relu, OPERATOR: "X <= 0.0 ? 0.0 : X"}
    - {NAME: exp, OPERATOR: exp(X)}
    - {NAME: sigmoid, OPERATOR: 1.0 / (1.0 + exp(-X))}
    - {NAME: tanh, OPERATOR: accurate_tanh(X)}

binary:
  parameter_names_with_default_values: *defaults
  generate_variant_forall: *dtypes
  shader_variants:
    - {NAME: add, OPERATOR: A + B}
    - {NAME: mul, OPERATOR: A * B}
    - {NAME: relu_backward, OPERATOR: "A <= 0.0 ? 0.0 : B"}
