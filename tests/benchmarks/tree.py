"""A generated shader tree: tiled matrix kernels with shared headers, 24 variants to a template."""

import re
from pathlib import Path

VARIANTS_PER_TEMPLATE = 24

HEADER = """#ifndef INDEXING_H
#define INDEXING_H
struct Tensor { ivec4 sizes; ivec4 strides; int offset; };
int flat_index(Tensor t, ivec4 at) {
  ivec4 scaled = at * t.strides;
  return t.offset + scaled.x + scaled.y + scaled.z + scaled.w;
}
bool inside(Tensor t, ivec4 at) {
  return all(lessThan(at, t.sizes)) && all(greaterThanEqual(at, ivec4(0)));
}
$for n in range(24):
  float activation_${n}(float x) {
    float shifted = clamp(x * ${n + 1}.5 - 0.25, -15.0, 15.0);
    return shifted > 0.0 ? x * tanh(shifted) : exp(shifted) - 1.0;
  }
#endif
"""

TEMPLATE = """#version 450
${extensions(DTYPE)}
#define T ${scalar_type(DTYPE)}
#include "indexing.h"
layout(local_size_x_id = 0, local_size_y_id = 1) in;
$for name in ["y", "a", "b"]:
  layout(binding = ${next_binding()}) buffer ${name}_buffer { T ${name}[]; };
  layout(binding = ${next_binding()}) uniform ${name}_block { Tensor ${name}_info; };
layout(push_constant) uniform Push { float alpha; float beta; };

void main() {
  ivec4 at = ivec4(gl_GlobalInvocationID.xy * $TILE, gl_GlobalInvocationID.z, 0);
  float sum[$TILE][$TILE];
  $for i in range(TILE * TILE):
    sum[${i // TILE}][${i % TILE}] = SEED.0;
  for (int k = 0; k < a_info.sizes.x; ++k) {
    $for i in range(TILE):
      float a$i = float(a[flat_index(a_info, ivec4(k, at.y + $i, at.zw))]);
      float b$i = float(b[flat_index(b_info, ivec4(at.x + $i, k, at.zw))]);
    $for i in range(TILE * TILE):
      sum[${i // TILE}][${i % TILE}] += a${i // TILE} * b${i % TILE};
  }
  for (int i = 0; i < $TILE * $TILE; ++i) {
    ivec4 to = at + ivec4(i % $TILE, i / $TILE, 0, 0);
    float value = alpha * sum[i / $TILE][i % $TILE] + beta;
    $if FUSED:
      value = activation_${SEED % 24}(value);
    if (inside(y_info, to)) y[flat_index(y_info, to)] = T(value);
  }
}
"""

PARAMS = """kernel_SEED:
  parameter_names_with_default_values:
    REGISTER_FOR: [op_SEED, ["${DTYPE}+tile${TILE}+${FUSED}"]]
  generate_variant_forall:
    DTYPE: [float, half, int]
    TILE: [{RANGE: [1, 4]}]
    FUSED: [{VALUE: false, SUFFIX: ""}, {VALUE: true, SUFFIX: fused}]
  shader_variants:
    - NAME: kernel_SEED
"""


# The same kernel for Jinja, whose templates share their repeated parts as macros.
MACROS = """{% macro tensor(name, binding) %}
layout(binding = ${binding}) buffer ${name}_buffer { T ${name}[]; };
layout(binding = ${binding + 1}) uniform ${name}_block { Tensor ${name}_info; };
{% endmacro %}
{% macro cell(i, tile) %}sum[${i // tile}][${i % tile}]{% endmacro %}
"""


def as_jinja(template):
    """Closes each block of the line dialect, and puts the macros to use."""
    template = re.sub(
        r"\$for name in .*\n.*\n.*\n",
        '$for name in ["y", "a", "b"]:\n  ${m.tensor(name, 2 * loop.index0)}\n',
        template,
    )
    template = template.replace("sum[${i // TILE}][${i % TILE}]", "${m.cell(i, TILE)}")
    block = r"^( *)\$(for|if) (.*):\n((?:\1  .*\n)+)"
    return '{% import "macros.jinja" as m %}\n' + re.sub(
        block, r"{% \2 \3 %}\n\4{% end\2 %}\n", template, flags=re.M
    )


def generate(folder, variants, jinja=False):
    Path(folder).mkdir(parents=True)
    Path(folder, "indexing.h").write_text(HEADER)
    if jinja:
        Path(folder, "macros.jinja").write_text(MACROS)
    template, ending = (as_jinja(TEMPLATE), "glslt") if jinja else (TEMPLATE, "glsl")
    for index in range(round(variants / VARIANTS_PER_TEMPLATE)):
        Path(folder, f"kernel_{index}.{ending}").write_text(template.replace("SEED", str(index)))
        Path(folder, f"kernel_{index}.yaml").write_text(PARAMS.replace("SEED", str(index)))
