"""A run folder: making one, and reading one. Reading never executes anything from it."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock, Timeout

from agentlab.config.compose import Recipe
from agentlab.config.schema import Config, refuse_code
from agentlab.experiment.lab import Lab
from agentlab.experiment.weights import identify, read_champions
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays, write_text

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = 1
CONFIG, RESULT, METRICS = ".hydra/config.yaml", "result.json", "metrics.csv"
CHAMPION, POPULATION, TEST, HISTORY = "champion.npz", "population.npz", "test.npz", "history.npz"
_MAX_TEXT_BYTES = 1_000_000
_PlainLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _PlainDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def claim(wanted: Path, exact: bool) -> Path:
    """Take a folder that holds no run: `wanted`, or unless `exact` the next free name after it."""
    for number in itertools.count(1):
        folder = wanted if number == 1 else wanted.with_name(f"{wanted.name}-{number}")
        if not (find_runs(folder) or (folder / RESULT).exists() or (folder / METRICS).exists()):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                (folder / ".hydra").mkdir()
            except FileExistsError:
                pass
            else:
                return folder
        if exact:
            break
    raise UserError(f"{wanted} already holds a run. Choose another folder, or continue it with `agentlab resume`.")


def write_yaml(path: Path, value: Any) -> None:
    write_text(path, yaml.dump(value, Dumper=_PlainDumper, sort_keys=False, allow_unicode=True))


def write_recipe(folder: Path, recipe: Recipe, lab: Lab | None = None) -> None:
    write_yaml(folder / ".hydra/overrides.yaml", recipe.overrides)
    write_yaml(folder / ".hydra/hydra.yaml", {"hydra": {"runtime": {"choices": recipe.choices}}})
    write_yaml(folder / CONFIG, recipe.config)  # last, because it marks the folder as a run


def write_result(folder: Path, result: dict[str, Any]) -> None:
    write_text(folder / RESULT, json.dumps({"format": FORMAT} | result, indent=2, allow_nan=False) + "\n")


def find_runs(folder: Path) -> list[Path]:
    """The folder itself if it is a run, or else the runs below it, in natural order."""
    if (folder / CONFIG).is_file():
        return [folder]
    children = [child for child in folder.glob("[!.]*") if child.is_dir() and not child.is_symlink()]
    children.sort(key=lambda child: re.sub(r"\d+", lambda digits: digits[0].zfill(12), child.name))
    return [run for child in children for run in find_runs(child)]


def open_runs(*folders: Path) -> list["Run"]:
    runs: dict[Path, Run] = {}
    for folder in folders:
        if not (found := find_runs(folder)):
            raise UserError(f"{folder} holds no run. Give the folder that a run or sweep printed when it ended.")
        runs |= {path.resolve(): Run(path) for path in found}
    return list(runs.values())


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    # The short wait outlasts another process's look at the status.
    lock = FileLock(folder / ".hydra/lock", timeout=1)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is working on {folder}. Wait for it, or stop it first.") from None
    try:
        yield
    finally:
        lock.release()


class Run:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        if not (self.folder / CONFIG).is_file():
            hint = "Name one run inside it." if find_runs(self.folder) else "Check the path."
            raise UserError(f"{self.folder} is not a run folder. {hint}")
        self.result: dict[str, Any] = self._read(RESULT, dict) if (self.folder / RESULT).exists() else {}
        if self.result and self.result.get("format") != FORMAT:
            raise UserError(f"{self.folder} has format {self.result.get('format')}, not {FORMAT}. Upgrade agentlab.")
        self.config: Config = self._read(CONFIG, dict)
        self.overrides = [str(override) for override in self._read(".hydra/overrides.yaml", list)]
        hydra = self._read(".hydra/hydra.yaml", dict)
        refuse_code(self.config, str(self.folder / CONFIG))
        refuse_code(hydra, str(self.folder / ".hydra/hydra.yaml"))
        self.choices: dict[str, str] = hydra.get("hydra", {}).get("runtime", {}).get("choices", {})

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, status={self.status!r})"

    @property
    def status(self) -> str:
        """As in result.json, except `pending` before the start, and `interrupted` if its process is gone."""
        status = str(self.result.get("status", "pending"))
        if status != "running":
            return status
        try:
            with FileLock(self.folder / ".hydra/lock", timeout=0):
                return "interrupted"
        except (Timeout, OSError):
            return status

    @property
    def score(self) -> float | None:
        return self.result.get("score")

    @property
    def test(self) -> dict[str, float]:
        return {key: float("nan") if value is None else value for key, value in self.result.get("test", {}).items()}

    @cached_property
    def metrics(self) -> "DataFrame":
        import pandas as pd

        path = self.folder / METRICS
        if not path.exists() or not path.stat().st_size:
            return pd.DataFrame(columns=["generation", "best", "mean"])
        try:
            metrics = pd.read_csv(path, encoding="utf-8-sig", dtype=float)
            metrics = metrics.rename(columns=str.lower).dropna(subset=["best", "mean"])
            return metrics.astype({metrics.columns[0]: int})
        except (ValueError, KeyError) as error:
            raise UserError(f"{path} is not the comma-separated table of numbers that was written ({error}).") from None

    @cached_property
    def champions(self) -> Array:
        if not (self.folder / CHAMPION).exists():
            raise UserError(f"{self.folder} has no champion yet. Finish it with `agentlab resume`.")
        return read_champions(self.folder / CHAMPION)

    @cached_property
    def test_arrays(self) -> Arrays:
        return read_arrays(self.folder / TEST)

    @cached_property
    def history(self) -> Arrays:
        return read_arrays(self.folder / HISTORY) if (self.folder / HISTORY).exists() else {}

    @cached_property
    def lab(self) -> Lab:
        return Lab(self.config, kept=self.kept)

    @cached_property
    def kept(self) -> Arrays:
        return read_arrays(self.folder / "kept.npz") if (self.folder / "kept.npz").exists() else {}

    @property
    def format(self) -> int:
        return int(self.result.get("format", FORMAT))

    @property
    def fingerprint(self) -> dict[str, str]:
        return self.result.get("fingerprint", {})

    @property
    def lineage(self) -> dict[str, str]:
        return self.result.get("lineage", {})

    @property
    def pooling_key(self) -> str:
        return json.dumps(self.lineage, sort_keys=True)

    @property
    def caveats(self) -> list[str]:
        return []

    @property
    def finished(self) -> "Run | None":
        return self if self.status == "done" else None

    @property
    def merit(self) -> float | None:
        return self.score

    @property
    def origin(self) -> str | None:
        return self.result.get("origin")

    @cached_property
    def champion_id(self) -> str:
        return identify(self.champions)

    def _read(self, name: str, kind: type) -> Any:
        path = self.folder / name
        try:
            if path.stat().st_size > _MAX_TEXT_BYTES:
                raise ValueError("it is over 1 MB")
            text = path.read_text("utf-8-sig")
            if name == RESULT:
                value = json.loads(text)
            elif any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, _PlainLoader)):
                raise ValueError("it uses YAML aliases")
            else:
                value = yaml.load(text, _PlainLoader)
            if not isinstance(value, kind):
                raise ValueError(f"it is not a {kind.__name__}")
        except (OSError, ValueError, yaml.YAMLError) as error:
            reason = " ".join(str(error).split())
            raise UserError(f"Cannot read {path}: {reason}. Restore it from a copy.") from None
        return value
