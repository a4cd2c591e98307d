"""What changes the loop besides the parts of the world and the agents."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agentlab.engine.driver import Driver
from agentlab.engine.tick_methods import SIMULATED
from agentlab.model.parts import LoopPart
from agentlab.model.ticks import Tick


class Companion(LoopPart):
    """Code of a learner's own that runs inside the loop, for each player, and is compiled with the parts.

    It may declare states, traits and constants. It sees every name that the agent and the engine have, and may write
    all that are in the frame. `tick.controller_NAME` is what the controller has as `tick.NAME`. `tick.exchange` is a
    table of the shape that `exchange_shape` gives, through which it takes numbers from the learner and gives numbers
    back. Its `birth`, `reset` and `learn` come after all others.
    """

    kind = "companion"

    @property
    def exchange_shape(self) -> tuple[int, ...]:
        """The shape of `tick.exchange`, of which each player of each life has one."""
        return (0,)

    @property
    def tick_methods(self) -> dict[str, Callable[..., Any]]:
        """What `tick.choose` and `tick.report` do, as functions in the language of parts."""
        return SIMULATED

    def before_act(self, tick: Tick) -> None:
        """It is called when the agent has perceived."""

    def after_act(self, tick: Tick) -> None:
        """It is called when the controller has written its outputs."""


@dataclass(frozen=True)
class Options:
    """The experiment's say in how the parts are put together.

    Attributes:
        lifetime: The trials in a life.
        weight_offsets: Where each player's weights begin in a row. The world's begin at 0.
        lineups: Whether each player of each life takes its weights from a row of its own.
        lesionable: For each kind of agent, the runs of rows that a lesion may hold.
        lesions_lights: Whether it may hold the first sense too, which `ops.light_up` otherwise keeps as bits.
        varied_rewards: The affects whose `reward_weight` differs between lives.
        companion: The learner's code in the loop, if it has any: one for all players, or each player's own or None.
        driver: The loop itself.
        only_controllers: Whether only the controllers will be read, so that no other part's slow constant is made.
    """

    lifetime: int = 1
    weight_offsets: tuple[int, ...] = (0,)
    lineups: bool = False
    lesionable: tuple[tuple[str, ...], ...] = ()
    lesions_lights: bool = False
    varied_rewards: tuple[str, ...] = ()
    companion: Companion | tuple[Companion | None, ...] | None = None
    driver: type[Driver] = Driver
    only_controllers: bool = False

    def companion_of(self, player: int) -> Companion | None:
        """Players of one kind have the same."""
        return self.companion[player] if isinstance(self.companion, tuple) else self.companion
