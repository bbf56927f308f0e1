"""Expressions and statements mean what they mean in Python and Jinja, and the same in each run."""

import pytest

HEAD = "#version 450\nvoid main() {}\n"
WORDS = '"e", "b", "g", "a", "f", "c", "d"'
DICT = 'dict.fromkeys("ebgafcd", 0)'
ORDER = "abcdefg"
LISTED = "'a', 'b', 'c', 'd', 'e', 'f', 'g'"


def comments(project, shader="k"):
    return [line[3:] for line in project.glsl(shader).splitlines() if line.startswith("// ")]


def test_every_way_to_make_a_set_gives_one_order(project):
    sets = [
        f"{{{WORDS}}}",
        "{*D}",
        "{word for word in D}",
        "set(D)",
        "frozenset(D)",
        "S.copy()",
        "S.union(D)",
        "set.union(S, D)",
        "S.intersection(D)",
        "S.difference([1])",
        "S.symmetric_difference([])",
        *("S | S", "S & S", "S - {1}", "S ^ set()", "frozenset(S) | S", "S - {1: 1}.keys()"),
        *("D.keys() - [1]", "D.keys() | []", "D.keys() & D", "D.keys() ^ []"),
        *("list(D) - {}.keys()", "[] | D.keys()", "list(D) & D.keys()", "[] ^ D.keys()"),
        "[key for key, _ in list(D.items() - [])]",
        "list(map(dict.keys, [D]))[0] - []",
        "K",
    ]
    lines = "".join(f"// ${{''.join({each})}}\n" for each in sets)
    start = f"$D = {DICT}\n$S = set(D)\n$K = D.keys()\n$K -= [1]\n"
    project.write({"templates/k.glsl": HEAD + start + lines}).build(env={"PYTHONHASHSEED": "1"})
    assert dict(zip(sets, comments(project), strict=True)) == dict.fromkeys(sets, ORDER)


def test_every_way_to_read_a_set_gives_one_order(project):
    cases = {
        "''.join(list(S))": ORDER,
        "''.join([*S])": ORDER,
        "''.join(word for _, word in enumerate(S))": ORDER,
        "''.join(a for a, _ in zip(S, S))": ORDER,
        "''.join(dict.fromkeys(S))": ORDER,
        "''.join(sorted(S, key=len))": ORDER,
        "min(S, key=len) + max(S, key=len) + FIRST": "aaa",
        "str(S)": f"{{{LISTED}}}",
        "f'{S}'": f"{{{LISTED}}}",
        "'%s' % S": f"{{{LISTED}}}",
        "'{}'.format([frozenset(S)])": f"[frozenset({{{LISTED}}})]",
        "str([set(), frozenset()])": "[set(), frozenset()]",
        "isinstance(S - S, set) and S == D.keys() and {frozenset(S): 1}[frozenset(D)]": "1",
        "''.join(D.keys()) + ''.join(reversed(D.keys()))": "ebgafcddcfagbe",
        "S.pop() + S.pop() + S.pop() + str(len(S))": "abc4",
    }
    lines = "".join(f"// ${{{each}}}\n" for each in cases)
    start = f"$D = {DICT}\n$S = set(D)\n$FIRST = (lambda first, *rest: first)(*S)\n"
    project.write({"templates/k.glsl": HEAD + start + lines}).build(env={"PYTHONHASHSEED": "1"})
    assert dict(zip(cases, comments(project), strict=True)) == cases


def test_a_set_in_jinja_has_one_order(project):
    template = f"""{{% set D = {DICT} %}}{{% set S = D.keys() - [1] %}}
// ${{S | join}} ${{S | first}} ${{S.union([]) | join}} ${{(S - {{}}.keys()) | list | join}}
// ${{(D.items() - []) | map('first') | join}} ${{D.keys() | join}} ${{D.keys() | last}}
// ${{'' ~ S}}
"""
    project.write({"templates/k.glslt": HEAD + template}).build(env={"PYTHONHASHSEED": "1"})
    assert comments(project) == [
        f"{ORDER} a {ORDER} {ORDER}",
        f"{ORDER} ebgafcd d",
        f"{{{LISTED}}}",
    ]


def test_a_set_in_exclude_has_one_order(project):
    params = f"""
        k:
          generate_variant_forall: {{W: [{WORDS}]}}
          exclude: ['W not in list({{{WORDS}}})[:2]']
          shader_variants: [NAME: k]
    """
    project.write({"templates/k.glsl": HEAD, "templates/k.yaml": params})
    project.build(env={"PYTHONHASHSEED": "1"})
    assert project.registry().names() == ["k_a", "k_b"]


def test_faults_of_an_op_come_in_the_order_of_its_definition(project):
    ranks = ", ".join(f"R{word}: 1" for word in "ebgafcd")
    types = ", ".join(f"T{word}: [float]" for word in "ebg")
    bindings = ", ".join(f"x{word}: 0" for word in "ebgafcd")
    op = f"op: {{inputs: {{x: 'float[N]'}}, outputs: {{y: 'float[N]'}}, global_size: N, ranks: {{{ranks}}}, types: {{{types}}}, bindings: {{{bindings}}}}}"
    project.write({"templates/k.glsl": HEAD, "templates/k.ops.yaml": op})
    said = project.fails(env={"PYTHONHASHSEED": "1"})
    phrases = ("sizes *R", "the type T", "unknown tensor 'x")
    orders = ["".join(rest[0] for rest in said.split(phrase)[1:]) for phrase in phrases]
    assert orders == ["ebgafcd", "ebg", "ebgafcd"]


def test_an_address_never_reaches_the_text(project):
    templates = {
        "a.glsl": "${str(map(str, [1]))}",
        "b.glsl": "${(scalar_type, 1)}",
        "c.glsl": "${[f'{[].append}']}",
        "d.glsl": "${[f() for f in {lambda: 1, lambda: 2}]}",
        "e.glslt": "${'x' ~ [1] | map('string')}",
        "f.glslt": "${cycler(1) | upper}",
    }
    project.write({f"templates/{name}": f"{HEAD}{text}\n" for name, text in templates.items()})
    said = project.fails()
    assert [n for n in templates if f"{n}:3: error: a function or an iterator" not in said] == []


def test_include_takes_the_first_of_a_list_that_exists(project):
    template = """{% include ["a.jinja", "b.jinja", "c.jinja"] %}
{% set names = ("x.jinja", "c.jinja") %}
{% include names %}
{% include ["../y.jinja", "z.jinja"] ignore missing %}
"""
    project.write({"templates/k.glslt": HEAD + template})
    project.write({"templates/b.jinja": "// b", "templates/c.jinja": "// c"}).build()
    assert comments(project) == ["b", "c"]
    project.write({"templates/a.jinja": "// a"}).build()
    assert comments(project) == ["a", "c"]
    project.write({"y.jinja": "// y"}).build()
    assert comments(project) == ["a", "c", "y"]
    project.write({"templates/k.glslt": '\n\n{% include ["p", "q"] %}'})
    assert 'k.glslt:2: error: cannot find any template of "p", "q"' in project.fails()


def test_augmented_assignment_changes_a_list_for_one_variant(project):
    template = """$ALIAS = L
$L += (2, 3)
$L += (n for n in [4])
$L *= 2
$G += "ab"
// $ALIAS $G
"""
    params = (
        "k: {parameter_names_with_default_values: {L: [1]}, shader_variants: [NAME: a, NAME: b]}"
    )
    project.write({"templates/k.glsl": HEAD + template, "templates/k.yaml": params})
    project.write({"shadergen.toml": "defines.G = [0]"}).build()
    assert comments(project, "a") == comments(project, "b") == ["1, 2, 3, 4, 1, 2, 3, 4 0, a, b"]


def test_every_augmented_operator_makes_a_statement(project):
    steps = ["//= 2", "**= 2", "%= 20", "<<= 2", ">>= 1", "|= 3", "&= 14", "^= 9", "/= 2"]
    template = "$N = 10\n" + "".join(f"$N {step}\n// $N\n" for step in steps)
    glsl = "$X = 'x'\nvoid f(int x) {\n$X |= 1; // GLSL\n$X /= max(1,\n2);\n}\n"
    project.write({"templates/k.glsl": HEAD + template + glsl}).build()
    assert comments(project) == ["5", "25", "5", "20", "10", "11", "10", "3", "1.5"]
    assert "x |= 1; // GLSL\nx /= max(1,\n" in project.glsl("k")


def test_the_target_of_an_augmented_assignment_is_computed_once(project):
    template = "$L = [1, 2]\n$I = [0, 1]\n$L[I.pop()] += 5\n$L[:1] += (9,)\n// ${L} ${I}\n"
    project.write({"templates/k.glsl": HEAD + template}).build("--preset", "executorch")
    assert comments(project) == ["[1, 9, 7] [0]"]


@pytest.mark.parametrize("statement", ["$L += map(str, L)", "$L *= 10 ** 10"])
def test_a_list_cannot_grow_without_end(project, statement):
    project.write({"templates/k.glsl": f"{HEAD}$L = [1]\n{statement}\n"})
    project.write({"shadergen.toml": "limits.loop_steps = 100"})
    assert "over the limit" in project.fails()


def test_an_imported_file_changes_a_global_list_for_one_variant(project):
    project.write(
        {
            "templates/k.glslt": HEAD + '{% import "m.jinja" as m %}\n// ${m.count}\n',
            "templates/m.jinja": "{% do G.append(1) %}{% set count = len(G) %}",
            "templates/k.yaml": "k: {shader_variants: [NAME: a, NAME: b]}",
            "shadergen.toml": "defines.G = [0]",
        }
    ).build()
    assert comments(project, "a") == comments(project, "b") == ["2"]
