"""Reads expressions."""

import ast
import builtins
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from agentlab.language.arrays import is_array
from agentlab.language.attributes import Attributes
from agentlab.language.program import Kind, Unsupported
from agentlab.language.values import (
    Bound,
    Clash,
    Closure,
    Items,
    Maybe,
    PartValue,
    Scope,
    Super,
    Symbol,
    View,
    is_known,
)

_WORDS = {"JoinedStr": "an f-string", "Try": "`try`", "With": "`with`", "Global": "`global`"}


def refuse(node: ast.AST) -> Unsupported:
    return Unsupported(f"it uses {_WORDS.get(type(node).__name__, f'the syntax {type(node).__name__}')}")


class Expressions(Attributes):
    scope: Scope

    def assign(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def collect(self, items: Items) -> Any:
        """The items as a list."""
        raise NotImplementedError

    def evaluate(self, node: ast.expr | None) -> Any:
        if node is None:
            return None
        if not (reader := getattr(self, f"read_{type(node).__name__}", None)):
            raise refuse(node)
        height = len(self.operands)
        try:
            value = reader(node)
        finally:
            del self.operands[height:]
        self.operands.append(value.owner if isinstance(value, Bound) else value)
        return value

    def evaluate_all(self, nodes: list[ast.expr]) -> list[Any]:
        values = []
        for node in nodes:
            values += self.unpack(self.evaluate(node.value)) if isinstance(node, ast.Starred) else [self.evaluate(node)]
        return values

    def read_Constant(self, node: ast.Constant) -> Any:
        return node.value

    def read_Name(self, node: ast.Name) -> Any:
        name, scope = node.id, self.scope
        while (scope, name) not in self.variables and scope.parent:
            scope = scope.parent
        if (scope, name) in self.variables:
            return self.usable(self.variables[scope, name], f"'{name}'")
        if name in scope.names:
            raise Unsupported(f"it may read '{name}' before setting it")
        if name in scope.cells:
            cell = scope.cells[name]
            return self.outside(id(cell), lambda parts: cell.cell_contents, name)
        names = scope.outside
        if name not in names and not hasattr(builtins, name):
            raise Unsupported(f"the name '{name}' is not defined")
        return self.outside((id(names), name), lambda parts: names.get(name, getattr(builtins, name, None)), name)

    def usable(self, value: Any, words: str) -> Any:
        if isinstance(value, Maybe):
            self.check(value.is_set, f"{words} is used before it has a value")
            value = value.value
        if isinstance(value, View) and value.length:
            value = replace(value, shape=(self.load(value.length, 0),))
        if isinstance(value, Clash):
            raise Unsupported(f"{words} holds different sorts of thing on different paths")
        return value

    def read_Attribute(self, node: ast.Attribute) -> Any:
        return self.attribute(self.evaluate(node.value), node.attr)

    def read_Subscript(self, node: ast.Subscript) -> Any:
        return self.item(self.evaluate(node.value), self.evaluate(node.slice))

    def read_Slice(self, node: ast.Slice) -> slice:
        return slice(*map(self.evaluate, (node.lower, node.upper, node.step)))

    def read_Tuple(self, node: ast.Tuple | ast.Set) -> tuple[Any, ...]:
        return tuple(self.evaluate_all(node.elts))

    def read_Set(self, node: ast.Set) -> frozenset[Any]:
        if not is_known(items := self.read_Tuple(node)):
            raise Unsupported("it makes a set of values that are not known in advance")
        return frozenset(items)

    def read_List(self, node: ast.List) -> list[Any]:
        return self.new_list(self.evaluate_all(node.elts))

    def read_Dict(self, node: ast.Dict) -> dict[Any, Any]:
        pairs = [(self.evaluate(key), self.evaluate(value)) for key, value in zip(node.keys, node.values, strict=True)]
        if None in node.keys or not is_known([key for key, _ in pairs]):
            raise Unsupported("it makes a dictionary whose keys are not known in advance")
        return dict(pairs)

    def read_BinOp(self, node: ast.BinOp) -> Any:
        return self.operate(type(node.op).__name__, self.evaluate(node.left), self.evaluate(node.right))

    def read_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return self.negation(self.condition(node.operand))
        value = self.evaluate(node.operand)
        if getattr(value, "sequence", False) or isinstance(value, tuple | list):
            raise Unsupported("it negates a tuple or a list")
        if is_array(value) and self.kind(value) == Kind.BOOL and not isinstance(node.op, ast.Invert):
            raise Unsupported("it negates an array of truth values")
        return self.map(partial(self.unary, type(node.op).__name__), value)

    def condition(self, node: ast.expr) -> Any:
        """Only the truth of an expression, so that the sides of `and` and `or` may be of any sort."""
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(isinstance(node.op, ast.And), [partial(self.condition, x) for x in node.values])
        return self.truth(self.evaluate(node))

    def read_BoolOp(self, node: ast.BoolOp) -> Any:
        return self._short_circuit(isinstance(node.op, ast.And), [partial(self.evaluate, x) for x in node.values])

    def _short_circuit(self, needs_all: bool, sides: list[Callable[[], Any]]) -> Any:
        first = sides[0]()
        if len(sides) == 1:
            return first
        rest, settled = partial(self._short_circuit, needs_all, sides[1:]), lambda: first
        either = self.branch(self.truth(first), *((rest, settled) if needs_all else (settled, rest)))
        return self.usable(either, "an `and` or an `or`")

    def read_IfExp(self, node: ast.IfExp) -> Any:
        sides = partial(self.evaluate, node.body), partial(self.evaluate, node.orelse)
        return self.usable(self.branch(self.condition(node.test), *sides), "a conditional expression")

    def read_Compare(self, node: ast.Compare) -> Any:
        def compare(left: Any, place: int) -> Any:
            right = self.evaluate(node.comparators[place])
            outcome = self._compare(node.ops[place], left, right)
            if place + 1 == len(node.ops):
                return outcome
            return self._short_circuit(True, [lambda: outcome, lambda: compare(right, place + 1)])

        return compare(self.evaluate(node.left), 0)

    def _compare(self, operator: ast.cmpop, left: Any, right: Any) -> Any:
        if isinstance(operator, ast.In | ast.NotIn):
            found = self.contains(left, right)
            return found if isinstance(operator, ast.In) else self.negation(found)
        if isinstance(operator, ast.Is | ast.IsNot):
            if Symbol in (type(left), type(right)):
                return self.operate("Eq" if isinstance(operator, ast.Is) else "NotEq", left, right)
            if not is_known((left, right)) and left is not None and right is not None:
                raise Unsupported("it uses `is` on a channel's value")
            return (left is right) == isinstance(operator, ast.Is)
        return self.operate(type(operator).__name__, left, right)

    def read_NamedExpr(self, node: ast.NamedExpr) -> Any:
        self.assign(node.target, value := self.evaluate(node.value))
        return value

    def read_Lambda(self, node: ast.Lambda | ast.FunctionDef) -> Closure:
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        defaults = [
            *zip(positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        return Closure(node, self.scope, {name.arg: self.evaluate(value) for name, value in defaults if value})

    def read_Call(self, node: ast.Call) -> Any:
        height, function = len(self.operands), self.evaluate(node.func)
        if function is super and not node.args and isinstance(self.scope.first_argument, PartValue):
            return Super(self.scope.cells["__class__"].cell_contents, self.scope.first_argument)
        arguments, keywords = self.evaluate_all(node.args), dict[str, Any]()
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            keywords |= {keyword.arg: value} if keyword.arg else value
        del self.operands[height:]  # they become the function's variables
        return self.call(function, *arguments, **keywords)

    def read_ListComp(self, node: ast.ListComp) -> Any:
        return self.collect(self._comprehension(node, node.generators))

    def read_GeneratorExp(self, node: ast.GeneratorExp) -> Items:
        return self._comprehension(node, node.generators)

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp, clauses: list[ast.comprehension]) -> Items:
        outer, source = self.scope, self.items(self.evaluate(clauses[0].iter))
        inner = Scope(node, outer.file, outer.outside, outer.cells, frozenset(), outer, outer.first_argument)

        def within(action: Callable[[], Any]) -> Any:
            reader, self.scope = self.scope, inner
            try:
                return action()
            finally:
                self.scope = reader

        # Later clauses are taken as one flat run, so their lengths must not depend on the earlier ones.
        later = [self.items(self.evaluate(clause.iter)) for clause in clauses[1:]]
        length, most = source.length, source.most
        for items in later:
            length = self.binary("Mult", length, items.length)
            most = None if most is None or items.most is None else most * items.most
        targets = {name.id for clause in clauses for name in ast.walk(clause.target) if isinstance(name, ast.Name)}
        if any(getattr(name, "id", None) in targets for clause in clauses[1:] for name in ast.walk(clause.iter)):
            raise Unsupported("a comprehension's second `for` depends on its first")

        def item(index: Any, keep: Callable[[Any], None]) -> Any:
            indices = []
            for items in reversed(later):
                indices.append(self.binary("Mod", index, items.length))
                index = self.binary("FloorDiv", index, items.length)
            for clause, items, own in zip(clauses, [source, *later], [index, *reversed(indices)], strict=True):
                within(partial(self.assign, clause.target, items.item(own, keep)))
                for test in clause.ifs:
                    keep(passes := within(partial(self.condition, test)))
                    if passes is False:
                        return None
            return within(partial(self.evaluate, node.elt))

        filtered = any(clause.ifs for clause in clauses) or any(items.filtered for items in (source, *later))
        return Items(length, item, most, filtered)
