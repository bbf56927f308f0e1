"""Features, programs, and shipping only what is used, in Python and in C++."""

import itertools
import sys

import pytest

from support import doc_files, run, tree, warnings_of

FILES = doc_files("docs/engines.md")
USED = "# the desktop\nlit_frag\r\nlit_frag_fog\nlit_vert\nlit_frag\n"
REQUESTS = [
    tags for n in range(4) for tags in itertools.combinations(["base", "FOG", "skin", "other"], n)
]


def test_the_example(project):
    assert not warnings_of(project.write(FILES).build())
    run([sys.executable, "use.py"], project.root)
    assert project.registry().programs() == {"lit": ["catchall", "fog", "fog+skin", "skin"]}
    assert sorted(project.registry().table()["lit"])[:2] == ["base", "base+fog"]


def answer(function, *arguments, **named):
    try:
        found = function(*arguments, **named)
    except LookupError as error:
        return f"dropped {str(error).split(chr(39))[1]}" if "was dropped" in str(error) else "none"
    return " ".join(each.name for each in getattr(found, "shaders", {"": found}).values())


@pytest.mark.parametrize("flags", [(), ("--used", "used.txt"), ("--only", "!*skin*")])
def test_cpp_answers_as_python_does_and_nothing_falls_back(project, flags):
    project.write({**FILES, "used.txt": USED}).build(*flags)
    registry, lines, expected = project.registry(), [], []
    for tags in REQUESTS:
        listed = ", ".join(f'"{tag}"' for tag in tags)
        lines += [
            f'say({call}("lit", {{{listed}}}));' for call in ("lookup", "lookup_exact", "program")
        ]
        expected += [answer(registry.lookup, "lit", *tags, exact=exact) for exact in (False, True)]
        expected.append(answer(registry.program, "lit", *tags))
    head = """
        #include <iostream>
        using namespace shader_registry;
        void none() { std::cout << (last_dropped() ? "dropped " + std::string(last_dropped()) : "none") << "\\n"; }
        void say(const ShaderInfo* s) { if (s) std::cout << s->name << "\\n"; else none(); }
        void say(const ProgramInfo* p) { if (p) std::cout << p->shaders[0]->name << " " << p->shaders[1]->name << "\\n"; else none(); }
    """
    assert project.cpp("\n".join(lines), head=head).splitlines() == expected
    skinned = expected[3 * REQUESTS.index(("base", "skin")) :][:3]
    assert (
        skinned
        == {
            "": ["lit_frag_skin", "lit_frag_skin", "lit_vert_skin lit_frag_skin"],
            "--used": ["dropped lit_frag_skin", "dropped lit_frag_skin", "dropped lit_vert_skin"],
            "--only": ["lit_frag", "none", "none"],
        }["".join(flags[:1])]
    )


def test_the_usage_file_is_an_input(project, monkeypatch):
    project.write(FILES).build()
    monkeypatch.setenv("SHADERGEN_USAGE", str(project.root / "used.txt"))
    registry = project.registry()
    assert registry.lookup("lit", "base", "skin").bindings
    assert [registry.shader(name).spirv for name in ("lit_vert", "lit_frag", "lit_vert")]
    assert (project.root / "used.txt").read_text() == "lit_vert\nlit_frag\n"
    project.build("--used", "used.txt", "--depfile", "d.d")
    assert sorted(tree(project.output / "spv")) == ["lit_frag.spv", "lit_vert.spv"]
    assert "used.txt" in (project.root / "d.d").read_text()
    result = project.write({"used.txt": "lit_frag_fog\nold\n"}).build("--used", "used.txt")
    assert (
        project.registry().names() == ["lit_frag_fog"] and "no shader old" in warnings_of(result)[0]
    )
    project.write({"shadergen.toml": 'used = ["used.txt"]\n[coverage]\nlit = ["base"]'})
    assert "lit_frag, which --used drops" in project.fails()
    assert "used.txt:2" in project.write({"used.txt": "a\nb c\n"}).fails()
    assert "lists a shader" in project.write({"used.txt": ""}).fails()


@pytest.mark.linux
def test_recording_is_safe_from_threads_and_a_look_up_allocates_nothing(project):
    project.write(FILES).build()
    head = """
        #include <thread>
        thread_local int allocations = 0;
        void* operator new(std::size_t size) { return ++allocations, std::malloc(size); }
        void operator delete(void* at) noexcept { std::free(at); }
        void operator delete(void* at, std::size_t) noexcept { std::free(at); }
    """
    body = """
        setenv("SHADERGEN_USAGE", "%s", 1);
        std::vector<std::thread> threads;
        for (int n = 0; n < 8; ++n) threads.emplace_back([] {
          const int before = allocations;
          for (int k = 0; k < 100; ++k) {
            CHECK(shader_registry::lookup_exact("lit", {"base", "fog"})->code());
            CHECK(shader_registry::program("lit")->shaders[0]->code());
          }
          CHECK(allocations == before);
          return 0;
        });
        for (auto& each : threads) each.join();
    """ % (project.root / "used.txt")
    project.cpp(body, "-DSHADERGEN_RECORD_USAGE", "-pthread", head=head)
    assert sorted((project.root / "used.txt").read_text().split()) == ["lit_frag_fog", "lit_vert"]


def test_only_leaves_no_program_in_place_of_another(project):
    stage = "#version 450\nvoid main() {}\n"
    geometry = stage.replace(
        "void", "layout(points) in; layout(points, max_vertices = 1) out; void"
    )
    params = """
        m.vert: {generate_variant_forall: {BONES: [1, 2]}, shader_variants: [NAME: m_vert, NAME: m_vert_skin]}
        m.frag: {generate_variant_forall: {LIGHTS: [1, 2]}}
    """
    files = {"templates/m.vert": stage, "templates/m.frag": stage, "templates/m.geom": geometry}
    project.write({**files, "params/m.yaml": params}).build()
    tags = ("m", "skin", "bones2", "lights1")
    assert answer(project.registry().program, *tags) == "m_vert_skin_2 m_geom m_frag_1"
    for dropped, words in [
        ("!*skin*", "no variant bones2.lights1.skin"),
        ("!*geom", "stage m.geom"),
    ]:
        project.build("--only", dropped)
        with pytest.raises(LookupError, match=words):
            project.registry().program(*tags)


def test_the_pairs_of_a_stem_are_bounded(project):
    stage = "#version 450\nvoid main() {}\n"
    params = "m.vert: {features: [A, B, C, D, E]}\nm.frag: {features: [F, G, H, I, J]}"
    project.write({"templates/m.vert": stage, "templates/m.frag": stage, "params/m.yaml": params})
    project.build()
    with pytest.raises(LookupError, match="name it under"):
        project.registry().program("m")
    project.write({"shadergen.toml": 'programs.m = ["m.vert", "m.frag"]'}).build()
    assert answer(project.registry().program, "m", "j", "a") == "m_vert_a m_frag_j"


def test_a_mismatch_is_an_error_in_a_named_program(project):
    project.write(FILES).replace("templates/lit.vert", "out vec2 uv", "out float uv")
    result = project.replace("templates/lit.vert", "vec2(0)", "0").build()
    message = "lit.frag reads vec2 uv at location 0, where lit.vert writes float uv"
    assert warnings_of(result) == [message]
    for parts, words in [
        ('"lit.vert", "lit.frag"', f"error: {message}"),
        ('"lit.vert", "lit.frg"', "did you mean 'lit.frag'"),
        ('"lit_vert", "lit_vert_skin"', "one template for each of its stages"),
        ('"lit_vert", "lit_frag_skin"', "agree in their parameters"),
    ]:
        assert words in project.write({"shadergen.toml": f"[programs]\np = [{parts}]"}).fails()


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{features: [SKIN, skin]}", "a feature already"),
        ("{features: [SKIN], generate_variant_forall: {SKIN: [1]}}", "an axis or a feature"),
        ("{features: [STAGE]}", "a meaning of its own"),
        ("{features: SKIN}", "must be a list"),
        ("{features: [SKIN], shader_variants: [{NAME: a, SKIN: 2}]}", "true or false"),
    ],
)
def test_features_that_cannot_work(project, entry, words):
    said = project.write({**FILES, "params/lit.yaml": f"lit.vert: {entry}"}).fails()
    assert words in said and "lit.yaml:1" in said


def test_structs_have_the_author_s_names(project):
    shader = """
        #version 450
        struct Light { vec3 at; float power; };
        struct Bone { vec4 turn; vec3 at; };
        layout(binding = 0) uniform Scene { Light lights[2]; };
        layout(binding = 1) buffer Bones { Bone bones[4]; };
        void main() { bones[0].at = lights[1].at; }
    """
    project.write({"templates/k.comp": shader}).build()
    body = """
        using namespace shader_registry::constants::k;
        Scene scene;
        scene.lights[1] = Light{{1, 2, 3}, 4};
        CHECK(scene.lights[1].power == 4 && sizeof(Bone) == 32);
    """
    project.cpp(body, head='#include "shader_registry_constants.h"')
