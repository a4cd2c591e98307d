"""Items and operators, on whatever a variable can hold."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from agentlab.language import library, operators
from agentlab.language.arrays import is_array
from agentlab.language.builder import describe
from agentlab.language.lists import Lists
from agentlab.language.program import Kind, Operand, Register, Unsupported
from agentlab.language.values import (
    Items,
    Symbol,
    View,
    is_known,
    is_number,
    is_symbol,
    leaves,
)

_MOST_SPELT_OUT = 16


class Objects(Lists):
    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def fold(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """What Python gives, for arguments that are known in advance."""
        try:
            with np.errstate(all="ignore"):
                value = function(*arguments, **keywords)
        except Exception as error:  # Python will raise it again, if this line is ever reached
            raise Unsupported(f"{type(error).__name__}: {error}") from None
        if isinstance(value, np.ndarray) and value.ndim and value.flags.owndata and value.size <= 256:
            return self._made_afresh(value)
        return (
            self.new_list(value) if type(value) is list and function is not operator.getitem else operators.plain(value)
        )

    def _made_afresh(self, values: Any) -> View:
        if values.size > _MOST_SPELT_OUT:
            return self.copy(values)
        out = self.new(values.shape, self.kind(values))
        for indices, value in np.ndenumerate(values):
            self.put(out, indices, value)
        return out

    def truth(self, value: Any) -> Operand:
        if is_number(value):
            return self.cast(value, Kind.BOOL)
        if isinstance(value, View):
            return self.binary("Gt", value.shape[0], 0) if value.sequence else self.truth(self.only_element(value))
        if isinstance(value, Symbol):
            raise Unsupported("it tests the truth of a word that is not known in advance")
        return self.fold(bool, value)

    def only_element(self, value: Any) -> Any:
        single = isinstance(value, View) and all(size == 1 for size in value.shape)
        return self.element(value, [0] * len(value.shape)) if single else value

    def operate(self, name: str, left: Any, right: Any) -> Any:
        """`name` is the operator's in the syntax tree."""
        if is_known((left, right)):
            return self.fold(operators.BINARY[name], left, right)
        if name == "MatMult":
            return self.call(np.dot, left, right)
        if is_number(left) and is_number(right):
            return self.arithmetic(name, left, right)
        if any(is_array(side) and not getattr(side, "sequence", False) for side in (left, right)):
            return self.elementwise(name, left, right)
        if name in ("Eq", "NotEq"):
            equal = self._equal(left, right)
            return equal if name == "Eq" else self.negation(equal)
        if all(isinstance(side, tuple | list | int) for side in (left, right)) and name in ("Add", "Mult"):
            return self.fold(operators.BINARY[name], left, right)
        raise Unsupported(f"it combines {describe(left)} with {describe(right)}")

    def arithmetic(self, name: str, left: Operand, right: Operand) -> Operand:
        careful = {"Mult": self.product, "LShift": self.shifted}
        return careful[name](left, right) if name in careful else self.binary(name, left, right)

    def elementwise(self, name: str, left: Any, right: Any) -> Any:
        if self.kind(left) == self.kind(right) == Kind.BOOL and not (is_number(left) and is_number(right)):
            if name in ("Sub", "Pow", "FloorDiv", "Mod"):
                raise Unsupported("it does arithmetic on arrays of truth values")
            name = {"Add": "BitOr", "Mult": "BitAnd"}.get(name, name)
        return self.map(partial(self.arithmetic, name), left, right)

    def _equal(self, left: Any, right: Any) -> Operand:
        if is_symbol(left) and is_symbol(right):
            return self.binary("Eq", self.code_of(left), self.code_of(right))
        sides = [self.unpack(side) if isinstance(side, View) else side for side in (left, right)]
        if not all(isinstance(side, tuple | list) for side in sides) or len(sides[0]) != len(sides[1]):
            if any(is_known(side) and not isinstance(side, str | tuple | list | None) for side in sides):
                raise Unsupported(f"it compares {describe(left)} with {describe(right)}")
            return False
        if {type(left), type(right)} == {tuple, list}:
            return False
        equal: Operand = True
        for pair in zip(*sides, strict=True):
            equal = self.binary("BitAnd", equal, self.truth(self.operate("Eq", *pair)))
        return equal

    def contains(self, item: Any, container: Any) -> Operand:
        if is_known((item, container)):
            return self.fold(operator.contains, container, item)
        if isinstance(container, View | np.ndarray) and is_number(item):
            return self.call(np.any, self.elementwise("Eq", container, item))
        found: Operand = False
        for other in self.unpack(container):
            found = self.binary("BitOr", found, self.truth(self.operate("Eq", item, other)))
        return found

    def items(self, value: Any) -> Items:
        if isinstance(value, Items):
            return value
        if isinstance(value, range):
            return self.counted(value.start, len(value), value.step)
        if isinstance(value, View):
            row = partial(self.row, value)
            return Items(value.shape[0], lambda index, keep: row(index), value.most)
        listed = value if isinstance(value, tuple | list | np.ndarray) else self.fold(tuple, value)
        return Items(len(listed), lambda index, keep: self.item(listed, index), len(listed))

    def counted(self, start: Operand, length: Operand, step: Operand) -> Items:
        def item(index: Operand, keep: Any) -> Operand:
            return self.binary("Add", start, self.binary("Mult", index, step))

        return Items(length, item, length if isinstance(length, int) else None)

    def unpack(self, value: Any) -> list[Any]:
        """The items of something whose length is known in advance."""
        if isinstance(value, tuple | list):
            return list(value)
        items = self.items(value)
        if isinstance(items.length, Register) or items.length > 1024:
            raise Unsupported("it unpacks something whose length is large, or not known in advance")
        found = []
        for index in range(int(items.length)):
            conditions: list[Any] = []
            item = items.item(index, conditions.append)
            if not is_known(conditions):
                raise Unsupported("it unpacks something whose length is not known in advance")
            found += [item] * all(conditions)
        return found

    def item(self, container: Any, index: Any) -> Any:
        if isinstance(container, dict):
            return self._looked_up(container, index)
        index = operators.whole(index)
        if is_known(index) and not isinstance(container, View | Register | Items):
            return self.fold(operator.getitem, container, index)
        if not is_known(container) and any(
            isinstance(leaf, View) for leaf in leaves(container) if leaf is not container
        ):
            return self._looked_up(dict(enumerate(container)), self.checked_index(index, len(container)))
        view = self.array(container)
        if is_array(index) or isinstance(index, list):
            chosen = self.call(np.flatnonzero, index) if self.kind(index) == Kind.BOOL else index
            if len(view.shape) > 1 or len(self.array(index).shape) > 1 + (chosen is index):
                raise Unsupported("it indexes a table with an array")
            return self.map(partial(self.get_item, view), chosen)
        return self.get_item(view, index)

    def _looked_up(self, table: dict[Any, Any], key: Any) -> Any:
        if is_known(key):
            return self.fold(operator.getitem, table, key)
        if len(table) > 64:
            raise Unsupported("it looks a channel's value up in a dictionary of over 64 entries")

        def search(entries: list[tuple[Any, Any]]) -> Any:
            if not entries:
                return self.fail("a dictionary has no such key")
            match = self.truth(self.operate("Eq", key, entries[0][0]))
            return self.branch(match, lambda: entries[0][1], lambda: search(entries[1:]))

        return search(list(table.items()))

    def fail(self, message: str) -> None:
        self.check(False, message)
        self.ended = True

    def assign_item(self, container: Any, index: Any, value: Any) -> None:
        if isinstance(container, list):
            if not is_known(index):
                self.own_lists.pop(id(container), None)
            self.fold(operator.setitem, self.own_list(container), operators.whole(index), value)
        elif is_array(index) or isinstance(index, list):
            self.about_to_write(container)
            scatter = library.put_where if self.kind(index) == Kind.BOOL else library.put_at
            self.call(scatter, container, self.copy(index), value if is_number(value) else self.copy(value))
        else:
            self.set_item(container, index, value)
