"""An observation that is put together from unlike numbers."""

from dataclasses import dataclass, field

from agentlab.model.channels import Observation


@dataclass(frozen=True)
class Composite(Observation):
    """An `Observation` that says more about its elements than the `low` and `high` that hold for them all.

    Args:
        ranges: The (low, high) of each element, by which `body=direct` scales it.
        one_hot: If the whole is a row of one-hot codes, the length of each. A table can then be indexed by them.
    """

    ranges: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    one_hot: tuple[int, ...] = ()
