"""Finds the syntax tree of a function, and makes sure that it is the code which Python would run."""

import ast
import dis
import linecache
import sys
import sysconfig
import warnings
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from types import CodeType, FunctionType
from typing import Any

Definition = ast.FunctionDef | ast.Lambda


def definition(function: FunctionType) -> Definition | None:
    """None if the source is gone, or has been edited since the function was defined."""
    return _definition(function.__code__, function.__code__.co_filename)


def is_users(function: object, packages: frozenset[str]) -> bool:
    """Whether it counts as a part's own code: a function from outside the installed libraries, or from `packages`."""
    if not isinstance(function, FunctionType):
        return False
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    return package in packages or not _is_installed(function.__code__.co_filename)


def declared_in(classes: Sequence[type], name: str) -> object:
    """What the first of these classes that has the name holds under it, such as a property itself. Else None."""
    return next((vars(each)[name] for each in classes if name in vars(each)), None)


def packages_of(kind: type) -> frozenset[str]:
    """The packages in which a class and its bases are written."""
    return frozenset(base.__module__.partition(".")[0] for base in kind.__mro__) - {"pydantic", "abc", "builtins"}


@cache
def _is_installed(file: str) -> bool:
    return file.startswith(("<frozen", sysconfig.get_path("stdlib"))) or "site-packages" in file or "dist-pack" in file


@lru_cache(4096)
def _definition(code: CodeType, file: str) -> Definition | None:
    for _ in range(2):
        typed = file == "<string>" and "-c" in sys.orig_argv[:-1]
        text = sys.orig_argv[sys.orig_argv.index("-c") + 1] if typed else "".join(linecache.getlines(file))
        for node, compiled in _functions(text, code.co_name == "<lambda>").get((code.co_name, code.co_firstlineno), ()):
            if compiled == code or _instructions(compiled) == _instructions(code):
                return node
        linecache.checkcache(file)
    return None


@lru_cache(256)
def _functions(text: str, lambdas: bool) -> dict[tuple[str, int], list[tuple[Definition, CodeType]]]:
    """By name and first line. Lambdas that share a line are left out, as they cannot be told apart."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(tree, "<source>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError:
        return {}
    nodes: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree) if lambdas else _statements(tree):
        if isinstance(node, ast.FunctionDef):
            first_line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            nodes.setdefault((node.name, first_line), []).append(node)
        elif isinstance(node, ast.Lambda):
            nodes.setdefault(("<lambda>", node.lineno), []).append(node)
    found: dict[tuple[str, int], list[tuple[Definition, CodeType]]] = {}
    for code in _nested(module):
        if len(nodes.get(key := (code.co_name, code.co_firstlineno), ())) == 1:
            found.setdefault(key, []).append((nodes[key][0], code))
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Much quicker than a walk that enters expressions too."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield child
            yield from _statements(child)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _instructions(code: CodeType) -> list[Any]:
    """Without what depends on whether a file was compiled whole or, as in a notebook, statement by statement."""
    found: list[Any] = []
    for instruction in dis.get_instructions(code):
        name, argument = instruction.opname.replace("LOAD_METHOD", "LOAD_ATTR"), instruction.argval
        if name not in ("PUSH_NULL", "EXTENDED_ARG"):
            shown = _instructions(argument) if isinstance(argument, CodeType) else repr(argument)
            found.append((name, None if instruction.opcode in dis.hasjrel else shown))
    return found
