"""Writes sections as one self-contained page, and each figure and table as files of its own."""

import base64
import re
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from agentlab.report.content import Chart, Section
from agentlab.support.files import replacing, replacing_folder
from agentlab.support.tables import Table
from agentlab.support.templating import render

_LONG_TABLE = 25
_OURS = re.compile(r"\d{2,}-[a-z0-9-]*\.(svg|png|pdf|csv|tex)")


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
            for section in sections
            if section.items
        ]
        new_page.write(render("report.html", title=title, folder=name, sections=shown).encode())
    return page


def _ours_in(files: Path) -> Any:
    return lambda parent, names: list(filter(_OURS.fullmatch, names)) if Path(parent) == files else []


def _save(item: Chart | Table | str, files: Path, numbers: "count[int]") -> dict[str, Any]:
    if isinstance(item, str):
        return {"text": item}
    stem = files / f"{next(numbers):02d}-{'-'.join(re.findall('[a-z0-9]+', item.title.lower()))[:70]}"
    details = _save_table(item, stem) if isinstance(item, Table) else _save_chart(item, stem)
    return {"title": item.title, "note": item.note, "file": stem.name} | details


def _save_table(table: Table, stem: Path) -> dict[str, Any]:
    stem.with_suffix(".csv").write_bytes(table.csv().encode())
    stem.with_suffix(".tex").write_bytes(table.latex().encode())
    return {"columns": table.columns, "rows": table.cells(), "folded": len(table.rows) > _LONG_TABLE}


def _save_chart(chart: Chart, stem: Path) -> dict[str, Any]:
    chart.figure.savefig(stem.with_suffix(".png"), dpi=150)
    chart.figure.set_layout_engine(None)  # the layout is the slow part, and is done
    chart.figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    chart.figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
    return {"svg": base64.b64encode(stem.with_suffix(".svg").read_bytes()).decode()}
