"""The names in a run folder other than its results, and finding such folders."""

import re
from pathlib import Path

CONFIG, OVERRIDES, CHOICES = ".hydra/config.yaml", ".hydra/overrides.yaml", ".hydra/hydra.yaml"
PROVENANCE, LEASE = ".hydra/provenance.json", ".hydra/lease"
METRICS, KEPT, SCAN = "metrics.csv", "kept.npz", "scan.npz"
SOURCES = "sources"


def find_runs(folder: Path) -> list[Path]:
    """The folder itself if it is a run, or else the runs below it, in natural order."""
    if (folder / CONFIG).is_file():
        return [folder]
    children = [child for child in folder.glob("[!.]*") if child.is_dir() and not child.is_symlink()]
    children.sort(key=lambda child: re.sub(r"\d+", lambda digits: digits[0].zfill(12), child.name))
    return [run for child in children for run in find_runs(child)]
