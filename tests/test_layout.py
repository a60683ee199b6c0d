"""Imports run down the layout of book/manual/contributing.md, and never in a circle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "lib" / "tefspan"
# From the top down. A part imports only from the tiers below its own.
TIERS = [
    {"book"},
    {"__main__"},
    {"cli"},
    {"samples"},
    {"posts", "answers"},
    {"tef", "ruspan"},
    {"learn"},
    {"engine", "files"},
    {"statistics"},
    {"storage", "errors"},
]
TIER = {part: number for number, parts in enumerate(TIERS) for part in parts}
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
    if path.name != "__init__.py"
}


def imported(module):
    """The modules of ours that it imports, inside functions too."""
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{each.name}" for each in node.names)}
    return {name.removeprefix("tefspan.") for name in names if name.startswith("tefspan.")} & set(MODULES)


@pytest.mark.parametrize("module", sorted(MODULES))
def test_imports_run_down_the_layout(module):
    part = module.split(".")[0]
    others = {name.split(".")[0] for name in imported(module)} - {part}
    assert not {other for other in others if TIER[other] <= TIER[part]}


def test_no_imports_run_in_a_circle():
    order = TopologicalSorter({module: imported(module) for module in MODULES}).static_order()
    assert set(order) == set(MODULES)
