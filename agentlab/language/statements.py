"""Reads statements."""

import ast
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from agentlab.language.arrays import MOST_UNROLLED
from agentlab.language.expressions import Expressions, refuse
from agentlab.language.flow import Join
from agentlab.language.program import Kind, Operand, Place, Register, Unsupported
from agentlab.language.values import Items, View, is_number, leaves

_MOST_UNROLLED_IF_NEEDED = 256


class Statements(Expressions):
    def run(self, body: list[ast.stmt]) -> None:
        for node in body:
            if self.ended:
                return
            if self.scope.file:
                self.place = Place(self.scope.file, node.lineno)
            if not (reader := getattr(self, f"run_{type(node).__name__}", None)):
                raise refuse(node)
            outer, self.outer_operands = self.outer_operands, len(self.operands)
            try:
                reader(node)
            finally:
                del self.operands[self.outer_operands :]
                self.outer_operands = outer

    def run_Pass(self, node: ast.Pass) -> None:
        pass

    def run_Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def run_FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("it decorates a nested function")
        self.variables[self.scope, node.name] = self.read_Lambda(node)

    def run_Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        # Held under a name of its own, so that it keeps its numbers when a channel in it is assigned.
        for target in node.targets:
            self.variables[node] = value
            self.assign(target, value)
            value = self.variables.pop(node, None)

    def run_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.variables[self.scope, target.id] = self.named(value)
        elif isinstance(target, ast.Attribute):
            self.assign_attribute(self.evaluate(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            self.assign_item(self.evaluate(target.value), self.evaluate(target.slice), value)
        elif isinstance(target, ast.Tuple | ast.List):
            values = self.unpack(value)
            for place, element in enumerate(target.elts):
                if isinstance(element, ast.Starred) and (end := place + 1 + len(values) - len(target.elts)) >= place:
                    values[place:end] = [self.new_list(values[place:end])]
            if len(values) != len(target.elts):
                raise Unsupported(f"it unpacks {len(values)} values into {len(target.elts)} names")
            self.variables |= dict(zip(target.elts, values, strict=True))
            for element in target.elts:
                self.assign(element.value if isinstance(element, ast.Starred) else element, self.variables.pop(element))
        else:
            raise refuse(target)

    def run_AugAssign(self, node: ast.AugAssign) -> None:
        target, name = node.target, type(node.op).__name__
        store: Callable[[Any], None]
        if isinstance(target, ast.Name):
            old, store = self.read_Name(target), partial(self.assign, target)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            old, store = self.attribute(owner, target.attr), partial(self.assign_attribute, owner, target.attr)
        else:
            container, index = self.evaluate(target.value), self.evaluate(target.slice)
            old, store = self.item(container, index), partial(self.assign_item, container, index)
        self.operands.append(old)
        change = self.evaluate(node.value)
        if (isinstance(old, list) or getattr(old, "length", None)) and name == "Add":
            self.call(list.extend, old, change)
            return
        new = self.operate(name, old, change)
        if is_number(old) or isinstance(old, tuple):
            store(new)
        elif isinstance(old, View) and self.kind(new) > old.buffer.kind:
            raise Unsupported("it puts fractions into an array of whole numbers")
        elif isinstance(target, ast.Subscript):
            store(new)
        elif isinstance(target, ast.Attribute) and isinstance(old, View) and not old.writable:
            store(new)  # which says whose channel it is
        else:
            self.fill(self.about_to_write(old), new)

    def run_If(self, node: ast.If) -> None:
        self.branch(self.condition(node.test), partial(self.run, node.body), partial(self.run, node.orelse))

    def run_Match(self, node: ast.Match) -> None:
        subject = self.evaluate(node.subject)

        def try_from(place: int) -> None:
            for case in node.cases[place : place + 1]:
                guard = partial(self.condition, case.guard) if case.guard else lambda: True
                taken = self.branch(self._matches(subject, case.pattern), guard, lambda: False)
                self.branch(taken, partial(self.run, case.body), partial(try_from, place + 1))

        try_from(0)

    def _matches(self, subject: Any, pattern: ast.pattern) -> Operand:
        if isinstance(pattern, ast.MatchValue):
            return self.truth(self.operate("Eq", subject, self.evaluate(pattern.value)))
        if isinstance(pattern, ast.MatchOr):
            return reduce(partial(self.binary, "BitOr"), [self._matches(subject, each) for each in pattern.patterns])
        if isinstance(pattern, ast.MatchAs) and not pattern.pattern and not pattern.name:
            return True
        raise refuse(pattern)

    def run_Assert(self, node: ast.Assert) -> None:
        message = node.msg.value if isinstance(node.msg, ast.Constant) else f"assert {ast.unparse(node.test)} fails"
        self.check(self.condition(node.test), str(message))

    def run_Raise(self, node: ast.Raise) -> None:
        self.fail(ast.unparse(node))

    def run_Return(self, node: ast.Return) -> None:
        self.leave_function(self.evaluate(node.value))

    def leave_function(self, result: Any) -> None:
        self.forget_own_variables()
        self.scope.returns.leave(result)

    def forget_own_variables(self) -> None:
        own = self.scope
        self.variables = {
            key: held for key, held in self.variables.items() if type(key) is not tuple or key[0] is not own
        }

    def run_Break(self, node: ast.Break) -> None:
        self.scope.loops[-1][0].leave()

    def run_Continue(self, node: ast.Continue) -> None:
        self.scope.loops[-1][1].leave()

    def run_While(self, node: ast.While) -> None:
        def whole(broken: Join) -> None:
            turn = partial(self._turn, node.body, broken)
            self._repeat(partial(self.condition, node.test), turn, node, broken)

        self.block(whole)

    def _turn(self, body: list[ast.stmt], broken: Join, before: Callable[[Join], None] | None = None) -> None:
        def inside(continued: Join) -> None:
            scope = self.scope
            scope.loops.append((broken, continued))
            try:
                if before:
                    before(continued)
                self.run(body)
            finally:
                scope.loops.pop()

        self.block(inside)

    def _repeat(
        self, going: Callable[[], Operand], turn: Callable[[], None], node: Any, broken: Join, most: int | None = None
    ) -> None:
        def until(done: Join) -> None:
            def body() -> None:
                self.branch(going(), lambda: None, done.leave)
                if not self.ended:
                    turn()

            names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
            assigned = [(self.scope, name.id) for name in names if isinstance(name.ctx, ast.Store)]
            outer, self.most_turns = self.most_turns, self.most_turns * (math.inf if most is None else max(most, 1))
            try:
                self.loop(body, [*assigned, node], self._needed_after(node))
            finally:
                self.most_turns = outer

        if node.orelse:
            self.block(until)
            self.run(node.orelse)
        else:
            until(broken)

    def _needed_after(self, loop: ast.For | ast.While) -> set[Any]:
        end = loop.body[-1].end_lineno or 0
        names = (name for name in ast.walk(self.scope.node) if isinstance(name, ast.Name))
        return {(self.scope, name.id) for name in names if name.lineno > end}

    def run_For(self, node: ast.For) -> None:
        source = self.evaluate(node.iter)
        items, undo = self.items(source), self.savepoint()
        length = None if isinstance(items.length, Register) else int(items.length)
        holds_arrays = isinstance(source, tuple | list) and any(isinstance(leaf, View) for leaf in leaves(source))
        if length is None or (length > MOST_UNROLLED and not holds_arrays):
            try:
                self.block(partial(self._loop_over, items, node))
                return
            except Unsupported:
                if length is None or length > _MOST_UNROLLED_IF_NEEDED:
                    raise
                undo()

        def unrolled(broken: Join) -> None:
            for index in range(length):
                if not self.ended:
                    self._turn(node.body, broken, partial(self._take, items, index, node.target))
            self.run(node.orelse)

        self.block(unrolled)

    def _loop_over(self, items: Items, node: ast.For, broken: Join) -> None:
        def turn() -> None:
            index = self.variables[node]
            self._turn(node.body, broken, partial(self._take, items, index, node.target))
            self.variables[node] = self.binary("Add", index, 1)

        self.variables[node] = 0
        self._repeat(lambda: self.binary("Lt", self.variables[node], items.length), turn, node, broken, items.most)

    def _take(self, items: Items, index: Operand, target: ast.expr, continued: Join) -> None:
        item = items.item(index, lambda passes: self.branch(passes, lambda: None, continued.leave))
        if not self.ended:
            self.assign(target, item)

    def collect(self, items: Items) -> Any:
        undo = self.savepoint()
        try:
            return self.new_list(self.unpack(items))
        except Unsupported:
            undo()
        if items.most is None:
            raise Unsupported("it makes a list whose length has no bound that is known in advance")
        # A list of numbers whose length is not known in advance.
        out, count, kinds = self.new((items.most,), Kind.FLOAT), self.new((1,), Kind.INT, zeroed=True), set()

        def add(index: Operand, continued: Join) -> None:
            item = items.item(index, lambda passes: self.branch(passes, lambda: None, continued.leave))
            if not self.ended:
                kinds.add(self.kind(self.number(item)))
                out.buffer.kind = max(kinds)
                self.put(out, [place := self.element(count, [0])], item)
                self.put(count, [0], self.binary("Add", place, 1))

        variables = self.variables
        self.repeat(items.length, lambda index: self.block(partial(add, index)))
        if len(kinds) > 1:
            raise Unsupported("it makes a list of numbers of different types")
        self.variables = variables
        return replace(out, shape=(self.element(count, [0]),), writable=False, sequence=True)
