"""Gathers like operations on single numbers into operations on tensors, with a row for each."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from agentlab.graph.flattening import Matrix, Symbol, Value, symbols_in
from agentlab.graph.tensors import ANY, Tensor
from agentlab.language.program import Place, Unsupported

_FEWEST_IN_A_SUM = 3


class _Row(NamedTuple):
    """Where a symbol has come to lie."""

    group: "_Group"
    number: int


_Operand = _Row | float


@dataclass(eq=False)
class _Group:
    """Numbers that one operation makes from the same groups. Each member is the tuple of its operands."""

    operation: str
    place: Place | None
    detail: Hashable = None
    members: list[tuple[_Operand, ...]] = field(default_factory=list)


class Regrouping:
    """The tensors of some runs of symbols.

    Attributes:
        results: By the names of the runs. Each has `ANY` columns.
        places: The line from which each operation comes.
    """

    def __init__(self, runs: Mapping[str, Sequence[Value]], given: Mapping[str, Tensor]) -> None:
        values = [value for run in runs.values() for value in run]
        symbols = symbols_in(values)
        self._given, self._groups, self._rows = given, dict[Hashable, _Group](), dict[Symbol, _Row]()
        uses = Counter([*values, *(operand for symbol in symbols for operand in symbol.operands)])
        sums = [symbol for symbol in symbols if symbol.operation == "add"]
        self._partial_sums = {each for symbol in sums for each in symbol.operands if uses[each] == 1} & set(sums)
        for symbol in symbols:
            if symbol not in self._partial_sums:
                self._rows[symbol] = self._enter(symbol)

        self._tensors: dict[_Group, Tensor] = {}
        for group in self._groups.values():
            self._tensors[group] = self._tensor(group)
        gathered = {name: self._gather(list(map(self._operand, run))) for name, run in runs.items()}
        self.results = {name: tensor.stretched(len(runs[name]), ANY) for name, tensor in gathered.items()}
        self.places = {tensor: group.place for group, tensor in self._tensors.items()}

    def _operand(self, value: Value) -> _Operand:
        return self._rows[value] if isinstance(value, Symbol) else float(value)

    def _enter(self, symbol: Symbol) -> _Row:
        if symbol.operation == "unknown":
            raise Unsupported(str(symbol.detail), symbol.place)
        if symbol.operation == "add":
            return self._sum(symbol)
        operands = list(map(self._operand, symbol.operands))
        if symbol.operation == "row":
            assert isinstance(operands[0], _Row)
            assert isinstance(symbol.detail, int)
            return _Row(operands[0].group, symbol.detail)
        return self._member(symbol.operation, operands, symbol.place, symbol.detail)

    def _member(
        self, operation: str, operands: Sequence[_Operand], place: Place | None, detail: Hashable = None
    ) -> _Row:
        key = operation, detail, tuple(each.group if isinstance(each, _Row) else None for each in operands)
        group = self._groups.get(key) or self._groups.setdefault(key, _Group(operation, place, detail))
        group.members.append(tuple(operands))
        return _Row(group, len(group.members) - 1)

    def _sum(self, symbol: Symbol) -> _Row:
        """A chain of additions, in which many terms of one group are added at once."""
        waiting: list[Value] = list(symbol.operands[::-1])
        by_group: dict[_Group | None, list[_Operand]] = {}
        while waiting:
            if isinstance(value := waiting.pop(), Symbol) and value in self._partial_sums:
                waiting += value.operands[::-1]
            else:
                term = self._operand(value)
                by_group.setdefault(term.group if isinstance(term, _Row) else None, []).append(term)
        terms: list[_Operand] = []
        for own in by_group.values():
            terms += [self._member("sum", own, symbol.place)] if len(own) >= _FEWEST_IN_A_SUM else own
        total = terms[0]
        for term in terms[1:]:
            total = self._member("add", [total, term], symbol.place)
        assert isinstance(total, _Row)
        return total

    def _tensor(self, group: _Group) -> Tensor:
        if group.operation == "given":
            return self._given[str(group.detail)]
        if isinstance(matrix := group.detail, Matrix):
            vector, numbers = group.members[0], matrix.numbers
            span = slice(matrix.start, matrix.start + matrix.rows * len(vector))
            own = (
                self._tensors[self._rows[numbers].group][span]
                if isinstance(numbers, Symbol)
                else Tensor.of(numbers[span])
            )
            return own.reshape(matrix.rows, len(vector)) @ self._gather(vector)
        if group.operation == "sum":
            return self._of_sums(group.members)
        operands = [self._gather(column) for column in zip(*group.members, strict=True)]
        return operands[0].compute(group.operation, *operands)

    def _of_sums(self, members: list[tuple[_Operand, ...]]) -> Tensor:
        """They are a matrix product if each multiplies the same numbers with weights that all samples share."""
        terms, shape = [term for member in members for term in member], (len(members), len(members[0]))
        if isinstance(first := terms[0], _Row) and first.group.operation == "multiply":
            pairs = (first.group.members[term.number] for term in terms if isinstance(term, _Row))
            factors = list(zip(*pairs, strict=True))
            for weights, inputs in (factors, factors[::-1]):
                if inputs == inputs[: shape[1]] * shape[0] and (matrix := self._gather(weights)).columns == 1:
                    return matrix.reshape(*shape) @ self._gather(inputs[: shape[1]])
        whose = Tensor.of(np.repeat(np.arange(shape[0]), shape[1])[None])
        return self._gather(terms).added_into(whose, shape[0])

    def _gather(self, operands: Sequence[_Operand]) -> Tensor:
        by_group: dict[_Group | None, list[float]] = {}
        places: dict[_Group | None, list[int]] = {}
        for place, each in enumerate(operands):
            group, item = each if isinstance(each, _Row) else (None, each)
            by_group.setdefault(group, []).append(item)
            places.setdefault(group, []).append(place)
        pieces = [self._tensors[group][np.array(own)] if group else _constant(own) for group, own in by_group.items()]
        return Tensor.join(pieces)[np.argsort([place for own in places.values() for place in own])]


def _constant(values: list[float]) -> Tensor:
    return Tensor.of(values) if len(set(values)) > 1 else Tensor.of(values[0]).stretched(len(values), 1)
