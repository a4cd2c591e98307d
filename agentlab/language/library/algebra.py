"""NumPy's linear algebra, for the small matrices of a model."""

import operator
from functools import cache

import numpy as np

from agentlab.language.intrinsics import Numbers, cannot_compile, require, stacked, type_of
from agentlab.language.library.registry import stands_in_for


def _of_vectors(a: Numbers, b: Numbers) -> Numbers:
    require(len(a) == len(b), "a product of arrays needs two axes of one length, not {}", len(b))
    total = type_of(a, b)(0)
    for index in range(len(a)):
        total = np.add(total, np.multiply(a[index], b[index]))
    return total


def matmul(a: Numbers, b: Numbers) -> Numbers:
    a, b = np.asarray(a), np.asarray(b)
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        cannot_compile("it uses @ on a single number")
    if b.ndim > 2:  # the leading axes are stacks of matrices, and broadcast
        if a.ndim != b.ndim:
            return stacked(a @ each for each in b) if a.ndim < b.ndim else stacked(each @ b for each in a)
        count = len(b) if len(a) == 1 else len(a)
        pairs = zip(np.broadcast_to(a, (count, *a.shape[1:])), np.broadcast_to(b, (count, *b.shape[1:])), strict=True)
        return stacked(left @ right for left, right in pairs)
    if a.ndim > 1:
        return stacked(row @ b for row in a)
    return _of_vectors(a, b) if b.ndim == 1 else stacked(_of_vectors(a, column) for column in b.T)


def dot(a: Numbers, b: Numbers) -> Numbers:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(a, b)
    return stacked(np.dot(row, b) for row in a) if np.ndim(a) > 1 and np.ndim(b) > 2 else matmul(a, b)


def dense(out: Numbers, bias: Numbers, weights: Numbers, inputs: Numbers, *second: Numbers) -> None:
    out[:] = bias + weights @ inputs + (second[0] @ second[1] if second else 0)


@stands_in_for(np.outer)
def _outer(a: Numbers, b: Numbers) -> Numbers:
    return np.ravel(a)[:, None] * np.ravel(b)


@stands_in_for(np.cross)
def _cross(a: Numbers, b: Numbers) -> Numbers:
    (x, y, z), (u, v, w) = np.moveaxis(a, -1, 0), np.moveaxis(b, -1, 0)
    if type_of(a, b) is bool:
        cannot_compile("it takes a cross product of truth values")
    return np.stack([y * w - z * v, z * u - x * w, x * v - y * u], -1)


@cache
def _plan_of_sum(subscripts: str, ranks: tuple[int, ...]) -> Numbers:
    """For each operand, an order of its axes and the axes to add. Then how many letters there are, and are kept."""
    given, arrow, kept = subscripts.replace(" ", "").partition("->")
    terms, letters = given.split(","), sorted(set(given) - {","})
    kept = kept if arrow else "".join(letter for letter in letters if given.count(letter) == 1)
    np.einsum(subscripts, *(np.empty((1,) * rank) for rank in ranks))
    if "." in subscripts or any(len(set(term)) < len(term) for term in terms):
        raise ValueError("np.einsum compiles without an ellipsis, and with no letter twice in an operand")
    order = [*kept, *(letter for letter in letters if letter not in kept)]
    axes = [tuple(term.index(letter) for letter in order if letter in term) for term in terms]
    added = [tuple(place for place, letter in enumerate(order) if letter not in term) for term in terms]
    return tuple(zip(axes, added, strict=True)), len(order), len(kept)


@stands_in_for(np.einsum)
def _einsum(subscripts: str, /, *operands: Numbers) -> Numbers:
    placings, letters, kept = _plan_of_sum(subscripts, tuple(np.ndim(each) for each in operands))
    if type_of(*operands) is bool or len(operands) < 2:
        cannot_compile("it gives np.einsum truth values, or one array, of which it may give a view")
    product = 1
    for operand, (axes, added) in tuple(zip(operands, placings, strict=True)):
        product = product * np.expand_dims(np.transpose(operand, axes), added)
    return np.sum(product, tuple(range(kept, letters)))


@stands_in_for(np.convolve)
def _convolve(a: Numbers, v: Numbers, mode: str = "full") -> Numbers:
    if mode not in ("full", "same", "valid") or np.ndim(a) != 1 or np.ndim(v) != 1:
        cannot_compile("it convolves tables, or in no known mode")
    long, short = (np.asarray(a), np.asarray(v)) if len(a) >= len(v) else (np.asarray(v), np.asarray(a))
    require(len(short) > 0, "np.convolve needs arrays that are not empty")
    full: Numbers = np.zeros(len(a) + len(v) - 1, type_of(a, v))
    for shift in range(len(short)):
        for index in range(len(long)):
            full[shift + index] = np.add(full[shift + index], np.multiply(short[shift], long[index]))
    if mode == "same":
        return full[(len(short) - 1) // 2 :][: len(long)]
    return full if mode == "full" else full[len(short) - 1 : len(long)]


def _sides(a: Numbers) -> tuple[int, int]:
    if np.ndim(a) != 2:
        cannot_compile("it uses other than one matrix where it needs one")
    return len(a), len(a[0])


@stands_in_for(np.diagonal)
def _diagonal(a: Numbers) -> Numbers:
    count, table = min(_sides(a)), np.asarray(a)
    return np.broadcast_to(stacked(table[index, index] for index in range(count)), count)  # which cannot be written


@stands_in_for(np.trace)
def _trace(a: Numbers) -> Numbers:
    return np.sum(np.diagonal(a))


@stands_in_for(np.diag)
def _diag(v: Numbers) -> Numbers:
    if np.ndim(v) != 1:
        return np.diagonal(v)
    out: Numbers = np.zeros((len(v), len(v)), type_of(v))
    np.fill_diagonal(out, v)
    return out


@stands_in_for(np.fill_diagonal)
def _fill_diagonal(a: Numbers, val: Numbers) -> None:
    values = np.array(np.ravel(val))
    for index in range(min(_sides(a))):
        a[index, index] = values[index % len(values)]


def _distance_from_diagonal(m: Numbers) -> Numbers:
    rows, columns = np.shape(m)[-2:]
    return np.arange(columns) - np.arange(rows)[:, None]


@stands_in_for(np.triu)
def _triu(m: Numbers, k: int = 0) -> Numbers:
    return np.where(_distance_from_diagonal(m) >= operator.index(k), m, False)


@stands_in_for(np.tril)
def _tril(m: Numbers, k: int = 0) -> Numbers:
    return np.where(_distance_from_diagonal(m) <= operator.index(k), m, False)


def _eliminate(a: Numbers, b: Numbers) -> tuple[Numbers, float]:
    """Gaussian elimination with partial pivoting: `a` as a triangle with `b` beside it, and the determinant."""
    size, columns = _sides(a)
    require(size == columns == len(b), "the matrix must be square, and as high as the right-hand side")
    table, determinant = np.asarray(np.concatenate([a, b], 1), float), 1.0
    for column in range(size):
        for row in range(column + 1, size):  # swapping by selection keeps the indices alike in all trials
            swaps = abs(table[row, column]) > abs(table[column, column])
            upper, lower = table[column].copy(), table[row].copy()
            table[column], table[row] = np.where(swaps, lower, upper), np.where(swaps, upper, lower)
            determinant = -determinant if swaps else determinant
        pivot = table[column, column]
        determinant *= pivot
        for row in range(column + 1, size):
            table[row] -= (0.0 if pivot == 0 else table[row, column] / pivot) * table[column]
    return table, determinant


@stands_in_for(np.linalg.det)
def _det(a: Numbers) -> float:
    return _eliminate(a, np.zeros((len(a), 0)))[1]


@stands_in_for(np.linalg.solve)
def _solve(a: Numbers, b: Numbers) -> Numbers:
    if np.ndim(b) not in (1, 2):
        cannot_compile("it solves a stack of systems")
    table, size = _eliminate(a, np.reshape(b, (len(b), -1)))[0], len(a)
    solution = table[:, size:]
    for row in range(size - 1, -1, -1):
        require(table[row, row] != 0, "the matrix is singular")
        for later in range(row + 1, size):
            solution[row] -= table[row, later] * solution[later]
        solution[row] /= table[row, row]
    return np.array(solution[:, 0] if np.ndim(b) == 1 else solution)


@stands_in_for(np.linalg.inv)
def _inv(a: Numbers) -> Numbers:
    return np.linalg.solve(a, np.eye(len(a)))


@stands_in_for(np.linalg.matrix_power)
def _matrix_power(a: Numbers, n: int) -> Numbers:
    size, columns = _sides(a)
    if size != columns or not isinstance(n, int) or n < 2:
        cannot_compile("it takes a power of a matrix that is not square, or a power that is below 2 or varies")
    power = np.asarray(a)
    for _ in range(n - 1):
        power = power @ np.asarray(a)
    return power


@stands_in_for(np.corrcoef)
def _corrcoef(x: Numbers, y: Numbers = None) -> Numbers:
    rows = np.asarray(x if y is None else np.vstack([x, y]), float)
    if _sides(rows)[0] < 2:
        cannot_compile("it correlates one row")
    centred = rows - np.mean(rows, 1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1)
    return np.clip(centred @ centred.T / lengths[:, None] / lengths, -1, 1)
