"""NumPy's functions that make, join, reshape and index arrays."""

from typing import Any

import numpy as np

from agentlab.language.library.registry import cannot_compile, stands_in_for


@stands_in_for(np.flatnonzero)
def _flatnonzero(a: Any) -> Any:
    flat = np.ravel(a)
    return np.array([index for index in range(len(flat)) if flat[index]], int)


@stands_in_for(np.nonzero)
def nonzero(a: Any) -> Any:
    return (_flatnonzero(a),) if np.ndim(a) == 1 else cannot_compile("it lists the places in a table")


@stands_in_for(np.roll)
def _roll(a: Any, shift: int) -> Any:
    flat = np.ravel(a)
    return flat[(np.arange(len(flat)) - shift) % len(flat)].reshape(np.shape(a))


@stands_in_for(np.concatenate, np.hstack)
def _concatenate(arrays: Any) -> Any:
    if any(np.ndim(each) > 1 for each in arrays):
        cannot_compile("it joins tables")
    items: list[float] = []
    for each in tuple(arrays):
        items.extend(np.ravel(each))
    return np.array(items)


@stands_in_for(np.append)
def _append(arr: Any, values: Any) -> Any:
    return np.array([*np.ravel(arr), *np.ravel(values)])


@stands_in_for(np.stack)
def _stack(arrays: Any) -> Any:
    return np.array(arrays)


@stands_in_for(np.ravel)
def _ravel(a: Any) -> Any:
    return np.reshape(np.array([a]) if np.ndim(a) == 0 else a, (-1,))


@stands_in_for("flatten")
def _flatten(a: Any) -> Any:
    return np.copy(np.ravel(a))


@stands_in_for("reshape")
def _reshape(a: Any, *shape: Any) -> Any:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape)


@stands_in_for("astype")
def _astype(a: Any, dtype: Any) -> Any:
    return np.array(a, dtype)


@stands_in_for("fill")
def _fill(a: Any, value: float) -> None:
    a[...] = value


@stands_in_for("tolist")
def _tolist(a: Any) -> Any:
    return [_tolist(row) for row in a] if np.ndim(a) else a


@stands_in_for("item")
def _item(a: Any) -> Any:
    (only,) = np.ravel(a)
    return only


@stands_in_for(np.unravel_index)
def _unravel_index(indices: Any, shape: Any) -> Any:
    return divmod(indices, shape[1]) if len(shape) == 2 else cannot_compile("it unravels an index of over two axes")


@stands_in_for(np.linspace)
def _linspace(start: float, stop: float, num: int = 50, endpoint: bool = True) -> Any:
    return start + np.arange(num) * ((stop - start) / max(num - endpoint, 1))


@stands_in_for(np.tile)
def _tile(a: Any, reps: int) -> Any:
    return np.concatenate([a] * reps)


@stands_in_for(np.repeat)
def _repeat(a: Any, repeats: int) -> Any:
    return np.ravel(a)[np.arange(np.size(a) * repeats) // repeats]


@stands_in_for(np.flip)
def _flip(m: Any) -> Any:
    return np.ravel(m)[::-1].reshape(np.shape(m))


@stands_in_for(np.atleast_1d)
def _atleast_1d(a: Any) -> Any:
    return np.asarray(a) if np.ndim(a) else np.array([a])


@stands_in_for(np.vstack)
def _vstack(tup: Any) -> Any:
    return np.array(tup) if all(np.ndim(each) == 1 for each in tup) else cannot_compile("it joins tables")


def put_where(a: Any, mask: Any, value: Any) -> None:
    if np.ndim(value) == 0 and np.shape(mask) == np.shape(a):
        a[...] = np.where(mask, value, a)
    else:
        assert len(mask) == len(a), "a mask must be as long as its array"
        put_at(a, np.nonzero(mask)[0], value)


def put_at(a: Any, indices: Any, value: Any) -> None:
    if np.ndim(a) > 1 or np.ndim(indices) > 1:
        cannot_compile("it indexes a table with an array")
    values = np.zeros_like(indices) + value
    for place in range(len(indices)):
        a[indices[place]] = values[place]
