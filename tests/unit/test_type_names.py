import ast
from collections import Counter

from support import REPOSITORY


def test_each_type_name_is_defined_once():
    names = Counter(
        node.name.lstrip("_")
        for path in (REPOSITORY / "codegen").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
