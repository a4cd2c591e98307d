"""`vary`: each agent's own value of some float settings, from a distribution, from a table, or from `init`."""

import copy
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agentlab.config.settings import RunSettings
from agentlab.engine.roster import Roster
from agentlab.engine.streams import fraction, threefry, word
from agentlab.engine.variation import Setting
from agentlab.experiment.fields import FloatField, all_fields, find_field
from agentlab.support import spreadsheets
from agentlab.support.arrays import Array, Arrays, named_under
from agentlab.support.distributions import distribution
from agentlab.support.errors import UserError, choices

_PROBED = np.array([1e-6, 0.02, 0.16, 0.33, 0.5, 0.67, 0.84, 0.98, 1 - 1e-6])  # as quantiles
_KEPT = "vary."


class _Source(NamedTuple):
    """Where a setting's values come from. With neither a table's `column` nor a `quantile` function, the agents
    bring them. Those of a fitted setting are its `usual` value until there are estimates.
    """

    column: Array | None = None
    quantile: Callable[[Array], Array] | None = None
    usual: float | None = None


class Varying:
    """The varied settings of an experiment.

    Attributes:
        settings: One for each player that has each of them.
        unset: A value for each key that is null in the config.
    """

    def __init__(self, run: RunSettings, roster: Roster, kept: Arrays) -> None:
        self.settings: list[Setting] = []
        self.unset: dict[str, float] = {}
        self._sources: list[_Source] = []
        self._roster, self._path, self._rows = roster, run.vary if isinstance(run.vary, Path) else None, 0
        self._columns = self._read(self._path, kept) if self._path else {}
        given = run.vary if isinstance(run.vary, dict) else {}
        for key in sorted({*self._columns, *given, *run.vary_from_init, *run.fit}):
            if key in run.evolve:
                raise UserError(f"{key} is both evolved and varied. Leave it out of evolve or of vary.")
            field = find_field(key, roster, "fit" if key in run.fit else "vary")
            if key in run.fit:
                if key in given or key in self._columns:
                    raise UserError(f"{key} is both fitted and varied. Leave it out of fit or of vary.")
                self._add(field, _Source(usual=field.value or 0.0))
            elif isinstance(spec := given.get(key), dict):
                self._add(field, _Source(quantile=_truncated(field, spec)))
            elif spec is not None or key in self._columns:
                self._add(field, _Source(self._columns[key] if spec is None else _listed(field, spec)))
            else:
                self._add(field, _Source())

    def _add(self, field: FloatField, source: _Source) -> None:
        if source.quantile:
            probes = source.quantile(_PROBED)
        elif source.column is not None:
            probes = np.quantile(source.column, _PROBED.round(2), method="nearest")
            if self._rows not in (0, len(source.column)):
                raise UserError("vary: the lists differ in length. Give each a value for every agent.")
            self._rows = len(source.column)
        else:
            usual = field.value or 0.0
            probes = np.clip(usual + max(abs(usual), 0.1) * np.linspace(-0.3, 0.3, 5), *field.bounds.closed)
        if field.value is None:
            self.unset[field.key] = float(np.median(probes))
        for setting in field.settings(probes.tolist(), bool(self._roster.players)):
            if setting.key in self._roster.brought:
                continue
            if setting.key in (each.key for each in self.settings):
                raise UserError(f"vary: {setting.key} is given twice, for all players and for its own. Keep one.")
            self.settings.append(setting)
            self._sources.append(source)

    def _read(self, path: Path, kept: Arrays) -> Arrays:
        """A run keeps the table's values, and so does not need the file again."""
        if not path.exists() and (columns := named_under(_KEPT, kept)):
            return columns
        table, known = spreadsheets.read_table(path), {key.lower(): key for key in all_fields(self._roster)}
        if table.empty:
            raise UserError(f"{path} has no rows under its header. Give it a row for each agent.")
        columns = {}
        for name in (name for name in table.columns if name.lower() != "agent"):
            if (key := known.get(name.lower())) is None:
                where = spreadsheets.cell_name(table, table.attrs.get("header_row", table.index[0] - 1), name)
                raise UserError(f"{where}: there is no such setting. {choices(name, known.values())}")
            low, high = (field := find_field(key, self._roster, "vary")).bounds.closed
            columns[key] = values = spreadsheets.numbers(table, name)
            for row in table.index[~(np.isfinite(values) & (values >= low) & (values <= high))][:1]:
                cell = table.loc[row, name] or "a blank"
                raise UserError(
                    f"{spreadsheets.cell_name(table, row, name)}: {cell} is not {_allowed(field)}. Change it."
                )
        return columns

    def of_the_agents(self) -> "Varying":
        """Without the environment's settings."""
        own, pairs = copy.copy(self), list(zip(self.settings, self._sources, strict=True))
        own.settings = [setting for setting, _ in pairs if setting.player is not None]
        own._sources = [source for setting, source in pairs if setting.player is not None]
        return own

    def keep(self) -> Arrays:
        return {_KEPT + key: values for key, values in self._columns.items()}

    def count_agents(self, asked: int, exactly: bool = False) -> int:
        """A table has a row for each agent, so it says how many there are, unless fewer are asked for."""
        if exactly and self._rows not in (0, asked):
            raise UserError(
                f"vary has values for {self._rows} agents, and the data have {asked} people. Give each one."
            )
        if asked > self._rows > 0:
            raise UserError(f"vary has values for {self._rows} agents, not for {asked}. Give agents={self._rows}.")
        return self._rows if asked == 1 and self._rows else asked

    def values(self, keys: Array, numbers: Array, brought: Arrays) -> list[Array]:
        """For each of `settings`, the values of some agents.

        Args:
            keys: The two words that key each one's draws.
            numbers: Their numbers, which are their rows in a table.
            brought: What they have from an earlier run, by key.
        """
        found = []
        for setting, (column, quantile, usual) in zip(self.settings, self._sources, strict=True):
            if quantile:
                found.append(quantile(fraction(threefry(keys[0], keys[1], word(setting.key), 0)) + 2.0**-54))
            elif column is not None:
                found.append(column[numbers % len(column)])
            elif setting.key in brought:
                found.append(brought[setting.key])
            elif usual is not None:
                found.append(np.full(numbers.shape, usual))
            else:
                raise UserError(f"These agents bring no values of {setting.key}. Leave it out of vary_from_init.")
        return found


def _allowed(field: FloatField) -> str:
    low, high, low_is_open, high_is_open = field.bounds
    ends = [f"{'above' if low_is_open else 'at least'} {low:g}"] * bool(np.isfinite(low))
    ends += [f"{'below' if high_is_open else 'at most'} {high:g}"] * bool(np.isfinite(high))
    return f"a number{' of ' * bool(ends)}{' and '.join(ends)}".replace("of above", "above").replace(
        "of below", "below"
    )


def _listed(field: FloatField, given: list[float]) -> Array:
    low, high = field.bounds.closed
    if not given or not all(low <= value <= high for value in given):
        raise UserError(f"vary: each value of {field.key} must be {_allowed(field)}. Give one for every agent.")
    return np.array(given)


def _truncated(field: FloatField, spec: dict[str, list[float]]) -> Callable[[Array], Array]:
    named = tuple((name, tuple(arguments)) for name, arguments in spec.items())
    return _quantile_function(field.key, named, *field.bounds.closed)


@lru_cache(256)
def _quantile_function(
    key: str, spec: tuple[tuple[str, tuple[float, ...]], ...], low: float, high: float
) -> Callable[[Array], Array]:
    """Of the distribution's share within the bounds, so that no agents pile up on one."""
    whole = distribution(dict(spec), key, low, high, "vary")
    first, last = whole.cdf([np.nextafter(low, -np.inf), high])
    return lambda share: whole.ppf(np.minimum(first + share * (last - first), 1 - 2.0**-53)).clip(low, high)
