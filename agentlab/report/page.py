"""Writes sections as one self-contained page, and each figure and table as files of its own."""

import base64
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from agentlab.report.content import Chart, Section
from agentlab.support.files import replacing, replacing_folder
from agentlab.support.tables import Table
from agentlab.support.templating import render

_LONG_TABLE = 25
_OURS = re.compile(r"\d{2,}-[a-z0-9-]*\.(svg|png|pdf|csv|tex)")
_FORMATS = {
    ".svg": ("SVG", "image/svg+xml"),
    ".png": ("PNG", "image/png"),
    ".pdf": ("PDF", "application/pdf"),
    ".csv": ("CSV", "text/csv;charset=utf-8"),
    ".tex": ("LaTeX", "application/x-tex"),
}
# In letters: what a wide screen holds of a table, a cell's margins, and the least to which text is folded.
_ROOM, _MARGINS, _FOLDED = 135, 3, 18
# A figure shrinks no further than this share of its size, at which its smallest text is 9 pixels high.
_SMALLEST_SHARE, _PIXELS_IN_AN_INCH = 0.85, 96

Item = Chart | Table | str


def write_page(folder: Path, name: str, title: str, sections: Sequence[Section]) -> Path:
    """Write NAME.html and NAME/ in `folder`, and return the page.

    Earlier ones stay until the new ones are complete. Files that a user has put in NAME/ are kept.
    """
    page, files, numbers = folder / f"{name}.html", folder / name, count(1)
    with replacing(page) as new_page, replacing_folder(files) as new_files:
        if files.is_dir() and not files.is_symlink():
            shutil.copytree(files, new_files, symlinks=True, ignore=_ours_in(files), dirs_exist_ok=True)
        shown = [
            (section.title, [_save(item, new_files, numbers) for item in section.items])
            for section in _told_apart(sections)
            if section.items
        ]
        new_page.write(render("report.html", title=title, sections=shown).encode())
    return page


def _ours_in(files: Path) -> Any:
    return lambda parent, names: list(filter(_OURS.fullmatch, names)) if Path(parent) == files else []


def _told_apart(sections: Sequence[Section]) -> list[Section]:
    """A title that several sections use gets that of its section, and one that a section repeats gets a number."""
    titles = [Counter(item.title for item in section.items if not isinstance(item, str)) for section in sections]
    found = []
    for section, own in zip(sections, titles, strict=True):
        items, seen = list[Item](), Counter[str]()
        for item in section.items:
            if not isinstance(item, str):
                seen[title := item.title] += 1
                shared = sum(title in other for other in titles) > 1
                title += f", {seen[title]} of {own[title]}" * (own[title] > 1)
                if shared:
                    title = section.title if section.title.startswith(title) else f"{title} — {section.title}"
                item = replace(item, title=title) if isinstance(item, Table) else item._replace(title=title)
            items.append(item)
        found.append(Section(section.title, items))
    return found


def _save(item: Item, files: Path, numbers: "count[int]") -> dict[str, Any]:
    if isinstance(item, str):
        return {"text": item}
    stem = files / f"{next(numbers):02d}-{'-'.join(re.findall('[a-z0-9]+', item.title.lower()))[:70]}"
    details = _save_table(item, stem) if isinstance(item, Table) else _save_chart(item, stem)
    # The page holds the files too, so that its links work wherever it is sent.
    links = {
        label: (path.name, f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}")
        for suffix, (label, kind) in _FORMATS.items()
        if (path := stem.with_suffix(suffix)).exists()
    }
    return {"title": item.title, "note": item.note, "links": links} | details


def _save_table(table: Table, stem: Path) -> dict[str, Any]:
    stem.with_suffix(".csv").write_bytes(table.csv().encode())
    stem.with_suffix(".tex").write_bytes(table.latex().encode())
    cells, numeric = table.cells(), table.numeric
    lengths = [max((len(row[column]) for row in cells), default=0) for column in range(len(numeric))]
    widths = [
        _MARGINS + max(length if is_number else min(length, _FOLDED), *map(len, title.split(" ")))
        for title, length, is_number in zip(table.columns, lengths, numeric, strict=True)
    ]
    kinds = [
        "number" if is_number else "long" if length > _FOLDED else "word"
        for length, is_number in zip(lengths, numeric, strict=True)
    ]
    layout = {"blocks": table.blocks(widths, _ROOM), "kinds": kinds, "folded": len(cells) > _LONG_TABLE}
    return {"columns": table.columns, "rows": cells, "key_count": table.keys} | layout


def _save_chart(chart: Chart, stem: Path) -> dict[str, Any]:
    chart.figure.savefig(stem.with_suffix(".png"), dpi=150)
    chart.figure.set_layout_engine(None)  # the layout is the slow part, and is done
    chart.figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None}, dpi=200)
    chart.figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None}, dpi=200)
    return {"narrowest": round(_SMALLEST_SHARE * _PIXELS_IN_AN_INCH * chart.figure.get_figwidth())}
