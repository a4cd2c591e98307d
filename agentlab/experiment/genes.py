"""`evolve=[...]`: float settings as genes, each of which is one more weight in a row."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.roster import Roster
from agentlab.engine.variation import Setting
from agentlab.experiment.fields import find_field
from agentlab.support.errors import UserError

# A weight moves this far while its setting goes from one bound to the other. Further out, the setting turns back, so
# that a search can reach a bound and is never stuck beyond it.
_SPAN = 5.0


class Gene(NamedTuple):
    key: str
    low: float
    high: float
    start: float  # the config's value
    settings: list[Setting]  # each player's

    def value(self, weight: Any) -> Any:
        share = 1 - np.abs((0.5 + np.asarray(weight, float) / _SPAN) % 2 - 1)
        return np.minimum(self.low + share * (self.high - self.low), self.high)

    def weight(self, value: Any) -> Any:
        return ((value - self.low) / (self.high - self.low) - 0.5) * _SPAN


def find_genes(keys: Sequence[str], roster: Roster) -> list[Gene]:
    """Refuses, by name, a key that cannot be a gene. A seat with an `init` of its own has none."""
    genes = []
    for key in sorted(set(keys)):
        field = find_field(key, roster, "evolve")
        low, high, low_is_open, high_is_open = field.bounds
        if field.kind in ("environment", "control"):
            raise UserError(
                f"evolve: {key} is not the agent's. Name settings of an affect, the body or the controller."
            )
        if field.value is None:
            raise UserError(f"evolve: {key} is not a float setting with a value. Give it one to start from.")
        if not (math.isfinite(low - high) and low < high):
            raise UserError(f"evolve: {key} is unbounded. Give its Field both bounds, as in Field(0.5, ge=0, le=1).")
        margin = 1e-6 * (high - low)
        low, high = low + margin * low_is_open, high - margin * high_is_open
        settings = field.settings(np.linspace(low, high, 7).tolist(), bool(roster.players))
        if settings := [each for each in settings if roster.seats[each.player or 0].fixed is None]:
            genes.append(Gene(key, low, high, field.value, settings))
    return genes
