"""Equal digests of the live text mean that glslc does the same."""

import random
import re
from collections import Counter, defaultdict

import pytest

from shadergen.languages.conditions import decide
from shadergen.languages.live_text import code_digest, live_digest
from shadergen.render.glsl import Prelude, with_preamble
from support import run

MACROS = ["A", "B", "C", "D"]
SIGNS = "|| && | ^ & == != < <= > >= << >> + - * / %".split()
VERSIONS = ["#version 450"] * 6 + ["#version 310 es", "#version 460 core // new"]
START = "layout(binding = 0) buffer Y { int y[]; };\n#define F(x) x\nvoid main() {"
REMARKS = ["", "  ", "// a", "/* a\n#endif\n */", "// /*", '/* " */', "#line 7"]
# Each is an error, or changes the code, in some places only.
TRAPS = [
    "y[0] = __LINE__;", "#define P(a, b) a##b\ny[0] = P(__LI, NE__);", "// a \\", "/* open", "09",
    "0x", "1e", "4294967296", '"open', '"\\q"', "1.#", "y[0] = int(1.0hf);", "y[0] = int(1f);",
    "#else", "#endif x", "#elif 1", "##if 1", "#what", "#error", "#define A-1", "#undef A B",
    "\f#if 0", "y[0] = F(1\n#if 0\n#endif\n);", "y[0] = F\n#line 3\n(1);", "#version 450",
    "#extension all : disable", "#define C defined(A)", "#define B", "#define D(x) 1", "#if",
]  # fmt: skip


def expression(rng, depth=2):
    if depth and rng.random() < 0.6:
        left, right = expression(rng, depth - 1), expression(rng, depth - 1)
        sign = rng.choice(SIGNS + ["&&", "||"] * 8)
        return rng.choice(["{} {} {}", "({}{}{})"]).format(left, sign, right)
    name = rng.choice([*MACROS * 4, "VULKAN", "GL_EXT_abort", "GL_none", "__VERSION__"])
    number = rng.choice(["0", "1", "2", "0x7", "33", "010", "2147483647"])
    atom = rng.choice([name, number, f"defined({name})", f"defined {name}"])
    return rng.choice(["", "", "", "", "!", "-", "~"]) + atom


def statement(rng, depth, may_include):
    name, kind = rng.choice(MACROS), rng.random()
    if depth and kind < 0.45:
        first = rng.choice([f"#if {expression(rng)}", f"#ifdef {name}", f"#ifndef {name}"])
        heads = [first, f"#elif {expression(rng)}", "#else"][: rng.randint(1, 3)]
        blocks = ([head, *block(rng, depth - 1, may_include)] for head in heads)
        return [line for each in blocks for line in each] + ["#endif"]
    if kind < 0.6:
        value = rng.choice(["0", "1", "2", "1 + 1", *MACROS])
        return [f"#undef {name}", f"#define {name} {value}"][: rng.randint(1, 2)]
    if kind < 0.7 and may_include:
        return ['#include "HEADER"']
    return [f"y[{rng.randrange(9)}] += F({rng.randrange(99)});"]


def block(rng, depth, may_include):
    return [line for _ in range(rng.randint(1, 3)) for line in statement(rng, depth, may_include)]


def edited(rng, lines):
    lines, at, kind = list(lines), rng.randrange(len(lines)), rng.random()
    if kind < 0.2:
        lines.insert(at, rng.choice(REMARKS))
    elif kind < 0.35:
        cut = rng.randint(0, len(lines[at]))
        lines[at] = lines[at][:cut] + rng.choice(["\\\n", "/**/", " // "]) + lines[at][cut:]
    elif kind < 0.5:
        lines.insert(at, rng.choice(TRAPS))
    elif lines[at].startswith(("#if", "#elif")):
        lines[at] = f"{'#elif' if lines[at][1] == 'e' else '#if'} {expression(rng)}"
    else:
        lines[at:at] = statement(rng, 1, False)
    return lines


def shaders(rng, families):
    """Each is a source and its header. Those of a family differ by an edit."""
    for _ in range(families):
        version, macros = rng.choice(VERSIONS), dict.fromkeys(rng.sample(MACROS, 2), "1")
        files = [block(rng, 2, True), block(rng, 2, False)]
        for number in range(12):
            body, header = files
            if number:
                body, header = rng.choice(
                    [(edited(rng, body), header), (body, edited(rng, header))]
                )
            source = "\n".join([version, START, *body, "}\n"])
            yield with_preamble(source, macros, Prelude()), "\n".join([*header, ""])
            if rng.random() < 0.15:
                files = [body, header]


def by_glslc(folder, sources):
    """The preprocessed tokens and the SPIR-V of each; None for what fails."""
    names = [f"{number}.comp" for number in range(len(sources))]
    for name, text in zip(names, sources, strict=True):
        (folder / name).write_text(f"{text}#pragma end {name.removesuffix('.comp')}\n")
    output = run(["glslc", "-w", "-E", *names], folder, status=None).stdout
    output = re.sub(r"(?m)^ *#line.*", "", output)
    parts = re.findall(r"(?s)(.*?)#pragma end ?(\d+)", output)
    tokens = {f"{number}.comp": re.findall(r"\w+|\S", body) for body, number in parts}
    run(["glslc", "-w", "-c", *names], folder, status=None)
    paths = {name: folder / f"{name}.spv" for name in names}
    return [
        (tokens.get(name), it.read_bytes() if it.exists() else None) for name, it in paths.items()
    ]


def test_equal_digests_mean_equal_tokens_and_code(tmp_path, seed=1, families=50):
    cases, sources = list(dict.fromkeys(shaders(random.Random(seed), families))), []
    for number, (source, header) in enumerate(cases):
        (tmp_path / f"h{number}.h").write_text(header)
        sources.append(source.replace("HEADER", f"h{number}.h"))
    groups, seen = defaultdict(list), Counter()
    for number, result in enumerate(by_glslc(tmp_path, sources)):
        live = live_digest(sources[number], {f"h{number}.h": cases[number][1]})
        code = tuple(map(code_digest, cases[number]))
        seen["doubt"] += live is None
        for kind, key in (("live", live), ("code", live and all(code) and code)):
            if key:
                for other, others_result in groups[key][:1]:
                    assert result == others_result, (cases[number], other)
                seen[kind, "hit" if groups[key] else "miss"] += result[1] is not None
                groups[key].append((cases[number], result))
    assert len(seen) == 5 and min(seen.values()) > 20, seen


def test_a_decided_condition_is_valid_and_has_the_value_of_glslc(tmp_path, seed=2, count=600):
    rng, macros = random.Random(seed), {"A": "3", "B": "A - 5", "C": "C"}
    conditions = (expression(rng, 3) for _ in range(count))
    values = {each: decide(each, macros, strict=False) for each in conditions}
    decided = {each: value for each, value in values.items() if value is not None}
    tests = "".join(f"#if {each}\nTrue\n#else\nFalse\n#endif\n" for each in decided)
    (tmp_path / "k.comp").write_text(with_preamble(f"#version 450\n{tests}", macros, Prelude()))
    output = run(["glslc", "-E", "k.comp"], tmp_path).stdout
    assert re.findall("True|False", output) == list(map(str, decided.values()))
    assert min(Counter(values.values())[each] for each in (True, False, None)) > 50


def digest_of(body, header="", version="#version 450\n", **macros):
    return live_digest(with_preamble(version + body, macros, Prelude()), {"h.h": header})


def test_an_edit_of_a_branch_changes_only_the_shaders_that_take_it():
    types = "#if defined(A) && defined(GL_x)\na;\n#elif B == 2\nb;\n#elif defined(C)\nc;\n#endif\n"

    def changed(old, new):
        def both(macro):
            texts = (types, types.replace(old, new))
            return {digest_of('#include "h.h"\n', text, **{macro: "2"}) for text in texts}

        return [macro for macro in "ABC" if len(both(macro)) == 2]

    assert [changed(old, "x;") for old in ("a;", "b;", "c;")] == [["A"], ["B"], ["C"]]
    assert changed("#endif", "#elif defined(D)\nd;\n#endif // D") == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("F(1\n#if 0\n#endif\n);\n", "F(1\n);\n"),
        ("F(1;\n#line 2\n);\n", "F(1;\n);\n"),
        ("F\n#line 2\n(1);\n", "F\n(1);\n"),
        ("#if 1\n1.0hf;\n#endif\n", "1.0hf;\n"),
        ('#include "h.h"\n', ""),
        ("#define F(x) x\n", "#define F (x) x\n"),
        ('p("a  b");\n', 'p("a b");\n'),
        ("#if 0\n#elif 1 / 0\n#endif\n", "#if 0\n#endif\n"),
        (
            "#ifdef GL_x\n#define A\n#endif\n#ifndef A\na;\n#endif\n",
            "#ifdef GL_x\n#define A\n#endif\n#ifndef A\nb;\n#endif\n",
        ),
    ],
)
def test_what_glslang_tells_apart_has_two_digests(first, second):
    assert len({digest_of(first), digest_of(second), None}) == 3


def test_es_tells_an_undefined_name_from_zero():
    texts = ("#if A\n#endif\n", "#if 0\n#endif\n")
    assert len({digest_of(text, version="#version 310 es\n") for text in texts} - {None}) == 2
    assert len({digest_of(text) for text in texts}) == 1


@pytest.mark.parametrize(
    "text",
    [
        "a = __LINE__;\n",
        "a = __FI\\\nLE__;\n",
        "#define L _##_LINE__\n",
        "#define S(x) #x\n",
        "#define OPEN F(\n",
        "#if 0\n09\n#endif\n",
        "#if 0\n#else\n#else\n#endif\n",
        "#if 1\n",
        "// a \\\n\n",
        "/*/",
        "#undef A",
    ],
)
def test_a_doubt_gives_no_digest(text):
    assert digest_of(text) is digest_of('#include "h.h"\n', text) is code_digest(text) is None


def test_only_a_whole_shader_of_a_known_version_has_a_live_digest():
    assert digest_of('#include "h.h"\n', '#include "h.h"\n') is None
    assert digest_of('#include "other.h"\n') is None
    for version in ("", "#version 330\n", "\n#version 310 es\n", "#line 1\n#version 450\n"):
        assert digest_of("a;\n", version=version) is None
