"""An experiment without its controller, as lanes that take actions and give observations in Gymnasium's terms."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from agentlab import Action, Array, Arrays, Cohort, Feeling, Lab, Measure, Motor, Sense, UserError, World
from agentlab_gym.environment import Gym
from agentlab_gym.spaces import side_by_side

if TYPE_CHECKING:
    from agentlab.report import Camera


class Step(NamedTuple):
    """Each array has a row for each lane. In `info`, NaN marks a measure that does not apply."""

    inputs: Array
    reward: Array
    terminated: Array
    truncated: Array
    info: Arrays


class Outlet:
    """With `body=direct` the spaces are the environment's own, and with another body they are its senses and motors.

    With `stretched`, every action is the controller's outputs from -1 to 1, whatever the body.
    """

    def __init__(self, lab: Lab, stretched: bool = False) -> None:
        self._stretched, self._is_direct = stretched, lab.body.option == "direct" and not stretched
        self.lab = lab = lab.changed(body=lab.config["body"] | {"rescale": False}) if self._is_direct else lab
        wiring, environment = lab.wiring, lab.environment
        if not (wiring.inputs and wiring.outputs):
            raise UserError(
                f"{lab.body.title()} gives {len(wiring.inputs)} things to observe and {len(wiring.outputs)} to do. "
                "A Gymnasium task needs some of each, so choose another body."
            )
        self._task = environment.task if self._is_direct and isinstance(environment, Gym) else None
        self._world = World(lab) if self._is_direct else None
        self._motors = list(wiring.of(Motor))
        self._choices = [each.choice and not stretched for each in self._motors]
        self._ranges = [(each.low, each.high) for each in wiring.of(Action)] if self._is_direct else None
        self._names = wiring.labels(Feeling), wiring.labels(Measure)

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
        self._cohort: Cohort | None = None
        self._episodes = np.zeros(0, np.int64)
        self._cameras: dict[tuple[int, int], Camera] = {}  # by lane and episode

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
        named = self.lab.wiring.of(Action if self._is_direct else Motor)
        return spaces.Dict([(channel.name, space) for channel, space in zip(named, each, strict=True)])

    def observation(self, inputs: Array) -> Any:
        """One lane's inputs as a member of `observation_space`."""
        return spaces.unflatten(self.observation_space, inputs) if self._shows_own else inputs.astype(np.float32)

    def _numbers(self, actions: Any) -> Array:
        """As (lane, number), with a number for each choice and each amount."""
        numbers = side_by_side(self.action_space, actions, len(self._episodes))
        return numbers - self._task.actions.starts if self._task else numbers

    def _outputs(self, numbers: Array) -> Array:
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

    @property
    def has_agents(self) -> bool:
        """Whether `bear` has been called since it was made or closed."""
        return self._cohort is not None

    def bear(self, agents: Sequence[int]) -> None:
        """Put a new agent in each lane. Its number keys its traits and its trials."""
        self.close()
        self._cohort, self._episodes = self.lab.cohort(agents), np.zeros(len(agents), np.int64)

    def reset(self) -> Step:
        """Begin each agent's next trial."""
        return self._advance(None, np.ones(len(self._episodes), bool))

    def step(self, actions: Any, restart: Array | None = None) -> Step:
        """Take a batch of actions, or one for one lane. Lanes in `restart` begin their next trial instead."""
        return self._advance(actions, np.zeros(len(self._episodes), bool) if restart is None else restart)

    def _advance(self, actions: Any, restart: Array) -> Step:
        if (cohort := self._cohort) is None:
            raise ResetNeeded("Call reset before step.")
        if actions is not None:
            cohort["tick.outputs"] = self._outputs(self._numbers(actions))
            cohort.respond()
        if restart.any():
            cohort.begin(self._episodes, progress=1.0, shuffle=True, which=restart)
            self._episodes = self._episodes + restart
        reward = np.where(restart, 0.0, cohort["tick.reward"].astype(float))
        terminated, truncated = ((cohort[f"tick.{name}"] != 0) & ~restart for name in ("terminated", "truncated"))
        info = {"task_reward": cohort["tick.task_reward"].astype(float)}
        for group, names in zip(("feelings", "measures"), self._names, strict=True):
            info |= dict(zip(names, cohort[f"tick.{group}"].T.astype(float), strict=True)) if names else {}
        between = self._world.read(cohort, responded=True) if self._world else None
        cohort.perceive()
        if self._world and between is not None:
            info[World.KEY] = np.stack([between, self._world.read(cohort, responded=False)], axis=1)
        elif not self._stretched:  # tells a policy that these are no observations for it
            info[World.KEY] = np.zeros((len(restart), 2, 0))
        inputs = cohort["tick.inputs"]
        if (ended := terminated | truncated).any():  # a trial often ends because something has crossed its bound
            inputs[ended] = inputs[ended].clip(self._low, self._high)
        return Step(inputs, reward, terminated, truncated, info)

    def pictures(self) -> list[Array]:
        """Each lane's world as it is now, in pixels."""
        from agentlab.report import Camera

        if (cohort := self._cohort) is None:
            raise ResetNeeded("Call reset before render.")
        self._cameras = {key: self._cameras.get(key) or Camera(self.lab) for key in enumerate(self._episodes.tolist())}
        steps = cohort["tick.step"]
        return [camera.picture(cohort, lane, int(steps[lane])) for (lane, _), camera in self._cameras.items()]

    def close(self) -> None:
        """Close whatever the parts hold."""
        if self._cohort:
            self._cohort.close()
        self._cohort, self._cameras = None, {}
