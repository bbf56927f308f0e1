"""The JSON Schemas accept what builds, and reject a misspelled key."""

import json
import re

import jsonschema
import pytest
import yaml

from shadergen.inspect.schemas import SCHEMAS, schema_text
from support import REPOSITORY, doc_files

VALIDATORS = {kind: jsonschema.Draft7Validator(json.loads(schema_text(kind))) for kind in SCHEMAS}


def test_each_file_of_the_project_and_of_its_docs_is_valid():
    folders = ("params", "examples", "tests/released")
    paths = (path for folder in folders for path in (REPOSITORY / folder).rglob("*.yaml"))
    texts = [(path.name, path.read_text()) for path in paths]
    for page in (REPOSITORY / "docs").glob("*.md"):
        texts += [each for each in doc_files(page).items() if each[0].endswith(".yaml")]
    assert len(texts) > 20
    for name, text in texts:
        for document in yaml.full_load_all(text):
            VALIDATORS["ops" if name.endswith(".ops.yaml") else "params"].validate(document)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("params", "k: {shader_variant@s: []}"),
        ("params", "k: {generate_variant_forall: {T: [{VALU@E: 1}]}}"),
        ("params", "k: {generate_variant_forall: {combination2: {combos: [{suffi@x: a}]}}}"),
        ("ops", "k: {input@s: {}}"),
        ("ops", "k: {steps: [{shaders: {a: {require@s: []}}}]}"),
        ("ops", "k: {attrs: {n: {type: int, defaul@t: 1}}}"),
        ("ops", "k: {attrs: {n: floa@t}}"),
        ("settings", "include-dir@s: []"),
        ("settings", "limits: {variant@s: 1}"),
        ("settings", "profiles: {p: {vendo@r: mali}}"),
        ("settings", "optimize: siz@e"),
    ],
)
def test_a_missing_letter_is_rejected(kind, text):
    VALIDATORS[kind].validate(yaml.safe_load(text.replace("@", "")))
    assert not VALIDATORS[kind].is_valid(yaml.safe_load(re.sub("@.", "", text)))


def test_a_new_project_refers_to_them(project):
    project.run("init", "demo")
    for name, kind in (("scale.yaml", "params"), ("scale.ops.yaml", "ops")):
        path = project.root / "demo/params" / name
        schema = (path.parent / re.match(r".*\$schema=(.*)", path.read_text())[1]).read_text()
        assert schema == project.run("schema", kind).stdout
        jsonschema.validate(yaml.safe_load(path.read_text()), json.loads(schema))
