"""What one agent observes and does, in Gymnasium's terms."""

from typing import Any

import numpy as np
from gymnasium import spaces

from agentlab import Action, Array, Arrays, Batch, Feeling, Lab, Measure, Motor, Sense, UserError
from agentlab_gym.environment import Gym
from agentlab_gym.spaces import side_by_side


def in_own_units(lab: Lab) -> Lab:
    """The experiment in which `body=direct` passes observations on as they are."""
    return lab.changed(body=lab.config["body"] | {"rescale": False}) if lab.config["body"]["name"] == "direct" else lab


class Terms:
    """With `body=direct` the spaces are the environment's own, and with another body they are its senses and motors.

    With `stretched`, every action is the controller's outputs from -1 to 1, whatever the body.
    """

    def __init__(self, lab: Lab, player: int = 0, stretched: bool = False) -> None:
        self._wiring = wiring = lab.wirings[player]
        body, environment = lab.seats[player]["body"]["name"], lab.environment
        self.is_direct, self._prefix = body == "direct" and not stretched, f"player{player}." * bool(lab.players)
        if not (wiring.inputs and wiring.outputs):
            raise UserError(
                f"body={body} gives {len(wiring.inputs)} things to observe and {len(wiring.outputs)} to do. "
                "A Gymnasium task needs some of each, so choose another body."
            )
        self._task = environment.task if self.is_direct and isinstance(environment, Gym) else None
        self._motors = list(wiring.of(Motor))
        self._choices = [each.choice and not stretched for each in self._motors]
        self._ranges = [(each.low, each.high) for each in wiring.of(Action)] if self.is_direct else None
        self._groups = [("feelings", wiring.labels(Feeling)), ("measures", wiring.labels(Measure))]
        if lab.players:  # the group's own measures lie apart from a player's
            self._groups[1:] = [(each.name, each.labels) for each in wiring.of(Measure)]

        channels = (*wiring.of(Sense), *wiring.of(Feeling))
        ranges = {label: (each.low, each.high) for each in channels for label in each.labels}
        own = self._task.observation.ranges if self._task else ()
        self._low, self._high = np.array([*own, *map(ranges.get, wiring.inputs[len(own) :])]).T
        with np.errstate(over="ignore"):
            self.observation_space: Any = spaces.Box(self._low.astype(np.float32), self._high.astype(np.float32))
        self._shows_own = self._task is not None and not wiring.felt
        if self._task and self._shows_own:
            self.observation_space = self._task.observation_space
        self.action_space: Any = self._task.action_space if self._task else self._action_space()

    def _action_space(self) -> Any:
        ranges = self._ranges or [(-1, 1)] * len(self._motors)
        each = [
            spaces.Discrete(motor.rows) if is_choice else spaces.Box(low, high, (motor.rows,), np.float32)
            for motor, is_choice, (low, high) in zip(self._motors, self._choices, ranges, strict=True)
        ]
        if not any(self._choices):
            return spaces.flatten_space(spaces.Tuple(each))
        if all(self._choices):
            return each[0] if len(each) == 1 else spaces.MultiDiscrete([motor.rows for motor in self._motors])
        named = self._wiring.of(Action if self.is_direct else Motor)
        return spaces.Dict([(channel.name, space) for channel, space in zip(named, each, strict=True)])

    def named(self, name: str) -> str:
        """How a batch calls this agent's value of one of the engine's names."""
        return f"{self._prefix}tick.{name}"

    def inputs(self, batch: Batch, ended: Array) -> Array:
        """As (lane, input). They are clipped where a trial has `ended`, as it often does by crossing a bound."""
        inputs = batch[self.named("inputs")]
        if ended.any():
            inputs[ended] = inputs[ended].clip(self._low, self._high)
        return inputs

    def observation(self, inputs: Array) -> Any:
        """One lane's inputs as a member of `observation_space`."""
        return spaces.unflatten(self.observation_space, inputs) if self._shows_own else inputs.astype(np.float32)

    def info(self, batch: Batch) -> Arrays:
        """The task's own reward, and each feeling and measure, as (lane,). NaN marks a measure that does not apply."""
        info = {"task_reward": batch[self.named("task_reward")]}
        for name, labels in (group for group in self._groups if group[1]):
            values = batch[self.named(name) if name in ("feelings", "measures") else self._prefix + name]
            info |= dict(zip(labels, values.reshape(len(values), -1).T, strict=True))
        return info

    def outputs(self, actions: Any, lanes: int) -> Array:
        """The controller's outputs that take a batch of actions, or one action for one lane."""
        numbers = side_by_side(self.action_space, actions, lanes) - (self._task.actions.starts if self._task else 0)
        widths = [1 if is_choice else motor.rows for motor, is_choice in zip(self._motors, self._choices, strict=True)]
        if np.isnan(numbers).any():
            raise UserError(f"An action holds NaN. It must be a member of {self.action_space}.")
        outputs, first = [], 0
        for index, (motor, width) in enumerate(zip(self._motors, widths, strict=True)):
            own, first = numbers[:, first : first + width], first + width
            if self._choices[index]:
                outputs.append(own == np.arange(motor.rows))
                if not outputs[-1].any(axis=1).all():
                    raise UserError(f"An action must be a member of {self.action_space}.")
            else:
                low, high = self._ranges[index] if self._ranges else (-1, 1)
                outputs.append((own.clip(low, high) - low) / (high - low or 1))
        return np.concatenate(outputs, axis=1, dtype=float)
