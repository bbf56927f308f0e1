import pytest

from shadergen import BuildError

DEFAULTS = "parameter_names_with_default_values"


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        ("{}", ["k"]),
        (f"{{{DEFAULTS}: {{X: 2, Y: a}}}}", ["k_2xa"]),
        (f"{{{DEFAULTS}: {{X: 2, Y: 2}}, parameter_values: [{{Y: 1, X: 3}}]}}", ["k_2x2", "k_3x1"]),
        (f"{{{DEFAULTS}: {{X: 1.10}}, parameter_values: [{{NAME: n-1}}]}}", ["k_1_10", "n_1"]),
        (f"{{{DEFAULTS}: {{REGISTER_FOR: [a, b]}}, parameter_values: []}}", ["k"]),
        (
            f"{{{DEFAULTS}: {{X: 1, D: a}}, generate_variant_forall: {{D: [a, b]}}}}",
            ["k_1_a", "k_1_b"],
        ),
    ],
)
def test_names_of_parameter_values(render, entry, names):
    assert list(render("$NAME", f"k: {entry}")) == names


AXES = f"""
    k:
      {DEFAULTS}: {{A: 0, B: 0, C: 0}}
      generate_variant_forall:
        A: [{{VALUE: x, SUFFIX: ""}}, {{RANGE: [1, 2], SUFFIX: r}}]
        combination2:
          parameter_names: [B, C]
          combos:
            - parameter_values: [p, ""]
            - {{parameter_values: [q, r], suffix: qr}}
"""


def test_axes_multiply_and_a_variant_can_drop_or_replace_them(render):
    variants = """\
      shader_variants:
        - NAME: all
        - {NAME: fixed, A: 9}
        - {NAME: own, generate_variant_forall: {C: [true]}}
    """
    rendered = render("$VARIANT_NAME $A $B $C", AXES + variants)
    assert {name: each.source.strip() for name, each in rendered.items()} == {
        "all_p": "all x p",
        "all_qr": "all x q r",
        "all_r_1_p": "all 1 p",
        "all_r_1_qr": "all 1 q r",
        "all_r_2_p": "all 2 p",
        "all_r_2_qr": "all 2 q r",
        "fixed_p": "fixed 9 p",
        "fixed_qr": "fixed 9 q r",
        "own_true": "own 0 0 true",
    }


def test_exclude_by_mapping_list_and_expression(render):
    rules = """\
      exclude: [{A: x, B: p}, {A: [1, 7]}, "A == 2 and B == 'q'"]
      shader_variants: [{NAME: v}]
    """
    assert list(render("", AXES + rules)) == ["v_qr", "v_r_2_p"]


def test_precedence_is_globals_defaults_variant_axes(render):
    params = f"""
        k:
          {DEFAULTS}: {{B: default, C: default, D: default}}
          generate_variant_forall:
            combination: {{parameter_names: [D], combos: [{{parameter_values: [axis]}}]}}
          shader_variants: [{{NAME: v, C: variant, D: variant}}]
    """
    rendered = render("$A $B $C $D", params, define=[f"{name}=global" for name in "ABCD"])
    assert rendered["v_axis"].source == "global default variant axis\n"


@pytest.mark.parametrize(
    ("written", "ours", "preset"),
    [
        ("on", "on", "True"),
        ("No", "No", "False"),
        ("tRuE", "true", "tRuE"),
        ("010", "010", "8"),
        ("1:30", "1:30", "90"),
        ("1.10", "1.10", "1.1"),
        ("1e-5", "1e-5", "1e-5"),
        ("0x10", "0x10", "16"),
        ("2024-13-01", "2024-13-01", "2024-13-01"),
        ("~", "None", "None"),
        ("'true'", "true", "true"),
        ("!!python/tuple [1, a]", "(1, 'a')", "(1, 'a')"),
        ("[1, true]", "1, true", "[1, True]"),
    ],
)
def test_scalars(render, written, ours, preset):
    params = f"k:\n  {DEFAULTS}:\n    V: {written}\n  shader_variants: [{{NAME: k}}]"
    assert render("=${V}", params)["k"].source == f"={ours}\n"
    assert render("=${V}", params, preset="executorch")["k"].source == f"={preset}\n"


@pytest.mark.parametrize(
    "spelling",
    [
        '!!python/tuple ["conv", ["adreno", "mali"]]',
        "[conv, [adreno, mali]]",
        "{conv: [adreno, mali]}",
        "[[conv, [adreno, mali]]]",
        '["${OP}", [adreno, "$KEY"]]',
    ],
)
def test_register_for_spellings(render, spelling):
    values = f"{{NAME: k, OP: conv, KEY: mali, REGISTER_FOR: {spelling}}}"
    rendered = render("$REGISTER_FOR", f"k: {{{DEFAULTS}: {values}}}")["k"]
    assert rendered.source == "('conv', ['adreno', 'mali'])\n"
    assert [(r.op, r.key) for r in rendered.registrations] == [("conv", "adreno"), ("conv", "mali")]


@pytest.mark.parametrize(
    "spelling", ["conv", "[conv]", "[conv, []]", "[a, b, c]", "{a: null}", "5"]
)
def test_a_register_for_that_means_nothing_is_an_error(render, spelling):
    with pytest.raises(BuildError, match="cannot understand REGISTER_FOR"):
        render("", f"k: {{{DEFAULTS}: {{REGISTER_FOR: {spelling}}}}}")


def test_merges_keep_the_order_of_their_source_and_lose_to_own_keys(render):
    params = f"k:\n  parameter_values: [&v {{A: 1, B: 2}}]\n  {DEFAULTS}: {{<<: *v, A: 5}}"
    assert list(render("", params)) == ["k_5x2", "k_1x2"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (BOMB, "yaml_nodes"),
        (TOWER, "yaml_depth"),
        ("k: " + "[" * 30_000, "yaml_depth"),
        ("k: &a [*a]", "unknown anchor"),
        ("k: !!python/object/apply:os.system [x]", "unknown YAML tag"),
    ],
    ids=range(5),
)
def test_yaml_is_bounded_and_safe(render, text, complaint):
    with pytest.raises(BuildError, match=complaint):
        render("", text)
