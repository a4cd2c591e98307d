"""Writes sections as one self-contained page, and each figure and table as files of its own."""

import base64
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agentlab.report.content import Chart, Section
from agentlab.support.files import write_text
from agentlab.support.tables import Table
from agentlab.support.templating import render

_LONG_TABLE = 25
_OURS = re.compile(r"\d{2,}-[a-z0-9-]*\.(svg|png|csv)")


def write_page(folder: Path, name: str, title: str, sections: Sequence[Section]) -> Path:
    """Writes NAME.html and NAME/ in `folder`."""
    files = folder / name
    if files.is_symlink():
        files.unlink()
    files.mkdir(exist_ok=True)
    for stale in files.iterdir():
        if _OURS.fullmatch(stale.name):
            stale.unlink()
    count = 0
    shown: list[tuple[str, list[dict[str, Any]]]] = []
    for section in sections:
        shown.append((section.title, []))
        for item in section.items:
            if isinstance(item, str):
                shown[-1][1].append({"text": item})
                continue
            count += 1
            stem = files / f"{count:02d}-{'-'.join(re.findall('[a-z0-9]+', item.title.lower()))[:70]}"
            details = _save_table(item, stem) if isinstance(item, Table) else _save_chart(item, stem)
            shown[-1][1].append({"title": item.title, "note": item.note, "file": f"{name}/{stem.name}"} | details)
    write_text(folder / f"{name}.html", render("report.html", title=title, sections=shown))
    return folder / f"{name}.html"


def _save_table(table: Table, stem: Path) -> dict[str, Any]:
    write_text(stem.with_suffix(".csv"), table.csv())
    return {"columns": table.columns, "rows": table.cells(), "folded": len(table.rows) > _LONG_TABLE}


def _save_chart(chart: Chart, stem: Path) -> dict[str, Any]:
    chart.figure.savefig(stem.with_suffix(".png"), dpi=130)
    chart.figure.set_layout_engine("none")  # the layout is the slow part, and is done
    drawing = io.BytesIO()
    chart.figure.savefig(drawing, format="svg", metadata={"Date": None})
    stem.with_suffix(".svg").write_bytes(drawing.getvalue())
    return {"svg": base64.b64encode(drawing.getvalue()).decode()}
