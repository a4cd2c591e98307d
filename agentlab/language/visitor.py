"""Walks a function's syntax tree in the order in which Python would run it. A call is inlined by a visitor of its own.

It knows the syntax, and leaves what each construct means for each sort of value to the modules below it.
"""

import ast
import builtins
import importlib
from collections.abc import Callable, Hashable
from functools import partial, reduce
from typing import cast

import numpy as np

from agentlab.language import attributes, calls, comprehensions, iteration, operations, properties, subscripts
from agentlab.language.attributes import Property
from agentlab.language.context import Context, TooLarge
from agentlab.language.loops import Exits, Lowering
from agentlab.language.outside import attempt
from agentlab.language.program import Operand, Place, Unsupported
from agentlab.language.scope import Scope
from agentlab.language.ssa.flow import Join
from agentlab.language.values import (
    Bound,
    Clash,
    Closure,
    Items,
    Maybe,
    PartValue,
    Super,
    Value,
    View,
    as_operand,
    is_array,
    is_known,
    known,
    leaves,
)

_DEEPEST_CALL, _MOST_VALUES = 40, 200_000
_WORDS = {"JoinedStr": "an f-string", "Try": "`try`", "With": "`with`", "Global": "`global`", "Nonlocal": "`nonlocal`"}
_Comprehension = ast.ListComp | ast.GeneratorExp | ast.DictComp


def _refusal(node: ast.AST) -> Unsupported:
    return Unsupported(f"it uses {_WORDS.get(type(node).__name__, f'the syntax {type(node).__name__}')}")


class Visitor:
    """`visit_X` reads the node X. That of an expression returns its value."""

    def __init__(self, context: Context, scope: Scope, depth: int = 0, returned: Join | None = None) -> None:
        self.context, self.scope, self._depth, self._returned = context, scope, depth, returned
        self.builder, self.flow, self.variables = context.builder, context.flow, context.variables
        self._loops: list[Exits] = []

    def run(self, body: list[ast.stmt]) -> None:
        for node in body:
            if self.builder.terminated:
                return
            if self.scope.file:
                self.builder.place = Place(self.scope.file, node.lineno)
            if self.builder.count > self.context.count_at_start + _MOST_VALUES:
                raise TooLarge("its program would be too long")
            with self.variables.statement():
                self._visit(node)

    def evaluate(self, node: ast.expr | None) -> Value:
        """The value stays among the operands until the expression around it is done."""
        operands = self.variables.operands
        height = len(operands)
        try:
            value = self._visit(node) if node else None
        finally:
            del operands[height:]
        if isinstance(value, View) and value.length:
            value = self.context.lists.as_it_is_now(value)
        operands.append(value.owner if isinstance(value, Bound) else value)
        return value

    def _visit(self, node: ast.AST) -> Value:
        if not (visit := getattr(self, f"visit_{type(node).__name__}", None)):
            raise _refusal(node)
        return visit(node)

    def _evaluate_all(self, nodes: list[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            is_starred = isinstance(node, ast.Starred)
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node)
            values += iteration.unpack(self.context, value) if is_starred else [value]
        return values

    def condition(self, node: ast.expr) -> Operand:
        """Only the truth of an expression, so that the sides of `and` and `or` may be of any sort."""
        if isinstance(node, ast.BoolOp):
            return as_operand(self._short_circuit(node.op, [partial(self.condition, each) for each in node.values]))
        return operations.truth(self.context, self.evaluate(node))

    # Calls

    def call(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        return self._carry_out(calls.resolve(self.context, function, arguments, keywords))

    def attribute(self, owner: Value, name: str) -> Value:
        return self._carry_out(attributes.get(self.context, owner, name))

    def _carry_out(self, request: Value | calls.Inline | Property) -> Value:
        if isinstance(request, Property):
            return properties.read(self.context, request, partial(self.call, request.getter, request.owner))
        if not isinstance(request, calls.Inline):
            return request
        if self._depth > _DEEPEST_CALL:
            raise TooLarge("a function calls itself")
        node, scope, place = request.node, request.scope, self.builder.place

        def inside(returned: Join) -> None:
            callee = Visitor(self.context, scope, self._depth + 1, returned)
            if isinstance(node, ast.FunctionDef):
                callee.run(node.body)
            callee._return(callee.evaluate(node.body) if isinstance(node, ast.Lambda) else None)

        self.variables.bound |= {(scope, name): value for name, value in request.variables.items()}
        result = self.flow.block(inside)
        self.builder.place = place
        if self.builder.terminated and self._depth:
            raise Unsupported(f"{request.name} never returns")
        return result

    def _return(self, result: Value) -> None:
        assert self._returned
        self._leave_scope(result)
        self.flow.leave(self._returned, result)

    def _leave_scope(self, result: Value) -> None:
        if not any(isinstance(leaf, Closure | Items) for leaf in leaves(result)):  # these read their variables later
            self.variables.forget(self.scope)

    def visit_Call(self, node: ast.Call) -> Value:
        height, function = len(self.variables.operands), self.evaluate(node.func)
        if function is super and not node.args:
            return self._super()
        arguments, keywords = self._evaluate_all(node.args), dict[str, Value]()
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            keywords |= {keyword.arg: value} if keyword.arg else cast(dict[str, Value], value)
        del self.variables.operands[height:]  # they become the function's variables
        return self.call(function, *arguments, **keywords)

    def _super(self) -> Super:
        method = self.scope.node
        owner = (
            self.variables.bound.get((self.scope, method.args.args[0].arg))
            if isinstance(method, ast.FunctionDef)
            else None
        )
        if not isinstance(owner, PartValue):
            raise Unsupported("it uses super() outside a part's method")
        return Super(self.scope.cells["__class__"].cell_contents, owner)

    def visit_Lambda(self, node: ast.Lambda | ast.FunctionDef) -> Closure:
        positional = [*node.args.posonlyargs, *node.args.args]
        defaults = [
            *zip(positional[len(positional) - len(node.args.defaults) :], node.args.defaults, strict=True),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        return Closure(node, self.scope, {name.arg: self.evaluate(value) for name, value in defaults if value})

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("it decorates a nested function")
        self._bind(node.name, self.visit_Lambda(node))

    def visit_Return(self, node: ast.Return) -> None:
        self._return(self.evaluate(node.value))

    # Names, attributes and items

    def visit_Constant(self, node: ast.Constant) -> Value:
        return known(node.value)

    def visit_Name(self, node: ast.Name) -> Value:
        name, scope = node.id, self.scope
        if owner := scope.owner_of(name):
            return self._variable(owner, name)
        if cell := scope.cells.get(name):
            return self.context.outside.value(id(cell), lambda parts: cell.cell_contents, name)
        names = scope.globals
        if name not in names and not hasattr(builtins, name):
            raise Unsupported(f"the name '{name}' is not defined")
        return self.context.outside.value((id(names), name), lambda _: names.get(name, vars(builtins).get(name)), name)

    def _variable(self, scope: Scope, name: str) -> Value:
        if (scope, name) not in self.variables.bound:
            raise Unsupported(f"it may read '{name}' before setting it")
        value = self.variables.bound[scope, name]
        if isinstance(value, Maybe) and not value.or_none:
            self.builder.check(value.is_set, f"'{name}' is used before it has a value")
            value = value.value
        if isinstance(value, Clash):
            raise Unsupported(f"'{name}' holds different sorts of thing on different paths")
        return value

    def visit_Attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.evaluate(node.value), node.attr)

    def visit_Subscript(self, node: ast.Subscript) -> Value:
        return subscripts.get(self.context, self.evaluate(node.value), self.evaluate(node.slice))

    def visit_Slice(self, node: ast.Slice) -> slice:
        return slice(*map(self.evaluate, (node.lower, node.upper, node.step)))

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                fetch = partial(__import__, node.module or "", self.scope.globals, None, [alias.name], node.level)
                self._bind(alias.asname or alias.name, self.attribute(known(attempt(fetch)), alias.name))
            else:
                fetch = partial(importlib.import_module if alias.asname else __import__, alias.name)
                self._bind(alias.asname or alias.name.partition(".")[0], known(attempt(fetch)))

    visit_ImportFrom = visit_Import

    # Assignment

    def _bind(self, name: str, value: Value) -> None:
        self.variables.bound[self.scope.owner_of(name) or self.scope, name] = value

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, self.context.lists.named(value))
        elif isinstance(target, ast.Attribute):
            attributes.put(self.context, self.evaluate(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            subscripts.put(self.context, self.evaluate(target.value), self.evaluate(target.slice), value)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value)
        else:
            assert isinstance(target, ast.Tuple | ast.List)
            values = iteration.unpack(self.context, value)
            for place, element in enumerate(target.elts):
                if isinstance(element, ast.Starred) and (end := place + 1 + len(values) - len(target.elts)) >= place:
                    values[place:end] = [self.variables.own(values[place:end])]
            if len(values) != len(target.elts):
                raise Unsupported(f"it unpacks {len(values)} values into {len(target.elts)} names")
            self._assign_all(target.elts, values)

    def _assign_all(self, targets: list[ast.expr], values: list[Value]) -> None:
        """Each value waits in a hidden variable, so that it keeps its numbers if a channel in it is assigned first."""
        self.variables.bound.update(zip(targets, values, strict=True))
        for target in targets:
            self.assign(target, self.variables.bound.pop(target))

    def visit_Assign(self, node: ast.Assign) -> None:
        self._assign_all(node.targets, [self.evaluate(node.value)] * len(node.targets))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, self.evaluate(node.value))
        return self.visit_Name(node.target)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        context, target = self.context, node.target
        store: Callable[[Value], None]
        if isinstance(target, ast.Name):
            old, store = self.evaluate(target), partial(self.assign, target)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            old, store = self.attribute(owner, target.attr), partial(attributes.put, context, owner, target.attr)
        else:
            container, index = self.evaluate(target.value), self.evaluate(target.slice)
            old, store = subscripts.get(context, container, index), partial(subscripts.put, context, container, index)
        self.variables.operands.append(old)
        change = self.evaluate(node.value)
        is_list = isinstance(old, list) or (isinstance(old, View) and old.sequence)
        if is_list and not is_array(change):  # an array on the right takes over, and adds element by element
            if not isinstance(node.op, ast.Add):
                raise Unsupported("it repeats a list in place")
            self.call(list.extend, old, change)
        elif isinstance(old, View) and not is_list and (old.writable or not isinstance(target, ast.Attribute)):
            operations.in_place(context, old, self._operate(node.op, old, change))
            if (
                isinstance(target, ast.Subscript)
                and is_array(container)
                and old.buffer is not context.arrays.view(container).buffer
            ):
                store(old)  # indexing with an array has made a copy
        elif isinstance(old, np.ndarray | dict | set):
            raise Unsupported("it changes an object that it does not own")
        else:
            store(self._operate(node.op, old, change))

    # Operators

    def _operate(self, operator: ast.operator, left: Value, right: Value) -> Value:
        if isinstance(operator, ast.MatMult):
            if not (is_array(left) or is_array(right)):
                raise Unsupported("it uses @ without an array")
            return self.call(np.matmul, left, right)
        return operations.binary(self.context, type(operator).__name__, left, right)

    def visit_BinOp(self, node: ast.BinOp) -> Value:
        return self._operate(node.op, self.evaluate(node.left), self.evaluate(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return self.builder.negation(self.condition(node.operand))
        return operations.unary(self.context, type(node.op).__name__, self.evaluate(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        return self._short_circuit(node.op, [partial(self.evaluate, each) for each in node.values])

    def _short_circuit(self, operator: ast.boolop, sides: list[Callable[[], Value]]) -> Value:
        first = sides[0]()
        if len(sides) == 1:
            return first
        rest, holds = partial(self._short_circuit, operator, sides[1:]), operations.truth(self.context, first)
        if isinstance(operator, ast.And):
            return self.flow.branch(holds, rest, lambda: first)
        return self.flow.branch(holds, lambda: first, rest)

    def visit_IfExp(self, node: ast.IfExp) -> Value:
        sides = partial(self.evaluate, node.body), partial(self.evaluate, node.orelse)
        return self.flow.branch(self.condition(node.test), *sides)

    def visit_Compare(self, node: ast.Compare) -> Value:
        def compare(left: Value, place: int) -> Value:
            right = self.evaluate(node.comparators[place])
            outcome = operations.compare(self.context, type(node.ops[place]).__name__, left, right)
            if place + 1 == len(node.ops):
                return outcome
            return self._short_circuit(ast.And(), [lambda: outcome, lambda: compare(right, place + 1)])

        return compare(self.evaluate(node.left), 0)

    # Containers

    def visit_Tuple(self, node: ast.Tuple) -> Value:
        return tuple(self._evaluate_all(node.elts))

    def visit_List(self, node: ast.List) -> Value:
        return self.variables.own(self._evaluate_all(node.elts))

    def visit_Set(self, node: ast.Set) -> Value:
        if not is_known(items := self._evaluate_all(node.elts)):
            raise Unsupported("it makes a set of values that are not known in advance")
        return self.context.outside.fold(frozenset, items)

    def visit_Dict(self, node: ast.Dict) -> Value:
        if None in node.keys:
            raise Unsupported("it unpacks a dictionary into another")
        pairs = zip(node.keys, node.values, strict=True)
        return self._dictionary([(self.evaluate(key), self.evaluate(value)) for key, value in pairs])

    def visit_DictComp(self, node: ast.DictComp) -> Value:
        pairs = iteration.unpack(self.context, self._comprehension(node, ast.Tuple([node.key, node.value])))
        return self._dictionary(cast(list[tuple[Value, Value]], pairs))

    def _dictionary(self, pairs: list[tuple[Value, Value]]) -> Value:
        if not is_known([key for key, _ in pairs]):
            raise Unsupported("it makes a dictionary whose keys are not known in advance")
        return self.variables.own({cast(Hashable, key): value for key, value in pairs})

    def visit_ListComp(self, node: ast.ListComp) -> Value:
        return iteration.collect(self.context, self._comprehension(node, node.elt))

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Items:
        return self._comprehension(node, node.elt)

    def _comprehension(self, node: _Comprehension, element: ast.expr) -> Items:
        inner = Visitor(self.context, self.scope.nested(node), self._depth)
        first = iteration.items_of(self.context, self.evaluate(node.generators[0].iter))
        clauses = [
            comprehensions.Clause(
                partial(inner.evaluate, clause.iter),
                partial(inner.assign, clause.target),
                [partial(inner.condition, test) for test in clause.ifs],
            )
            for clause in node.generators
        ]

        def result() -> Value:
            inner._leave_scope(value := inner.evaluate(element))
            return value

        return comprehensions.lowered(self.context, first, clauses, result)

    # Control flow

    def visit_Pass(self, node: ast.Pass) -> None:
        pass

    def visit_Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def visit_If(self, node: ast.If) -> None:
        self.flow.branch(self.condition(node.test), partial(self.run, node.body), partial(self.run, node.orelse))

    def visit_Match(self, node: ast.Match) -> None:
        subject = self.evaluate(node.subject)

        def try_from(place: int) -> None:
            for case in node.cases[place : place + 1]:
                guard = partial(self.condition, case.guard) if case.guard else lambda: True
                taken = as_operand(self.flow.branch(self._matches(subject, case.pattern), guard, lambda: False))
                self.flow.branch(taken, partial(self.run, case.body), partial(try_from, place + 1))

        try_from(0)

    def _matches(self, subject: Value, pattern: ast.pattern) -> Operand:
        match pattern:
            case ast.MatchValue(value):
                return operations.are_equal(self.context, subject, self.evaluate(value))
            case ast.MatchOr(patterns):
                return reduce(self.builder.either, [self._matches(subject, each) for each in patterns])
            case ast.MatchAs(None, None):
                return True
        raise _refusal(pattern)

    def visit_While(self, node: ast.While) -> None:
        self._lowering(node).while_(partial(self.condition, node.test))

    def visit_For(self, node: ast.For) -> None:
        self._lowering(node).for_(self.evaluate(node.iter), partial(self.assign, node.target))

    def _lowering(self, node: ast.For | ast.While) -> Lowering:
        def read_body(exits: Exits) -> None:
            self._loops.append(exits)
            try:
                self.run(node.body)
            finally:
                self._loops.pop()

        return Lowering(self.context, self.scope, node, read_body, partial(self.run, node.orelse))

    def visit_Break(self, node: ast.Break) -> None:
        self.flow.leave(self._loops[-1].broken)

    def visit_Continue(self, node: ast.Continue) -> None:
        self.flow.leave(self._loops[-1].continued)

    def visit_With(self, node: ast.With) -> None:
        """Only `np.errstate`, where it asks for what compiled code does anyway."""
        for item in node.items:
            call = item.context_expr
            if not isinstance(call, ast.Call) or self.evaluate(call.func) is not np.errstate or item.optional_vars:
                raise _refusal(node)
            if any(self.evaluate(keyword.value) != "ignore" for keyword in call.keywords):
                raise _refusal(node)
        self.run(node.body)

    def visit_Assert(self, node: ast.Assert) -> None:
        message = node.msg.value if isinstance(node.msg, ast.Constant) else f"assert {ast.unparse(node.test)} fails"
        self.builder.check(self.condition(node.test), str(message))

    def visit_Raise(self, node: ast.Raise) -> None:
        self.builder.fail(ast.unparse(node))
