"""Names for files and folders that give away nothing of the machine that they are on."""

import re
from collections import Counter
from collections.abc import Iterable

_ROOT = r"(?:/|~[/\\]|[A-Za-z]:[/\\]|\\\\)"
# Folders may hold spaces, so a path in a sentence runs to its last separator before the next punctuation.
_FOLDERS_IN_TEXT = re.compile(rf"(?<![\w/\\.:]){_ROOT}[^\s/\\](?:[^\n'\",;:()=]*[^\s'\",;:()=])?[/\\]")


def is_absolute(value: object) -> bool:
    """Whether `value` is an absolute path on any system. A run may have been made on another."""
    return isinstance(value, str) and re.match(_ROOT, value) is not None


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path, its end: as few folders as it takes to tell it from the others."""
    steps = {path: tuple(re.findall(r"[^/\\]+", path)) or (path,) for path in paths}
    ends = Counter(own[-depth:] for own in set(steps.values()) for depth in range(1, len(own) + 1))
    return {
        path: "/".join(next((own[-depth:] for depth in range(1, len(own)) if ends[own[-depth:]] == 1), own))
        for path, own in steps.items()
    }


def without_folders(text: str) -> str:
    """`text` with each absolute path cut down to its last name."""
    return _FOLDERS_IN_TEXT.sub("", text)
