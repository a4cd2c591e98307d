"""The state of a reading, which all layers of the front end share."""

from collections.abc import Callable

from agentlab.language.facts import Facts, Parts
from agentlab.language.lists import Lists
from agentlab.language.outside import Outside
from agentlab.language.program import Buffer, Slot, Unsupported
from agentlab.language.ssa.arrays import Arrays
from agentlab.language.ssa.builder import Builder
from agentlab.language.ssa.constants import Constants
from agentlab.language.ssa.flow import Flow
from agentlab.language.ssa.variables import Variables
from agentlab.language.values import Maybe, Value


class TooLarge(Unsupported):
    """No other way of reading the same lines would help, so none is tried."""


class Context:
    """Each component uses only those that are made before it."""

    def __init__(self, parts: Parts, facts: Facts) -> None:
        self.builder = Builder()
        self.constants = Constants(self.builder)
        self.arrays = Arrays(self.builder, self.constants)
        self.variables = Variables(self.arrays)
        self.flow = Flow(self.arrays, self.variables)
        self.lists = Lists(self.arrays, self.flow)
        self.outside = Outside(parts, facts, self.arrays, self.variables)
        self.hooks: dict[object, Callable[..., object]] = {}  # the functions that the engine emits itself
        self.count_at_start = 0  # the builder's, when the reading of this method began
        self._buffers: dict[tuple[object, ...], Buffer] = {}

    def buffer_of(self, slot: Slot) -> Buffer:
        """One buffer for the same rows, under whatever name."""
        key = slot.space, slot.offset, slot.size, slot.kind
        return self._buffers.get(key) or self._buffers.setdefault(key, Buffer(*key))

    def present(self, value: Value) -> Value:
        """A value that may be None, where None would be an error."""
        if not isinstance(value, Maybe):
            return value
        self.builder.check(value.is_set, "None is used where a value is needed")
        return value.value
