"""Conditions and macros in WGSL give what the C preprocessor does."""

import random
import subprocess

from shadergen.diagnostics import Location
from shadergen.model.jobs import Text
from shadergen.model.settings import Limits
from shadergen.render.pasting import IncludePaster
from shadergen.render.preprocessor import MacroTable

TEXTS = {"A": ["1", "B", "(C + 2)"], "B": ["3", "C * 2"], "C": ["0", "GIVEN"]}


def random_text(rng, depth):
    def condition():
        one, other = rng.choices("ABC", k=2)
        both = f"defined({one}) && !defined {other}"
        return rng.choice([both, f"{one} + GIVEN > {rng.randrange(1, 6)}"])

    def inner():
        return random_text(rng, depth - 1)

    name = rng.choice("ABC")
    kinds = [
        lambda: f"use({name}, {name}1, x.{name}, GIVEN);",
        lambda: f"#undef {name}",
        lambda: f"#undef {name}\n#define {name} {rng.choice(TEXTS[name])}",
        lambda: f"#ifndef {name}\n{inner()}\n#endif",
        lambda: (
            f"#if {condition()}\n{inner()}\n#elif {condition()}\n{inner()}\n#else\n{inner()}\n#endif"
        ),
    ]
    return "\n".join(rng.choice(kinds if depth else kinds[:3])() for _ in range(4))


def preprocessed(text):
    file, macros = Text(text, lambda line: Location("k", line)), MacroTable({"GIVEN": "2"}, 1 << 20)
    return IncludePaster(None, lambda _: file, (), Limits(), macros).whole("k").text


def test_random_directives():
    for seed in range(40):
        text = random_text(random.Random(seed), 3)
        theirs = subprocess.check_output(["cpp", "-P", "-DGIVEN=2"], input=text, text=True)
        assert "".join(preprocessed(text).split()) == "".join(theirs.split()), text


def test_a_header_is_pasted_again_only_if_a_macro_of_it_has_changed(project):
    files = {
        "k.wgsl": '#define N 1\n#include "a.wgslh"\n#include "b.wgslh"\n#define OTHER\n'
        '#include "a.wgslh"\n#define N 2\n#include "a.wgslh"\n'
        "@compute @workgroup_size(c1, c2) fn main() {}",
        "a.wgslh": '#include "b.wgslh"\n',
        "b.wgslh": '#include "a.wgslh"\n#if N == 1\nconst c1 = N;\n#else\nconst c2 = N;\n#endif\n',
    }
    project.write({f"templates/{name}": text for name, text in files.items()})
    project.build("--validate", "off")
    assert project.registry().shader("k").source.startswith("const c1 = 1;\nconst c2 = 2;\n@")
