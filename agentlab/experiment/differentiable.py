"""An experiment's controller as a graph of tensors, derived from its own methods, for gradient learners and export."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from agentlab.engine.chores import LARGEST_SCALED_INPUT
from agentlab.engine.declarations import SCALING
from agentlab.experiment.controller_code import INPUTS, LATER, OUTPUTS, PERSONAL, ControllerCode, Runs, given_in
from agentlab.graph.gradients import smooth_places
from agentlab.graph.tensors import Tensor, substituted
from agentlab.language.program import Unsupported
from agentlab.model.channels import Weights
from agentlab.model.wiring import Wiring
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError

Tensors = Mapping[str, Tensor]


def _all_places(tensor: Tensor) -> range:
    return range(len(tensor.sources))


def _as_columns(weights: Tensors) -> dict[str, Tensor]:
    return {name: block.reshape(block.rows * block.columns, 1) for name, block in weights.items()}


class Acting:
    """What the controller's `act` computes. Its `memory` is whatever it both reads and writes."""

    _REFUSAL = "cannot be written as a network: {}. run.policy() gives the whole agent in Python."

    def __init__(self, code: ControllerCode) -> None:
        self._code = code
        try:
            self._derive(code)
        except Unsupported as reason:
            raise UserError(f"{code.controller.title()} {self._REFUSAL.format(reason)}") from None

    def _derive(self, code: ControllerCode) -> None:
        acted = code.after("act")
        self._settle(code.contents(acted, [OUTPUTS]), code.changed(acted))

    def _settle(self, results: Runs, carried: Runs) -> None:
        """The memory is what the outputs need of `carried`, at once or after some steps."""
        while more := [name for name in given_in(results) if name in carried and name not in results]:
            results |= {name: carried[name] for name in more}
        names = [name for name in given_in(results) if name not in (*self._code.blocks, INPUTS, PERSONAL)]
        shapes = {name: self._code.channels[name].shape for name in names}
        self.reads = {name: shape for name, shape in shapes.items() if not name.startswith(LATER)}
        self.outcomes = {name.removeprefix(LATER): shape for name, shape in shapes.items() if name not in self.reads}
        self.memory = [name for name in self.reads if name in carried]
        self._step, self.is_personal = self._code.regrouped(results), PERSONAL in given_in(results)

    def personal(self, settings: Arrays) -> Array:
        variation = self._code.personal
        values = [settings[each.key] for each in variation.settings]
        return (
            np.ascontiguousarray(variation.rows(np.array(values)).T[..., None], np.float32)
            if values
            else np.zeros(0, np.float32)
        )

    def scaled(self, weights: Tensors, inputs: Tensor) -> Tensor:
        if SCALING[0] not in weights:
            return inputs
        shift, log_scale = (weights[name] for name in SCALING)
        return ((inputs - shift) * (-log_scale).apply("exp")).clip(-LARGEST_SCALED_INPUT, LARGEST_SCALED_INPUT)

    def step(
        self, weights: Tensors, inputs: Tensor, channels: Tensors, outcomes: Tensors | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        given = {**_as_columns(weights), **channels, INPUTS: inputs}
        given |= {LATER + name: values for name, values in (outcomes or {}).items()}
        results = substituted(self._step.results, given, inputs.columns)
        return results.pop(OUTPUTS), results


class Differentiable(Acting):
    """The `Network` that learners get. Its step is `act` and then `learn`, and it refuses what no gradient can train.

    A channel that the weights do not affect needs no gradient, so it is simply read as the engine had it.
    """

    _REFUSAL = "cannot be trained by a gradient: {}. Change that, or use learner=es."

    def __init__(
        self, code: ControllerCode, players: list[int], wiring: Wiring, layout: list[Weights], span: slice
    ) -> None:
        self.players, self.wiring, self.layout, self.span = players, wiring, layout, span
        super().__init__(code)

    def _derive(self, code: ControllerCode) -> None:
        stepped, firsts = code.after("act"), Runs()
        outputs = code.contents(stepped, [OUTPUTS])
        if set(code.own).intersection(given_in(outputs)):
            code.learn(stepped)
            firsts = self._from_weights(code.contents(code.after("reset"), code.own))
        after, moved = code.contents(stepped, code.own), {*code.blocks, *firsts}
        needs = {name: set(given_in({name: values})) for name, values in after.items()}
        while more := {name for name in needs.keys() - moved if needs[name] & moved}:
            moved |= more
        self._settle(outputs, {name: values for name, values in after.items() if name in moved})
        self._refuse_traits_from_weights(firsts)
        self._start = code.regrouped({name: firsts[name] for name in self.memory if name in firsts})
        self._refuse_weights_without_a_slope()

        outputs_only = self._step.results[OUTPUTS]
        last = self._leading_to(outputs_only, lambda each: [0] if each.operation == "product" else _all_places(each))
        shapes = {each.name: code.blocks.get(each.name, ()) for each in last}
        self.readouts = [name for name, shape in shapes.items() if len(shape) == 2 and shape[0] == outputs_only.rows]

    def at_start(self, weights: Tensors, columns: int) -> dict[str, Tensor]:
        return substituted(self._start.results, _as_columns(weights), columns)

    def _from_weights(self, runs: Runs) -> Runs:
        return {name: values for name, values in runs.items() if self._code.blocks.keys() & given_in({name: values})}

    def _refuse_traits_from_weights(self, firsts: Runs) -> None:
        code, made = self._code, set(firsts)
        with suppress(Unsupported):  # it may well draw or run in Python
            made |= set(self._from_weights(code.contents(code.after("birth"), code.lasting)))
        for name in sorted(made.intersection(code.lasting, self.reads)):
            raise Unsupported(
                f"it makes the trait '{name}' from weights before a trial begins, and a gradient stays within one "
                "trial, so make it a State that `reset` sets"
            )

    def _refuse_weights_without_a_slope(self) -> None:
        """They would stay as they began, while the learner seemed to train them."""
        needed = self._leading_to(self._step.results[OUTPUTS], _all_places)
        cut = self._blocks_in(needed) - self._blocks_in(self._leading_to(needed[0], smooth_places))
        for tensor in needed if cut else ():
            for place in set(_all_places(tensor)) - set(smooth_places(tensor)):
                for name in sorted(cut & self._blocks_in(self._leading_to(tensor.sources[place], smooth_places))):
                    raise Unsupported(
                        f"the weights '{name}' act only through a comparison or a rounding, which has no slope",
                        (self._step.places | self._start.places).get(tensor),
                    )

    def _blocks_in(self, tensors: Iterable[Tensor]) -> set[str]:
        return self._code.blocks.keys() & {tensor.name for tensor in tensors}

    def _leading_to(self, end: Tensor, places: Callable[[Tensor], Sequence[int]]) -> list[Tensor]:
        """It, and all that leads to it by the sources at such places, in this step or through the memory."""
        found = dict.fromkeys(waiting := [end])
        while waiting:
            tensor = waiting.pop()
            sources = [tensor.sources[place] for place in places(tensor)]
            if tensor.name in self.memory:
                sources += [
                    each.results[tensor.name] for each in (self._step, self._start) if tensor.name in each.results
                ]
            waiting += [source for source in sources if source not in found]
            found |= dict.fromkeys(sources)
        return list(found)
