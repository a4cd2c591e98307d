"""Sets a table in LaTeX so that it fits the text block of an A4 article. Lengths are in points, at \\footnotesize."""

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pylatexenc.latexencode import UnicodeToLatexEncoder

ROOM = 340.0
_GAP, _LINES_ON_A_PAGE = 6.0, 50
_NARROW_TEXT, _ROOM_FOR_KEYS = 60.0, 170.0
# A line may break after a space, after a mark inside a name, and anywhere in a very long word.
_PIECE = re.compile(r"(?:[^ ._/,-]|(?<=\d)[.,](?=\d)){0,10}(?:[._/,-](?!\d))? ?|.")
_CAPITAL = 7.2
_LETTERS = {
    letter: width
    for letters, width in {"abcdefghjknopqrstuvxyz": 4.8, "0123456789": 4.3, " .,:;[]il": 2.9, "MW…": 8.8}.items()
    for letter in letters
}

Cells = Sequence[Sequence[str]]


@lru_cache(4096)
def _width(text: str) -> float:
    """A little more than the text takes in Computer Modern."""
    return sum(_LETTERS.get(letter, _CAPITAL) for letter in text)


def _pieces(text: str) -> list[str]:
    return [piece for piece in _PIECE.findall(" ".join(text.split())) if piece]


def column_widths(header: Sequence[str], cells: Cells, numeric: Sequence[bool], keys: int) -> list[tuple[float, float]]:
    """For each column, with its gap: the least width that it can be folded to, and its width unfolded."""
    widths = []
    for index, title in enumerate(header):
        body = {row[index] for row in cells}
        full = max(map(_width, {title, *body}))
        unbroken = [*_pieces(title), *(body if numeric[index] else (each for text in body for each in _pieces(text)))]
        # Long text in a narrow column would make a row taller than the page.
        readable = 0 if numeric[index] else min(full, max(_NARROW_TEXT, full / 12), _ROOM_FOR_KEYS / max(keys, 1))
        widths.append((max([readable, *map(_width, unbroken)]) + _GAP, full + _GAP))
    return widths


def tabulars(
    header: Sequence[str],
    cells: Cells,
    numeric: Sequence[bool],
    widths: Sequence[tuple[float, float]],
    blocks: Sequence[Sequence[int]],
) -> str:
    """A `tabular` for each of the `blocks` of columns, and for each page of its rows."""
    lines = [rf"{{\footnotesize\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}"]
    for block in blocks:
        spare = max(ROOM - sum(widths[column][0] for column in block), 0)
        share = min(spare / (sum(widths[column][1] - widths[column][0] for column in block) or 1), 1)
        given = {column: (1 - share) * widths[column][0] + share * widths[column][1] - _GAP for column in block}
        kinds = "".join("r" if numeric[column] else "l" for column in block)
        for page in _pages(cells, given):
            rows = [_row(row, given, numeric) for row in (header, *page)]
            lines += [rf"\noindent\begin{{tabular}}{{{kinds}}}", r"\toprule", rows[0], r"\midrule", *rows[1:]]
            lines += [r"\bottomrule", r"\end{tabular}\par\medskip"]
    return "\n".join([*lines, "}\n"])


def _pages(cells: Cells, given: dict[int, float]) -> list[list[Sequence[str]]]:
    pages: list[list[Sequence[str]]] = [[]]
    used = 0
    for row in cells:
        folds = max(_width(row[column]) / (width + 0.01) for column, width in given.items())
        height = math.ceil(1.4 * folds) if folds > 1 else 1
        if pages[-1] and used + height > _LINES_ON_A_PAGE:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += height
    return pages


def _row(row: Sequence[str], given: dict[int, float], numeric: Sequence[bool]) -> str:
    found = []
    for column, width in given.items():
        if _width(row[column]) <= width + 0.01:
            found.append(_escaped(" ".join(row[column].split())))
        else:
            text = r"\allowbreak{}".join(map(_escaped, _pieces(row[column]))).replace(r" \allowbreak{}", " ")
            side = r"\raggedleft" if numeric[column] else r"\raggedright"
            found.append(rf"\parbox[t]{{{width:.0f}pt}}{{{side} {text}\strut}}")
    # The braces keep a cell that begins with [ or * from being read as an option of the line break before it.
    return "{}" + " & ".join(found) + r" \\"


@lru_cache(4096)
def _escaped(text: str) -> str:
    text = re.sub(r"(?<![\w.-])-(?=\d)", "−", text)
    if re.fullmatch(r"[\d−.,\[\] ]*", text):  # most cells, which need not go through the encoder's slow loop
        return text.replace("−", "$-$")
    return _encoder().unicode_to_latex(text)


@cache
def _encoder() -> "UnicodeToLatexEncoder":
    from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

    signs = {ord("−"): "$-$", ord("|"): r"\textbar{}"}
    rules = [UnicodeToLatexConversionRule(RULE_DICT, signs), "defaults"]
    return UnicodeToLatexEncoder(conversion_rules=rules, unknown_char_warning=False)
