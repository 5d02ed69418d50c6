"""Imports flow one way, and the library never speaks in the command's flags."""

import ast
import graphlib
import re
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src" / "weakspeech"
STAGES = [
    "corpus",
    "measures",
    "features",
    "rules",
    "estimators",
    "pipeline",
    "evaluation",
    "report",
    "reviewing",
    "cli",
]
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text("utf-8")
    )
    for path in SOURCE.rglob("*.py")
    if path != SOURCE / "__init__.py"
}


def imports_of(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("weakspeech"):
            package = node.module.removeprefix("weakspeech").lstrip(".")
            names = (f"{package}.{alias.name}".lstrip(".") for alias in node.names)
            yield from (name if name in MODULES else package for name in names)


IMPORTS = {module: set(imports_of(tree)) - {""} for module, tree in MODULES.items()}


def test_there_is_no_import_circle():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


def test_a_stage_imports_no_later_one_and_estimators_import_no_other():
    pairs = {(module.split(".")[0], name.split(".")[0]) for module, names in IMPORTS.items() for name in names}
    between_stages = {(own, other) for own, other in pairs if own != other and {own, other} <= set(STAGES)}
    assert {(own, other) for own, other in between_stages if STAGES.index(other) > STAGES.index(own)} == set()
    assert {other for own, other in between_stages if own == "estimators"} == set()


def test_only_the_command_names_flags():
    texts = [
        (module, node.value)
        for module, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and not module.startswith("cli")
    ]
    assert [(module, text) for module, text in texts if re.search(r"(?<![\w-])--[a-z]{2}", text)] == []
