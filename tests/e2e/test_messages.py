"""Whole messages for mistakes as people make them. UPDATE_SNAPSHOTS=1 rewrites the snapshots."""

import os

import pytest

from support import FILL, REPOSITORY, TWO

D = "parameter_names_with_default_values"
K, P, S = "templates/k.glslt", "params/k.yaml", "shadergen.toml"
TYPED = "layout(binding = 0) buffer O { $DTYPE y[]; };\nvoid main() { y[0] = sqrt(y[$V]); }\n"
AXES = f"k:\n  {D}:\n    V: 1\n    DTYPE: float\n%s  generate_variant_forall:\n    %s\n  shader_variants:\n    - NAME: k\n"
HALF = "${extensions('half')}\nlayout(binding = 0) buffer O { float16_t y[]; };\nvoid main() { y[0] *= y[$V]; }"

MISTAKES = {
    "misspelled-key": {P: TWO.replace("parameter_values", "paramter_values")},
    "misspelled-parameter": {P: TWO.replace("- V", "- v")},
    "misspelled-axis": {K: TYPED, P: AXES % ("", "DTYEP: [float, int]")},
    "misspelled-template": {P: TWO.replace("k:", "K:")},
    "misspelled-name": {K: FILL.replace("$V", "$precison")},
    "misspelled-setting": {S: 'optimise = "size"\n[limits]\nvariant = 3\n'},
    "misspelled-op": {P: TWO + "      REGISTER_FOR: [relu, a]\n", S: '[coverage]\nrleu = ["a"]\n'},
    "misspelled-feature": {S: '[profiles.phone]\nfeatures = ["shaderFlaot16"]\n'},
    "vendor-by-company": {S: '[profiles.a]\nvendor = "arm"\n[profiles.b]\nlimits = {maxComputeWorkGroupSize = 32}\n'},
    "misspelled-include": {K: '#include "comon.h"\n' + FILL, "templates/common.h": ""},
    "misspelled-register-for": {P: TWO.replace("V: 1", "V: 1\n    REGISTER_FRO: [a, b]")},
    "invalid-toml": {S: "sources = [templates]\n"},
    "yaml-tab": {P: TWO.replace("    V: 1", "\tV: 1")},
    "yaml-unquoted-placeholder": {P: TWO + "      REGISTER_FOR: [k, [${V}]]\n"},
    "yaml-unquoted-comma": {P: TWO + "    - {V: max(1, 2)}\n"},
    "yaml-indent-too-deep": {P: TWO.replace("  parameter_values", "    parameter_values")},
    "yaml-indent-too-shallow": {P: TWO.replace("    V: 1", "  V: 1")},
    "yaml-indent-ragged": {P: TWO.replace("  parameter_values", "   parameter_values")},
    "yaml-unquoted-directive": {P: "# é\n" + TWO.replace("V: 2", "V: #define X")},
    "no-variants": {P: f"k:\n  {D}:\n    V: 1\n  shader_variants:\n", "templates/a.glslt": "oops"},
    "yaml-no-break-space": {P: TWO.replace("V: 1", "V:\xa01")},
    "yaml-markdown-fence": {P: f"```yaml\n{TWO}```\n"},
    "yaml-duplicate": {P: TWO.replace("V: 1", "V: 1\n    V: 3")},
    "short-combination": {P: AXES % ("", "combination: {parameter_names: [V, DTYPE], combos: [parameter_values: [1]]}")},
    "unclosed-jinja-block": {K: "{% if V %}\n{% for i in range(2) %}\n{% endfor %}\n" + FILL},
    "unclosed-placeholder": {K: FILL.replace("$V", "${V")},
    "mustache": {K: FILL.replace("$V", "{{ V }}")},
    "line-block-not-indented": {"templates/a.glsl": "#version 450\n$if True:\nvoid main() {}\n"},
    "line-missing-colon": {"templates/a.glsl": "#version 450\n$if True\n  void main() {}\n"},
    "line-glsl-assignment": {"templates/a.glsl": "#version 450\nvoid main() {\n  $OUT = 1.0;\n}\n"},
    "parameter-in-header": {K: '#include "h.h"\n' + FILL, "templates/h.h": "// h\nint v = $V;\n"},
    "preset-name": {"templates/a.glsl": "#version 450\n${layout_declare_ubo(0, 'int', 'n')}\n"},
    "catchall-for-two-dtypes": {K: TYPED, P: AXES % ("    REGISTER_FOR: [root, [catchall]]\n", "DTYPE: [float, double]")},
    "register-for-comment": {K: "// REGISTER_FOR = ('a')\n" + FILL},
    "names-differ-in-case": {"templates/K_1.glslt": "void main() {}\n"},
    "shared-compile-error": {K: TYPED, P: AXES % ("", "DTYPE: [float, int]\n    V: [1, 2, 3]")},
    "missing-extension": dict.fromkeys((K, "templates/a.glslt"), "#extension GL_EXT_future : require\nvoid main() { x; }\n"),
    "independent-errors": {K: FILL + "$W", "templates/a.glslt": "void main() { x; }", "params/b.yaml": "b: {exclude: []}"},
    "include-cycle": {K: '#include "a.h"\n' + FILL, "templates/a.h": '#include "b.h"\n', "templates/b.h": '#include "a.h"\n' * 2},
    "coverage-hole": {K: HALF, P: TWO + "      REGISTER_FOR: [square, half]\n", S: '[profiles.old]\nfeatures = ["shaderFloat16"]\n[coverage]\nsquare = ["half"]\n'},
    "too-many-variants": {P: AXES % ("", "V: [RANGE: [1, 1000000000000]]")},
    "file-too-large": {S: "[limits]\nfile_size = 100\n", K: FILL * 2},
    "includes-too-deep": {S: "[limits]\ninclude_depth = 1\n", K: '#include "a.h"\n' + FILL, "templates/a.h": '#include "b.h"\n', "templates/b.h": ""},
    "misspelled-register-for-comment": {K: "// REGISTERFOR = ('a', ['b'])\n" + FILL},
    "placeholder-in-name": {P: TWO + "      NAME: k_${V}\n"},
    "braces-read-as-mapping": {P: TWO.replace("V: 2", "V: {1, 2}")},
    "idle-exclusion": {K: FILL + "oops", P: TWO + "  exclude: [V: true]\n"},
    "import-without-context": {K: '{% import "m.jinja" as m %}\n${m.f()}', "templates/m.jinja": "{% macro f() %}$V{% endmacro %}"},
    "own-line-directive": {K: "#line 100\n\nvoid main() { x; }\n"},
    "header-named-as-shader": {"templates/util.comp": "float f() { return 1.0; }\n"},
    "binary-file": {"templates/a.glsl": b"#version 450\n\0\1\2"},
}  # fmt: skip


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_whole_message(project, mistake):
    stderr = project.write({K: FILL, P: TWO, **MISTAKES[mistake]}).fails()
    snapshot = REPOSITORY / "tests/snapshots" / f"{mistake}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(stderr)
    assert stderr == snapshot.read_text()
    assert not project.output.exists()
