"""Keeps a stored config plain data: `${` in it is text, and no key names code to run."""

import re
from collections.abc import Callable
from typing import Any

from agentlab.support.errors import UserError

# An odd number of backslashes makes the opening plain text, and each pair stands for one backslash.
OPENING = re.compile(r"(\\*)\$\{")


def escaped(tree: Any) -> Any:
    """Plain values, or a tree of them, as a Hydra config must hold them to mean just that."""
    return each_text(tree, lambda text: OPENING.sub(lambda found: found[1] * 2 + "\\${", text))


def unescaped(tree: Any, origin: str) -> Any:
    """The reverse of `escaped`. Refuses a real interpolation, naming `origin` as the file that holds it."""

    def plain(found: re.Match[str]) -> str:
        if len(found[1]) % 2 == 0:
            raise UserError(
                f"{origin} holds an interpolation or resolver ({found.string}). A run holds plain values; remove it."
            )
        return found[1][: len(found[1]) // 2] + "${"

    return each_text(tree, lambda text: OPENING.sub(plain, text)) if "${" in repr(tree) else tree


def each_text(tree: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested plain values, with `change` applied to every string."""
    if isinstance(tree, dict):
        return {key: each_text(value, change) for key, value in tree.items()}
    if isinstance(tree, list):
        return [each_text(item, change) for item in tree]
    return change(tree) if isinstance(tree, str) else tree


def refuse_code(tree: Any, origin: str) -> None:
    """Refuse callables and interpolations in what was read from the file `origin`.

    Nothing here would call them, but other Hydra tools that open the same file would.
    """
    refuse_callables(tree, origin)
    unescaped(tree, origin)


def refuse_callables(tree: Any, origin: str) -> None:
    """Refuse the keys by which Hydra and logging configs name code to run."""
    if isinstance(tree, dict):
        for key in {"_target_", "()", "class"} & tree.keys():
            raise UserError(f"{origin} names a callable ({key}: {tree[key]}). A run may only name parts; remove it.")
        tree = list(tree.values())
    if isinstance(tree, list):
        for item in tree:
            refuse_callables(item, origin)
