"""What a function or a file says, apart from its comments, docstrings, annotations and layout.

It is read from the syntax tree, because bytecode differs from one version of Python to the next.
"""

import ast
import dis
import hashlib
import linecache
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from agentlab.discovery import sources

_MEANINGLESS = {"annotation", "returns", "type_comment", "type_params", "type_ignores", "kind", "ctx", "simple"}
_MUTATORS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "fill", "insert", "pop", "popitem", "popleft"),
    *("put", "remove", "reverse", "setdefault", "sort", "update"),
}
Chain = tuple[str, ...]
_specs: dict[str, object] = {}


class Reading(NamedTuple):
    """A piece of code: its digest, and what it refers to outside itself."""

    digest: str
    names: frozenset[Chain]  # global names, each with the attributes that follow it
    imports: frozenset[str]  # modules that it may import; relative ones begin with dots
    tree: ast.Module | None  # of its whole file
    changed: frozenset[Chain] = frozenset()  # what it assigns to or alters in place
    rebound: frozenset[Chain] = frozenset()  # those among them that it gives another object


def digest(content: Any) -> str:
    """A short hash of bytes, or of anything with a stable `repr`."""
    return hashlib.sha256(content if isinstance(content, bytes) else ascii(content).encode()).hexdigest()[:12]


@cache
def read_function(code: CodeType, file: str) -> Reading:
    """Give `code.co_filename` as `file`, since equal code may stand in two files. Defaults are not part of it."""
    steps = [step for inner in _within(code) for step in dis.get_instructions(inner)]
    used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    stored = frozenset((step.argval,) for step in steps if step.opname == "STORE_GLOBAL")
    tree = _tree_of(code, file)
    nodes = _functions(tree).get((code.co_firstlineno, code.co_name), []) if tree else []
    if not nodes:  # typed at a prompt, or edited since it was loaded
        told = digest([(step.opname, _argument(step.argval)) for step in steps])
        return Reading(told, frozenset((name,) for name in used), frozenset(), None, stored, stored)
    bodies = [node.body if isinstance(node.body, list) else [node.body] for node in nodes]
    inside = [inner for body in bodies for statement in body for inner in _walk(statement)]
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    names = frozenset(chain for chain in _chains(inside) if chain[0] in used or chain[0] in code.co_freevars)
    # A constructor gives an object its values; it does not alter them.
    changed = frozenset(() if code.co_name in ("__init__", "__post_init__") else _changed(inside))
    targets = (node for node in inside if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load))
    nonlocals = {(name,) for node in inside if isinstance(node, ast.Nonlocal) for name in node.names}
    rebound = stored | nonlocals | {_chain(target) for target in targets}
    told = digest([parameters, _plain(bodies)])
    return Reading(told, names, frozenset(_imports(inside)), tree, changed | stored, rebound)


def read_file(file: str, module: ModuleType | None = None) -> Reading:
    """A whole file: as it would be imported now, or if it is `module` already, as it was when that was loaded."""
    spec = module and module.__spec__  # which a reload replaces
    if spec is None or file not in sources.loaded or _specs.setdefault(file, spec) is not spec:
        sources.loaded[file] = _on_disk(file) or b""
        _specs.pop(file, None)
    return _read_text(sources.loaded[file])


@cache
def definition(tree: ast.Module | None, name: str) -> str:
    """A digest of the statements that give `name` its first value, at the top of a file or of a class in it."""
    top = tree.body if tree else []
    statements = [inner for node in top for inner in (node.body if isinstance(node, ast.ClassDef) else [node])]
    values = [
        statement.value
        for statement in statements
        if isinstance(statement, ast.Assign | ast.AnnAssign)
        for target in (statement.targets if isinstance(statement, ast.Assign) else [statement.target])
        if isinstance(target, ast.Name) and target.id == name
    ]
    return digest(_plain(values))


@cache
def imported_from(tree: ast.Module | None) -> dict[str, str]:
    """The module behind each name that a file takes with `from MODULE import NAME`."""
    statements = [node for node in (tree.body if tree else []) if isinstance(node, ast.ImportFrom) and not node.level]
    return {alias.asname or alias.name: node.module or "" for node in statements for alias in node.names}


@cache
def _read_text(text: bytes) -> Reading:
    if (tree := _parse(text)) is None:
        return Reading(digest(text), frozenset(), frozenset(), None)
    return Reading(digest(_plain(tree)), frozenset(), frozenset(_imports(list(_walk(tree)))), tree)


def _tree_of(code: CodeType, file: str) -> ast.Module | None:
    """The tree that `code` was compiled from, if its text can still be had."""
    loaded, now = sources.loaded.get(file), _on_disk(file)
    if loaded is None and now is None:
        return _parse("".join(linecache.getlines(file)))  # a notebook's cell
    if now is not None and (loaded == now or sources.is_installed(file)):
        return _parse(now)
    return next((_parse(text) for text in (loaded, now) if text and code in _compiled(text)), None)


def _on_disk(file: str) -> bytes | None:
    with suppress(OSError):
        return Path(file).read_bytes()
    return None


@cache
def _parse(text: bytes | str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return ast.parse(text)
    return None


@cache
def _compiled(text: bytes) -> list[CodeType]:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return list(_within(compile(text, "", "exec", dont_inherit=True)))
    return []


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def _argument(value: Any) -> Any:
    if isinstance(value, CodeType):
        return value.co_name
    return sorted(map(ascii, value)) if isinstance(value, frozenset) else value


@cache
def _functions(tree: ast.Module) -> dict[tuple[int, str], list[ast.FunctionDef | ast.Lambda]]:
    """By the line and the name that their code objects give."""
    found: dict[tuple[int, str], list[ast.FunctionDef | ast.Lambda]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            found.setdefault(((node.decorator_list[0] if node.decorator_list else node).lineno, node.name), []).append(
                node
            )
        elif isinstance(node, ast.Lambda):
            found.setdefault((node.lineno, "<lambda>"), []).append(node)
    return found


def _is_idle(node: Any) -> bool:
    """A docstring, or a block that a run never enters."""
    if isinstance(node, ast.If) and not node.orelse:
        return ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == '__main__'")
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _plain(node: Any) -> Any:
    """Nested lists that leave out empty fields, which are all that later versions of Python add."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_idle(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", *(_plain(piece) for piece in node.values if getattr(piece, "value", None) != "")]
    if isinstance(node, ast.AnnAssign) and node.value:
        return _plain(ast.Assign([node.target], node.value))
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _plain(value)) for name, value in ast.iter_fields(node) if name not in _MEANINGLESS)
    return [type(node).__name__, *sorted((name, value) for name, value in fields if value not in (None, []))]


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    if _is_idle(node):
        return
    yield node
    for name, value in ast.iter_fields(node):
        if name not in _MEANINGLESS:
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from _walk(child)


def _chain(node: ast.AST, through_items: bool = False) -> Chain:
    """`a.b.c` as ("a", "b", "c"), or () if it does not begin with a name."""
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute):
        start = _chain(node.value, through_items)
        return start and (*start, node.attr)
    return _chain(node.value, True) if through_items and isinstance(node, ast.Subscript) else ()


def _chains(nodes: list[ast.AST]) -> Iterator[Chain]:
    continued = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    return filter(None, (_chain(node) for node in nodes if node not in continued))


def _changed(nodes: list[ast.AST]) -> Iterator[Chain]:
    for node in nodes:
        if isinstance(node, ast.Nonlocal):
            yield from ((name,) for name in node.names)
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield from filter(None, [_chain(node, True)])
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _MUTATORS:
            yield from filter(None, [_chain(node.func.value, True)])


def _imports(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield module
            yield from (module + "." * bool(node.module) + alias.name for alias in node.names)
