"""An experiment's controller as a function of torch tensors, for gradient learners and for export."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from agentlab.engine.chores import LARGEST_SCALED_INPUT
from agentlab.engine.declarations import SCALING
from agentlab.experiment.lab import Lab
from agentlab.language.program import Slot
from agentlab.model.channels import Unit
from agentlab.model.parts import Controller
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices

if TYPE_CHECKING:
    from torch import Tensor

Tensors = Mapping[str, "Tensor"]
_ACTIVATIONS = {"relu": "relu", "logistic": "sigmoid", "tanh": "tanh", "identity": "clone"}
_CHECKED_TRIALS, _CHECKED_STEPS, _TOLERANCE = 3, 12, 1e-3


def _close(found: Array, wanted: Array) -> bool:
    return np.allclose(found, wanted, _TOLERANCE, _TOLERANCE)


class _TorchTick:
    """What `act_in_torch` gets. A name is fetched when it is first read, and lesions hold whatever is assigned."""

    def __init__(self, known: Tensors, fetch: Callable[[str], "Tensor"], hold: Callable[..., "Tensor"]) -> None:
        vars(self).update(known, _fetch=fetch, _hold=hold)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, self._fetch(name))
        return vars(self)[name]

    def __setattr__(self, name: str, values: "Tensor") -> None:
        vars(self)[name] = self._hold(name, values)


class Differentiable:
    """The controller of `lab` in torch, with its lesions: its `act_in_torch`, or else its `layers`.

    Args:
        lab: The experiment.
        device: Where its tensors lie.
        controller: One to use in place of the lab's own, such as that with a champion's evolved settings.

    Attributes:
        reads: The shape of each channel that the controller reads besides its inputs, by the name it has in a `Batch`.
        memory: Those of `reads` that are its own, and so pass from one step to the next.
    """

    def __init__(self, lab: Lab, device: Any = "cpu", controller: Controller | None = None) -> None:
        import torch

        self.require(lab.controller)
        self._lab, self._controller, self._device = lab, controller or lab.controller, device
        assembly, held = lab.engine.assembly, lab.engine.shared.clamps
        self._view = assembly.view_of(lab.controller, "act")[1]
        self._constants = {
            name: self._tensor(assembly.constants[slot.span].reshape(slot.shape))
            for name, slot in self._view.items()
            if slot.space == "constants" and slot.kind.name != "INT"
        }
        self._lesions = {
            name: (self._tensor(np.isnan(values)).bool(), self._tensor(np.nan_to_num(values)))
            for name, slot in self._view.items()
            if slot.space == "frame" and not np.isnan(values := held[slot.span].reshape(slot.shape)).all()
        }
        self._names: dict[str, str] = {}  # from the controller's name for a channel to a batch's
        self.reads: dict[str, tuple[int, ...]] = {}
        self.memory: list[str] = []
        weights = lab.wiring.split(torch.zeros(lab.wiring.weight_count, device=device))
        self._run(weights, torch.zeros(2, len(lab.wiring.inputs), device=device), self._discover)

    @staticmethod
    def has_own_method(controller: Controller) -> bool:
        """Whether the controller has an `act_in_torch`."""
        return type(controller).act_in_torch is not Controller.act_in_torch

    @classmethod
    def require(cls, controller: Controller) -> None:
        """Raise `UserError` unless the controller has a form in torch. It does not import torch."""
        if not cls.has_own_method(controller) and not controller.layers():
            raise UserError(
                f"{controller.title()} has no form in torch. Give it a method act_in_torch(self, tick) that does what "
                "act does, or layers() if it is a plain stack of layers."
            )

    def scaled(self, weights: Tensors, inputs: "Tensor") -> "Tensor":
        """`inputs`, as (..., input), after the agent's own scaling, if it has one."""
        if not self._lab.scales_inputs:
            return inputs
        shift, log_scale = (weights[name] for name in SCALING)
        return ((inputs - shift) * (-log_scale).exp()).clamp(-LARGEST_SCALED_INPUT, LARGEST_SCALED_INPUT)

    def step(self, weights: Tensors, inputs: "Tensor", channels: Tensors) -> tuple["Tensor", dict[str, "Tensor"]]:
        """One step of many trials. Returns the outputs as (trial, output), and each of `memory` after the step.

        Args:
            weights: The blocks of one row of weights, as `wiring.split` gives them.
            inputs: What `scaled` returned, as (trial, input).
            channels: Each of `reads` before the step, as (trial, ...).
        """
        tick = self._run(weights, inputs, lambda name: channels[self._names[name]].clone())
        return tick.outputs, {known: getattr(tick, name) for name, known in self._names.items() if known in self.memory}

    def hold_to_act(self) -> None:
        """Raise `UserError` unless it computes what `act` does, over the first steps of a few trials."""
        lab, wiring = self._lab, self._lab.wiring
        random = lab.rng("torch").normal(0, 1, wiring.weight_count).astype(np.float32)
        for block in wiring.split(random).values():  # saturated units would hide a difference
            block /= np.sqrt(max(block.shape[-1], 1))
        row = np.where(np.isnan(lab.origin), random, lab.origin)
        weights, batch = wiring.split(self._tensor(row)), lab.batch(row[None], _CHECKED_TRIALS)
        for _ in range(_CHECKED_STEPS):
            running = batch["tick.running"] > 0
            batch.perceive()
            inputs = self.scaled(weights, self._tensor(batch["tick.inputs"]))
            outputs, memory = self.step(weights, inputs, {name: self._tensor(batch[name]) for name in self.reads})
            batch.act()
            for name, values in ({"tick.outputs": outputs} | memory).items():
                found, wanted = values.cpu().numpy(), batch[name]
                if found.shape != wanted.shape or not _close(found[running], wanted[running]):
                    raise self._disagreement(name)
            batch.respond()
        batch.close()

    def _disagreement(self, name: str) -> UserError:
        own = self.has_own_method(self._controller)
        remedy = "Make the two compute the same." if own else "Mend layers(), or give it an act_in_torch(self, tick)."
        return UserError(
            f"{self._controller.title()}: {'act_in_torch' if own else 'layers()'} and act give different "
            f"'{name.removeprefix('tick.')}'{' under this lesion' * bool(self._lab.clamps)}. {remedy}"
        )

    def _run(self, weights: Tensors, inputs: "Tensor", fetch: Callable[[str], "Tensor"]) -> _TorchTick:
        own = {name: block for name, block in weights.items() if name in self._view}
        tick = _TorchTick({**own, **self._constants, "inputs": inputs}, fetch, self._hold)
        if self.has_own_method(self._controller):
            self._controller.act_in_torch(tick)
            return tick
        layers, units = self._controller.layers() or (), list(self._lab.wiring.of(Unit))
        values = inputs
        for place, layer in enumerate(layers):
            drive = weights[layer.bias].addmm(values, weights[layer.weights].T)
            values = getattr(drive, _ACTIVATIONS[layer.activation])()
            # Units are taken to be the layers in order. `hold_to_act` finds out if a lesion shows otherwise.
            if place < len(units) and units[place].shape == values.shape[1:]:
                values = self._hold(units[place].name, values)
        tick.outputs = values
        return tick

    def _hold(self, name: str, values: "Tensor") -> "Tensor":
        return values.where(*self._lesions[name]) if name in self._lesions and name != "outputs" else values

    def _discover(self, name: str) -> "Tensor":
        slot: Slot | None = self._view.get(name)
        if slot is None or slot.space != "frame":
            raise UserError(f"{self._controller.title()}: act_in_torch has no tick.{name}. {choices(name, self._view)}")
        channels = self._lab.engine.assembly.channels_of(0).items()
        same = (known for known, each in channels if (each.offset, each.shape) == (slot.offset, slot.shape))
        self._names[name] = known = next(same, f"tick.{name}")
        self.reads[known] = slot.shape
        self.memory += [known] * slot.writable
        return self._tensor(np.zeros((2, *slot.shape)))

    def _tensor(self, values: Array) -> "Tensor":
        import torch

        return torch.tensor(values, dtype=torch.float32, device=self._device)
