"""Numbers as text, with no more digits than they deserve."""

import math

_SMALLEST_PLAIN = 0.001


class PValue(float):
    """A p-value in a table. People see "< 0.001" for a tiny one, and a CSV file keeps the number."""

    def __str__(self) -> str:
        return "–" if math.isnan(self) else "< 0.001" if self < _SMALLEST_PLAIN else f"{self:.3f}"


def p_text(p: float) -> str:
    """A p-value for a sentence or a figure."""
    text = str(PValue(p))
    return f"p {text}" if text.startswith("<") else f"p = {text}"


class Size(float):
    """A standardised effect in a table. People see one decimal, which is all that a few seeds can fix."""

    def __str__(self) -> str:
        return "–" if math.isnan(self) else with_decimals(self, 1)


def rounded(value: float) -> str:
    """A number whose precision is unknown: four significant digits, or three below 1."""
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}"
    if abs(value) < _SMALLEST_PLAIN:
        return f"{value:.2e}"
    text = with_decimals(value, decimals(value, 4 if abs(value) >= 1 else 3))
    return text.rstrip("0").rstrip(".") if "." in text else text


def decimals(value: float, significant: int) -> int:
    """The decimal places that show so many significant digits of `value`, which is finite and not zero."""
    return max(significant - 1 - math.floor(math.log10(abs(value))), 0)


def with_decimals(value: float, places: int) -> str:
    """`value` to a fixed number of places, and never as -0."""
    return f"{value:z,.{places}f}"
