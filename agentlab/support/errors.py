"""Errors that the command line shows as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Something the user can mend. The message names the cause and the remedy."""


def choices(name: str, known: Iterable[str]) -> str:
    """The sentence that follows a complaint about an unknown `name`."""
    names = sorted(known)
    close = get_close_matches(name, names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."
