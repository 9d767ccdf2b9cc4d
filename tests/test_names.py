import ast
from collections import Counter
from pathlib import Path

import vivavoce


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_bytes()) for path in Path(vivavoce.__file__).parent.rglob("*.py"))
    nodes = (node for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    counts = Counter(node.name.lstrip("_") for node in nodes)
    assert [name for name, count in counts.items() if count > 1] == []
