"""Reads a run's lesion scan."""

from types import SimpleNamespace
from typing import Any

from agentlab.support.files import read_arrays


def read_scan(run: Any) -> Any:
    if not (run.folder / "scan.npz").exists():
        return None
    saved = read_arrays(run.folder / "scan.npz")
    lists = {key: saved[key].tolist() for key in ("units", "behaviours", "conditions")}
    return SimpleNamespace(**lists, effects=saved["effects"])
