"""Rewrites a function so that its operators, calls and attributes go through a helper object. `adapted` has that."""

import ast
import copy
from types import CodeType, FunctionType

from agentlab.language import operators
from agentlab.language.source import definition

HELPER = "_agentlab"
_READS_ITS_CALLER = ("super", "locals", "globals", "vars", "breakpoint", "eval", "exec")
# By convention these have no property of a user's, and are never a number. They are most of all attributes read.
_PLAIN_OWNERS = ("tick", "np", "math")


def helped(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(HELPER, ast.Load()), name, ast.Load()), list(arguments), [])


class Rewriter(ast.NodeTransformer):
    def __init__(self, catches_errors: bool) -> None:
        self.changed = set(operators.COMBINING | ({} if catches_errors else operators.DIVIDING))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in _READS_ITS_CALLER:
            return node
        node.func = ast.copy_location(helped("resolve", node.func), node.func)
        return ast.copy_location(helped("plain", node), node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        is_plain = getattr(node.value, "id", None) in _PLAIN_OWNERS or node.attr.startswith("__")
        if is_plain or not isinstance(node.ctx, ast.Load):
            return node
        return ast.copy_location(helped("attribute", node.value, ast.Constant(node.attr)), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = type(node.op).__name__
        if name in self.changed:
            return ast.copy_location(helped(name, node.left, node.right), node)
        return ast.copy_location(helped("plain", node), node) if name == "MatMult" else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(helped("invert", node.operand), node) if isinstance(node.op, ast.Invert) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(helped("plain", node), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        index = ast.Subscript(ast.Attribute(ast.Name(HELPER, ast.Load()), "index", ast.Load()), node.slice, ast.Load())
        node.slice = index
        return ast.copy_location(helped("plain", node), node) if isinstance(node.ctx, ast.Load) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.AST]:
        self.generic_visit(node)
        if (name := type(node.op).__name__) in self.changed:
            node.value = helped("operand", ast.Constant(name), node.value)
        return self._settled(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.AST]:
        self.generic_visit(node)
        if all(isinstance(target, ast.Name) for target in node.targets):
            return node
        return [*self._settled(node), *(each for target in node.targets for each in _made_plain(target))]

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.body[:0] = _made_plain(node.target)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> list[ast.AST]:
        self.generic_visit(node)
        clauses = [node]
        for assignment in _made_plain(node.target):
            clauses.append(ast.comprehension(assignment.targets[0], ast.List([assignment.value], ast.Load()), [], 0))
        node.ifs, clauses[-1].ifs = [], node.ifs
        return list(clauses)

    def visit_MatchValue(self, node: ast.pattern) -> ast.AST:
        """A pattern only looks like an expression."""
        return node

    visit_MatchClass = visit_MatchMapping = visit_MatchValue

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.AST]:
        return node if isinstance(node.value, ast.Constant) else self._settled(self.generic_visit(node))

    def _settled(self, node: ast.AST) -> list[ast.AST]:
        """A lesion must hold as soon as an array has been written, under whatever name."""
        return [node, ast.copy_location(ast.Expr(helped("settle")), node)]


def _made_plain(target: ast.expr) -> list[ast.Assign]:
    """Going through an array gives NumPy's numbers. These statements make them Python's, as an index does."""
    if isinstance(target, ast.Tuple | ast.List):
        return [each for element in target.elts for each in _made_plain(element)]
    if not isinstance(target, ast.Name):
        return []
    value = helped("plain", ast.Name(target.id, ast.Load()))
    return [ast.copy_location(ast.Assign([ast.Name(target.id, ast.Store())], value), target)]


def rewritten(function: FunctionType, rewriter_class: type[Rewriter]) -> CodeType | None:
    """The function's code with `HELPER` as one more free variable. None if its source cannot be found."""
    if (node := copy.deepcopy(definition(function))) is None:
        return None
    rewriter = rewriter_class(any(isinstance(each, ast.Try) for each in ast.walk(node)))
    inner: ast.stmt
    if isinstance(node, ast.Lambda):
        node.body, inner = rewriter.visit(node.body), ast.Expr(node)
    else:
        rewriter.generic_visit(body := ast.Module(node.body, []))
        node.name, node.body, node.decorator_list, inner = "<adapted>", body.body, [], node
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)

    # The function around it supplies the free variables, and the class the spelling of private names.
    owner = [name for name in function.__qualname__.split(".")[:-1] if name.isidentifier()][-1:] or ["Owner"]
    free = ", ".join((HELPER, *function.__code__.co_freevars))
    module = ast.parse(f"class {owner[0]}:\n def around({free}): pass")
    next(each for each in ast.walk(module) if isinstance(each, ast.FunctionDef)).body = [inner]
    code = compile(ast.fix_missing_locations(module), function.__code__.co_filename, "exec", dont_inherit=True)
    for _ in range(3):
        code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
    return code.replace(co_name=function.__code__.co_name, co_qualname=function.__code__.co_qualname)
