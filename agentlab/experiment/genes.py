"""`evolve=[...]`: float settings as genes, each of which is one more weight in a row."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.wiring import wire
from agentlab.model.channels import Constant, Declaration
from agentlab.model.parts import Affect, LoopPart
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

# A weight moves this far while its setting goes from one bound to the other. Further out, the setting turns back, so
# that a search can reach a bound and is never stuck beyond it.
_SPAN = 5.0


def config_key(part: LoopPart) -> str:
    """Where a part's settings are in the config."""
    return f"affect.{part.option}" if isinstance(part, Affect) else part.kind


class Gene(NamedTuple):
    key: str
    part: int
    field: str
    low: float
    high: float

    def value(self, weight: float) -> float:
        share = 1 - abs((0.5 + float(weight) / _SPAN) % 2 - 1)
        return min(self.low + share * (self.high - self.low), self.high)

    def weight(self, value: float) -> float:
        return ((value - self.low) / (self.high - self.low) - 0.5) * _SPAN


def find_genes(keys: Sequence[str], parts: Sequence[LoopPart]) -> list[Gene]:
    """Refuses, by name, a key that cannot be a gene."""
    fields = {
        f"{config_key(part)}.{name}": (index, name)
        for index, part in enumerate(parts)
        for name in (type(part).model_fields if keys else ())
    }
    genes = []
    for key in sorted(set(keys)):
        if key not in fields:
            raise UserError(f"evolve: there is no setting {key}. {choices(key, fields)}")
        part, name = parts[fields[key][0]], fields[key][1]
        field = type(part).model_fields[name]
        if part.kind in ("environment", "control"):
            raise UserError(
                f"evolve: {key} is not the agent's. Name settings of an affect, the body or the controller."
            )
        if field.annotation not in (float, float | None) or getattr(part, name) is None:
            raise UserError(f"evolve: {key} is not a float setting with a value. Sweep over it with -m instead.")
        low, high = _bound(field.metadata, "ge", "gt"), _bound(field.metadata, "le", "lt")
        if not (math.isfinite(low[0] - high[0]) and low[0] < high[0]):
            raise UserError(f"evolve: {key} is unbounded. Give its Field both bounds, as in Field(0.5, ge=0, le=1).")
        margin = 1e-6 * (high[0] - low[0])
        genes.append(Gene(key, *fields[key], low[0] + margin * low[1], high[0] - margin * high[1]))
    return genes


def _bound(constraints: Sequence[Any], inclusive: str, exclusive: str) -> tuple[float, bool]:
    """The bound, and whether it is left out."""
    found = ((getattr(each, name, None), name == exclusive) for each in constraints for name in (inclusive, exclusive))
    return next(((float(bound), left_out) for bound, left_out in found if bound is not None), (math.nan, False))


def expressed(parts: Sequence[LoopPart], genes: Sequence[Gene], values: Sequence[float]) -> list[LoopPart]:
    """The parts with the genes' settings at `values`."""
    changes: dict[int, dict[str, float]] = {}
    for gene, value in zip(genes, values, strict=True):
        changes.setdefault(gene.part, {})[gene.field] = value
    return [with_settings(part, changes[index]) if index in changes else part for index, part in enumerate(parts)]


def with_settings(part: LoopPart, changes: dict[str, float]) -> LoopPart:
    """A copy of the part with some float settings changed."""
    changed = part.model_copy(update=changes)
    for name in vars(changed).keys() - type(part).model_fields.keys():  # what cached properties made of the old values
        del vars(changed)[name]
    return changed


def probes(gene: Gene) -> list[float]:
    return np.linspace(gene.low, gene.high, 7).tolist()


def tables_that_vary(
    parts: Sequence[LoopPart], declared: Sequence[Sequence[Declaration]], genes: Sequence[Gene], max_steps: int
) -> bool:
    """Whether a gene decides the values of a `Constant`. Refuses one that decides a size."""
    usual, varies = _forms(declared), False
    for gene in genes:
        for value in probes(gene):
            shapes, tables = _forms(wire(expressed(parts, [gene], [value]), max_steps)[1])
            if shapes != usual[0]:
                raise fixes_a_shape(gene)
            varies |= tables != usual[1]
    return varies


def fixes_a_shape(gene: Gene) -> UserError:
    return UserError(f"evolve: {gene.key} fixes a size or a switch in its part. Sweep over it with -m instead.")


def _forms(declared: Sequence[Sequence[Declaration]]) -> tuple[list[Any], list[bytes]]:
    items = [item for own in declared for item in own]
    tables: dict[int, Array] = {
        id(item): np.asarray(item.values, float)
        for item in items
        if isinstance(item, Constant) and not callable(item.values)
    }
    shapes = [(item.name, getattr(tables.get(id(item), item), "shape", None)) for item in items]
    return shapes, [table.tobytes() for table in tables.values()]
