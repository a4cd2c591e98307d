"""How slow preparations, such as compiling, tell whoever is watching."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _unwatched(text: str, total: int | None) -> Iterator[Advance]:
    yield lambda: None


_listener: ContextVar[Listener] = ContextVar("listener", default=_unwatched)


def activity(text: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Show `text` for the length of a `with` block. Call what it gives after each of `total` steps."""
    return _listener.get()(text, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send each `activity` to `listener` for the length of a `with` block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
