"""Keeps `${` as plain text inside a config, where it would otherwise begin an interpolation."""

import re
from collections.abc import Callable
from typing import Any

from agentlab.support.errors import UserError

# An odd number of backslashes makes the opening plain text, and each pair stands for one backslash.
OPENING = re.compile(r"(\\*)\$\{")


def escaped(tree: Any) -> Any:
    """Plain values, or a tree of them, as a Hydra config must hold them to mean just that."""
    return _each_text(tree, lambda text: OPENING.sub(lambda found: found[1] * 2 + "\\${", text))


def unescaped(tree: Any, origin: str) -> Any:
    """The reverse of `escaped`. Refuses a real interpolation, naming `origin` as the file that holds it."""

    def plain(found: re.Match[str]) -> str:
        if len(found[1]) % 2 == 0:
            raise UserError(
                f"{origin} holds an interpolation or resolver ({found.string}). A run holds plain values; remove it."
            )
        return found[1][: len(found[1]) // 2] + "${"

    return _each_text(tree, lambda text: OPENING.sub(plain, text))


def _each_text(tree: Any, change: Callable[[str], str]) -> Any:
    if isinstance(tree, dict):
        return {key: _each_text(value, change) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_each_text(item, change) for item in tree]
    return change(tree) if isinstance(tree, str) and "${" in tree else tree
