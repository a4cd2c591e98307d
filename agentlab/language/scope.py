"""Lexical scopes: which call of which function a name belongs to."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CellType


@dataclass(eq=False)
class Scope:
    """One inlined call of a function, or one comprehension. The variable `x` of it has the key `(scope, "x")`."""

    node: ast.AST
    names: frozenset[str]  # its local variables
    file: str  # empty for code of ours, whose faults are blamed on the user's line that called it
    globals: dict[str, object] = field(repr=False)
    cells: dict[str, CellType]  # the variables of functions around it that had returned before the reading began
    parent: "Scope | None" = None  # the scope in which a nested function or a comprehension was written

    def nested(self, node: ast.AST) -> "Scope":
        return Scope(node, _assigned(node, True), self.file, self.globals, self.cells, self)

    def owner_of(self, name: str) -> "Scope | None":
        """The scope whose local variable it is, or None for a name from outside."""
        if name in self.names:
            return self
        return self.parent.owner_of(name) if self.parent else None


def assigned_in(node: ast.AST) -> frozenset[str]:
    """The names that a statement assigns in the scope in which it stands."""
    return _assigned(node, False)


def used_after(function: ast.AST, loop: ast.For | ast.While) -> frozenset[str]:
    """The names that stand below a loop's body: a cheap stand-in for the variables that are live at its exit."""
    end = loop.body[-1].end_lineno or 0
    return frozenset(name for name, line in _last_lines(function).items() if line > end)


@lru_cache(4096)
def _last_lines(function: ast.AST) -> dict[str, int]:
    return dict(sorted((name.id, name.lineno) for name in ast.walk(function) if isinstance(name, ast.Name)))


@lru_cache(8192)
def _assigned(node: ast.AST, is_scope: bool) -> frozenset[str]:
    if isinstance(node, ast.ListComp | ast.GeneratorExp | ast.DictComp):
        return frozenset(name for clause in node.generators for name in _bindings(clause.target))
    roots = ast.iter_child_nodes(node) if is_scope else [node]
    return frozenset(name for root in roots for name in _bindings(root))


def _bindings(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name):
            yield name
        case ast.alias(name, alias):
            yield alias or name.partition(".")[0]
        case ast.Lambda() | ast.comprehension():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bindings(child)
