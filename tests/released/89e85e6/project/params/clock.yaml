clock:
  shader_variants: [{NAME: clock, SUBGROUP_SIZE: 32}]
  parameter_names_with_default_values: {SUBGROUP_SIZE: 0}
