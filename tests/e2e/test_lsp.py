"""`shadergen lsp`, driven by pytest-lsp's client and by Neovim."""

import asyncio
import json
import re
import sys

import pytest
import pytest_lsp
from lsprotocol import types

from support import REPOSITORY, doc_files, run, tree

pytestmark = pytest.mark.asyncio
TEMPLATE = """#version 450
#include "common.glslh"
layout(binding = 0) buffer Y { ${scalar_type(T)} y[]; };
#define WIDTH ${2 * N}
void main() {
  $if T == "int":
    y[0] = WIDTH;
  y[1] = twice(1);
}
"""
PARAMS = """k:
  parameter_names_with_default_values: {N: 1}
  generate_variant_forall:
    T: [float, int]
    N: [1, 2, 3, 4]
  shader_variants: [{NAME: k}]
"""
OPS = 'k:\n  outputs: {y: "float[4]"}\n  global_size: 1\n  registers: {float: k_float_1}\n'
FILES = {
    "templates/k.glsl": TEMPLATE,
    "templates/common.glslh": "int twice(int n) { return 2 * n; }\n",
    "params/k.yaml": PARAMS,
    "params/k.ops.yaml": OPS,
    "templates/w.wgsl": "@compute @workgroup_size(1)\nfn main() { let a = 1; }\n",
    "templates/s.slang": '[shader("compute")] [numthreads(1, 1, 1)]\nvoid f() { int a = 1; }\n',
}


async def until(condition):
    for _ in range(6000):
        if condition():
            return
        await asyncio.sleep(0.01)
    raise AssertionError("it did not happen")


class Editor:
    def __init__(self, client, project):
        self.client, self.root, self.versions = client, project.root.resolve(), {}
        self.files = dict(FILES)

    def uri(self, name):
        return (self.root / name).resolve().as_uri()

    def type(self, name, old="", new=""):
        """Without saving it."""
        uri, text = self.uri(name), self.files[name].replace(old, new)
        assert old in self.files[name]
        version = self.versions[name] = self.versions.get(name, 0) + 1
        self.client.diagnostics.pop(uri, None)
        if version == 1:
            item = types.TextDocumentItem(uri, "glsl", version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            change = types.TextDocumentContentChangeWholeDocument(text)
            document = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(document, [change])
            )

    async def shows(self, name, words):
        """Waits for a mark with these words; with None, for the file to have none."""
        shown, uri = self.client.diagnostics, self.uri(name)
        if words is None:
            return await until(lambda: uri in shown and not shown[uri])
        await until(lambda: any(words in each.message for each in shown.get(uri, ())))
        start = next(each.range.start for each in shown[uri] if words in each.message)
        return start.line, start.character

    def at(self, name, word):
        before = self.files[name][: self.files[name].index(word)].split("\n")
        position = types.Position(len(before) - 1, len(before[-1]))
        return {"text_document": types.TextDocumentIdentifier(self.uri(name)), "position": position}

    async def hover(self, name, word):
        found = await self.client.text_document_hover_async(
            types.HoverParams(**self.at(name, word))
        )
        return found.contents.value

    async def definition(self, name, word):
        asked = types.DefinitionParams(**self.at(name, word))
        (found,) = await self.client.text_document_definition_async(asked)
        return found.uri.removeprefix(self.uri("") + "/"), found.range.start.line


@pytest_lsp.fixture(
    config=pytest_lsp.ClientServerConfig([sys.executable, "-m", "shadergen", "lsp"])
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities))
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def editor(client, project):
    return Editor(client, project.write(FILES))


async def test_errors_come_from_unsaved_text_with_their_variants(editor, project):
    before = tree(project.root)
    editor.type("templates/k.glsl", "y[1] = twice", "/*😀*/ y[1] = thrice")
    assert await editor.shows("templates/k.glsl", "in all 8 variants") == (7, 16)
    editor.type("templates/k.glsl", "y[0] = WIDTH", "y[0] = HEIGHT")  # not in the first few
    assert await editor.shows("templates/k.glsl", "in 4 of 8 variants, all T=int") == (6, 11)
    editor.type("templates/k.glsl")
    await editor.shows("templates/k.glsl", None)
    assert tree(project.root) == before


@pytest.mark.parametrize(
    ("name", "old", "new", "words", "place"),
    [
        ("templates/common.glslh", "2 * n", "2 * m", "'m'", (0, 30)),
        ("params/k.yaml", "{NAME: k}", "{NAME: k, ZZZ: 1}", "give it a default", (5, 30)),
        ("params/k.yaml", "T: [float, int]", "T: [float, int", "YAML", None),
        ("params/k.ops.yaml", "global_size", "globl_size", "did you mean", (2, 2)),
        ("params/k.ops.yaml", "k_float_1", "k_int_1", "does not fit", None),
        ("templates/w.wgsl", "= 1", "= b", "b", None),
        ("templates/s.slang", "= 1", "= oops", "oops", (1, 19)),
    ],
)
async def test_each_kind_of_file_has_its_errors(editor, name, old, new, words, place):
    editor.type(name, old, new)
    found = await editor.shows(name, words)
    assert place in (None, found)
    editor.type(name)
    await editor.shows(name, None)


async def test_hover_definition_and_completion(editor):
    template = "templates/k.glsl"
    editor.type(template, "2 * N", "3 * N")
    said = await editor.hover(template, "T)")
    assert "int  // k_int_1, k_int_2 and 2 more" in said and "{ int y[]; };" in said
    assert "#define WIDTH 12  // k_float_4, k_int_4" in await editor.hover(template, "WIDTH;")
    assert "helper `scalar_type(" in await editor.hover(template, "scalar_type")
    assert await editor.definition(template, "common") == ("templates/common.glslh", 0)
    assert await editor.definition(template, "N}") == ("params/k.yaml", 4)
    assert await editor.definition("params/k.yaml", "shader_variants") == (template, 0)
    asked = types.CompletionParams(**editor.at(template, "N}"))
    found = {e.label: e.detail for e in await editor.client.text_document_completion_async(asked)}
    assert (found["N"], found["scalar_type"]) == ("parameter", "helper")


async def test_a_command_shows_a_variant(editor):
    place = editor.at("templates/k.glsl", "main")
    asked = types.CodeActionParams(
        place["text_document"], types.Range(*[place["position"]] * 2), types.CodeActionContext([])
    )
    last = (await editor.client.text_document_code_action_async(asked))[-1]
    text = await editor.client.workspace_execute_command_async(
        types.ExecuteCommandParams(last.command, last.arguments)
    )
    assert last.title == "Show k_int_4" and "#define WIDTH 8" in text
    await until(lambda: editor.client.shown_documents)
    assert editor.client.shown_documents[0].uri.endswith("k_int_4.glsl")


@pytest.mark.posix
async def test_it_outlives_broken_settings_a_crash_and_a_hang(editor, project):
    template = "templates/k.glsl"
    project.write({"shadergen.toml": "jobs = = 1"})
    editor.type(template)
    await editor.shows("shadergen.toml", "invalid TOML")
    for body in ("kill -SEGV $$", f"touch '{project.root}/hangs'; sleep 600"):
        script = f'#!/bin/sh\n[ "$1" = --version ] && exec glslc --version\n{body}\n'
        project.write({"shadergen.toml": 'compiler = "./tool"', "tool": script})
        editor.type(template)
        if "SEGV" in body:
            await editor.shows(template, "SIGSEGV")
    await until((project.root / "hangs").exists)
    project.write({"shadergen.toml": ""})
    editor.type(template, "twice", "thrice")
    await editor.shows(template, "in all 8 variants")
    await editor.shows("shadergen.toml", None)


async def test_typing_starts_no_command(editor, project):
    entry = 'c: {source: k.yaml, command: [touch, ran, "{output}"]}\n'
    editor.type("params/k.yaml", "k:\n", f"{entry}k:\n  macros: [Q]\n")
    await editor.shows("params/k.yaml", "unknown parameter 'Q'")
    editor.type("params/k.yaml", "k:\n", f"{entry}k:\n")
    editor.type("templates/k.glsl", "twice", "thrice")
    await editor.shows("templates/k.glsl", "in all 8 variants")
    assert not (project.root / "params/ran").exists()


REPORT = """
vim.cmd("edit templates/k.glslt")
vim.api.nvim_buf_set_lines(0, 1, 2, false, { "void main() { int a = ${1 + 1} + oops; }" })
vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end)
local found = vim.diagnostic.get(0)[1]
io.write(vim.json.encode({ found.lnum, found.col, found.end_col, found.message }))
vim.cmd("qall!")
"""


@pytest.mark.linux
async def test_neovim_shows_an_error_at_its_line_and_column(project):
    lua = doc_files("docs/editors.md")["init.lua"]
    project.write({"templates/k.glslt": "#version 450\nvoid main() {}\n", "a.lua": lua + REPORT})
    nvim = REPOSITORY / ".venv/neovim/bin/nvim"
    homes = {
        f"XDG_{each}_HOME": str(project.cache / "nvim") for each in ("STATE", "DATA", "CONFIG")
    }
    done = run(
        [nvim, "--headless", "--clean", "-S", "a.lua"], project.root, env={**project.env, **homes}
    )
    *place, message = json.loads(done.stdout)
    assert place == [1, 33, 37] and "oops" in message


async def test_each_build_keeps_its_own_marks(editor, project):
    nested, macros = "templates/sub/deep.glslt", "templates/m.jinja"
    more = {
        nested: '{% import "m.jinja" as m %}\nvoid main() { int a = ${m.one()} + $N; }\n',
        macros: "{% macro one() %}1{% endmacro %}",
        "params/deep.yaml": "deep: {generate_variant_forall: {N: [1]}}",
        "../elsewhere/ci.yml": "on: push",
    }
    add(editor, project, more)
    editor.type("../elsewhere/ci.yml")
    editor.type("templates/k.glsl", "twice", "thrice")
    editor.type("templates/w.wgsl", "= 1", "= b")
    editor.type(nested)
    await editor.shows("templates/w.wgsl", "b")
    await editor.shows("templates/k.glsl", "in all 8 variants")
    await editor.shows(nested, None)
    editor.type(macros, "}1{", "}${oops}{")
    await editor.shows(macros, "oops")
    await editor.shows("templates/w.wgsl", "b")
    assert not any("ci.yml" in uri for uri in editor.client.diagnostics)


def add(editor, project, files):
    project.write(files)
    editor.files.update(files)


async def test_params_are_checked_in_the_language_of_their_template(editor, project):
    params = "w:\n  generate_variant_forall: {N: [1]}\n  shader_variants: [{NAME: w}]\n"
    add(editor, project, {"params/w.yaml": params})
    project.replace("templates/w.wgsl", "= 1", "= ${N}")
    editor.type("params/w.yaml", "NAME: w", "NAME: w, ZZZ: 1")
    await editor.shows("params/w.yaml", "ZZZ")
    editor.type("params/w.yaml", "[1]", "[oops]")
    await editor.shows("templates/w.wgsl", "oops")


async def test_a_header_outside_the_project_and_another_project(editor, project):
    header, template = "../common/h.glslh", "templates/params/j.glslt"
    more = {
        header: "int f() { return 1; }\n",
        template: f'#version 450\n#include "../../{header}"\nvoid main() {{ f() + $N; }}\n',
        "params/j.yaml": "j: {generate_variant_forall: {N: [1]}}",
        "../other/shadergen.toml": 'jobs = "x"',
        "../other/templates/o.glsl": "",
    }
    add(editor, project, more)
    editor.type("../other/templates/o.glsl")
    await editor.shows("../other/shadergen.toml", "jobs")
    editor.type(template)
    await editor.shows(template, None)
    editor.type(header, "1", "oops")
    await editor.shows(header, "oops")
    closed = types.TextDocumentIdentifier(editor.uri(template))
    editor.client.text_document_did_close(types.DidCloseTextDocumentParams(closed))
    editor.type(header)
    await editor.shows(header, None)
    await editor.shows("../other/shadergen.toml", "jobs")


async def test_hover_shows_what_just_that_line_becomes(editor, project):
    name = "templates/j.glslt"
    more = {
        name: '#version 450\n{% import "m.jinja" as m %}\n${m.two()}\nint after = ${abs(1)};\n'
        "{% for i in range(2) %}\nint a${i};\nint b${i};\n{% endfor %}\nvoid main() {}\n",
        "templates/m.jinja": "{% macro two() %}int p;\nint q;\n{% endmacro %}",
    }
    add(editor, project, more)
    editor.type(name)
    for word, wanted in (("two", ["p", "q"]), ("after", ["after"]), ("a${", ["a0", "a1"])):
        assert re.findall(r"int (\w+)", await editor.hover(name, word)) == wanted
