import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadergen import BuildError

PARAMS = """
    k:
      parameter_names_with_default_values: {NAME: k, N: 0x2, L: [a, b], E: [], OFF: false}
      parameter_values: []
"""
VERSION = "#version 450\n"
both = pytest.mark.parametrize("ending", ["glsl", "glslt"])


@pytest.fixture
def text(render):
    def run(template, ending="glsl", **options):
        return render(VERSION + template, PARAMS, ending, **options)["k"].source.removeprefix(
            VERSION
        )

    return run


@both
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("$N ${N} ${ N + 1 } $OFF ${N > 1}", "0x2 0x2 3 false true"),
        ("$$N $5 $ a$", "$N $5 $ a$"),
        ("\"\\n\" \\\\ 'x' {{1, 2}, {3, 4}} \\", "\"\\n\" \\\\ 'x' {{1, 2}, {3, 4}} \\"),
        (
            "f($L) f(x${,L}) f(${L,}x) f(x${,E}) f(${E,}x)",
            "f(a, b) f(x, a, b) f(a, b, x) f(x) f(x)",
        ),
        ("  $L;", "  a\n  b;"),
        ("${ {'}': 1}['}'] }", "1"),
        ("$precision $format", "highp rgba32f"),
        ("${scalar_type('half')} ${vector_type('int8', 2)}", "float16_t i8vec2"),
        ("${image_format('uint16')} ${next_binding()} ${next_binding()}", "rgba16ui 0 1"),
        ("${extensions('float')}|", "|"),
    ],
)
def test_placeholders(text, ending, template, expected):
    assert text(template + "\n", ending) == expected + "\n"


@both
def test_text_without_syntax_passes_through(text, ending):
    @given(st.lists(st.text("ab \t\\\"'{}()*/é", max_size=12).map(str.rstrip), max_size=6))
    def check(lines):
        source = "".join(f"{line}\n" for line in lines)
        assert text(source, ending) == source

    check()


def test_line_blocks_drop_their_extra_indentation(text):
    template = (
        "$SIZES = [n * 2 for n in range(N)]\nf() {\n  $for size in SIZES:\n    $if size:\n"
        "        big\n          $size\n\n    $elif OFF:\n      never\n    $else:\n      small\n}\n"
    )
    assert text(template) == "f() {\n  small\n  big\n    2\n}\n"


def test_jinja_tags_vanish_only_when_alone_on_their_line(text):
    template = (
        "  {% if N %}\n  a{% if N %}b{% endif %}\n  {% if N %}c{% endif %} {# x #}\n{% endif %}\n"
    )
    assert text(template, "glslt") == "  ab\n  c \n"


def test_jinja_macros_imports_filters_and_raw(text):
    others = {"m.jinja": "{% macro twice(x) %}($x * 2){% endmacro %}", "part.jinja": "part $N\n"}
    template = (
        '{% import "m.jinja" as m %}\n{% include "part.jinja" %}\n'
        "${m.twice(L[0] | upper)} {% raw %}$N {% x %}{% endraw %}\n"
    )
    assert text(template, "glslt", others=others) == "part 0x2\n(A * 2) $N {% x %}\n"


def test_only_a_glslt_without_a_version_gets_the_prelude(render):
    glsl = render("x\n", ending="glslt", define=["precision=mediump"])["k"].source
    assert glsl == "#version 450 core\n#define PRECISION mediump\n#define FORMAT rgba32f\nx\n"
    assert render("x\n")["k"].source == "x\n"


@pytest.mark.parametrize(
    ("ending", "template"),
    [
        ("glsl", "@1\n$for i in range(2):\n  @3\n\n  $L@5\n$if OFF:\n  no\n@8\n"),
        ("glslt", "@1\n{% for i in range(2) %}\n@3\n\n$L@5\n{% endfor %}\n{# a\nb #}\n@9\n"),
    ],
)
def test_each_line_knows_its_origin(render, ending, template):
    rendered = render(template, PARAMS, ending)["k"]
    lines = enumerate(rendered.source.split("\n"), 1)
    marked = [(number, int(line.partition("@")[2])) for number, line in lines if "@" in line]
    assert len(marked) == 6
    assert [(n, rendered.job.source.locate(n).line) for n, _ in marked] == marked


@pytest.mark.parametrize(
    ("ending", "template"),
    [("glsl", "$X = L.append(1)\n${len(L)}"), ("glslt", "{% do L.append(1) %}${len(L)}")],
)
def test_variants_share_no_state(render, ending, template):
    params = (
        "k: {parameter_names_with_default_values: {L: []}, shader_variants: [NAME: a, NAME: b]}"
    )
    assert [each.source.strip()[-1] for each in render(template, params, ending).values()] == [
        "1",
        "1",
    ]


@pytest.mark.parametrize(
    ("ending", "template", "complaint"),
    [
        ("glsl", "${__import__('os')}", "start with '_'"),
        ("glsl", "${open('x')}", "unknown name 'open'"),
        ("glsl", "${().__class__}", "not available"),
        ("glsl", "${(x for x in L).gi_frame}", "not available"),
        ("glsl", "${'{0.__class__}'.format(N)}", "may not read attributes"),
        ("glsl", "$X = 1; import os", "imports"),
        ("glsl", "${9 ** 9 ** 9}", "bits"),
        ("glsl", "${'x' * 10 ** 10}", "rendered_size"),
        ("glsl", "$S = 'x'\n$for i in range(99):\n  $S += S", "rendered_size"),
        ("glsl", "${sum(range(10 ** 12))}", "loop_steps"),
        ("glsl", "${[0 for a in range(99) for b in range(99)]}", "loop_steps"),
        ("glsl", "${scalar_type}", "function"),
        ("glslt", "${N.__class__}", "unsafe"),
        ("glslt", "${9 ** (9 ** 9)}", "bits"),
        (
            "glslt",
            "{% for a in 'x' * 99 %}{% for b in 'x' * 99 %}{% endfor %}{% endfor %}",
            "loop_steps",
        ),
        ("glslt", "{% macro f() %}${f()}{% endmacro %}${f()}", "without end"),
        ("glslt", "${L | random}", "random"),
        ("glslt", "${(1, NOPE)}", "unknown name 'NOPE'"),
    ],
)
def test_what_templates_may_not_do(text, ending, template, complaint):
    with pytest.raises(BuildError, match=complaint):
        text(template, ending, limits={"loop_steps": 5000})


@pytest.mark.parametrize(
    "template",
    [
        "{% set x %}@{% endset %}",
        "{% macro f() %}@{% endmacro %}{% do f() %}",
        "{% macro f() %}{% do caller() %}{% endmacro %}{% call f() %}@{% endcall %}",
        "{% filter first %}@{% endfilter %}",
        "{% set x %}{% for a in [1] recursive %}@{% endfor %}{% endset %}",
        "{% if 0 %}{% block b %}@{% endblock %}{% endif %}{% do self.b() %}",
        "{% import 'loop.h' as h %}",
        "{% set x %}{% include 'loop.h' %}{% endset %}",
    ],
)
def test_text_that_is_put_aside_is_bounded_as_it_grows(render, template):
    """Only the size, and not the end of the loop, can stop it before the division."""
    loop = "{% for i in range(200) %}${'x' * 100}{% endfor %}${1 // 0}"
    others, limits = {"loop.h": loop}, {"rendered_size": 5000}
    with pytest.raises(BuildError, match="rendered_size"):
        render(template.replace("@", loop), "", "glslt", others, limits=limits)


def test_text_that_passes_through_macros_counts_once(render):
    template = "{% macro f(n) %}${f(n - 1) if n else 'x' * 3000}{% endmacro %}// ${f(9)}"
    assert "x" * 3000 in render(template, "", "glslt", limits={"rendered_size": 5000})["k"].source


@pytest.mark.parametrize(
    "comment",
    [
        "/*\n * REGISTER_FOR = ('op', ['a', 'b'])\n * TILE_SIZE = (2, 3, 1)\n * NOTE = x, y\n */",
        '/* REGISTER_FOR=("op",["a","b"])\nTILE_SIZE=(2,3)\nNOTE=x, y */',
        "// NOTE = x, y\n//REGISTER_FOR  =  ('op',\n//   ['a', 'b'])\n  // TILE_SIZE = ( 2, 3, 1 )",
    ],
)
def test_the_shader_info_comment(render, comment):
    found = render(f"// OTHER = 1\nint TILE_SIZE = 9;\n{comment}\n")["k"].comment
    assert [(r.op, r.key) for r in found.registrations] == [("op", "a"), ("op", "b")]
    assert (found.tile_size, found.metadata) == ((2, 3, 1), {"NOTE": "x, y"})


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('{% include "i.jinja" %}\n#define A\n', "// note\n#define A\n"),
        ("{% raw %}// $USD{% endraw %}\n#define A\n", "// $USD\n#define A\n"),
        ("{% raw %}\n// $USD\n{% endraw %}\n#define A\n", "\n// $USD\n#define A\n"),
        ("a${'x' if OFF}b\n", "ab\n"),
    ],
)
def test_jinja_never_joins_two_lines(text, template, expected):
    assert text(template, "glslt", others={"i.jinja": "// note"}).lstrip() == expected.lstrip()


def test_a_statement_may_unpack_but_glsl_that_adds_to_a_placeholder_stays(text):
    assert text("$A, B = 'a', 2\n$A += $B;\n") == "a += 2;\n"


@pytest.mark.parametrize(
    "comment",
    [
        "/* TILE_SIZE = (2,2,1) REGISTER_FOR = ('a',['b']) */",
        "/* REGISTER_FOR = ('a',['b']); TILE_SIZE = (2,2,1) */",
        "// ShaderInfo: REGISTER_FOR = ('a',['b']), TILE_SIZE = (2,2,1)",
    ],
)
def test_a_registration_counts_anywhere_on_its_line(render, comment):
    found = render(comment)["k"].comment
    assert ([(r.op, r.key) for r in found.registrations], found.tile_size) == (
        [("a", "b")],
        (2, 2, 1),
    )
