"""The object through which a part's methods read and write channels."""

from typing import Any, Protocol

from agentlab.support.arrays import Array


class Tick(Protocol):
    """One moment of one trial. `tick.NAME` is the channel of that name: a number, or a NumPy array if it has a size.

    A part may read every public channel and trait, and its own states, and may write only its own. The names below are
    always there, unless the part declares a channel of the same name. The first four and `terminated` are numbers, but
    an environment of several players has each as an array, with an element for every player.
    """

    correct: Any
    """How many things went right in the latest outcome. The environment writes it, and it is 0 if nothing happened."""
    wrong: Any
    """How many things went wrong in the latest outcome."""
    confidence: Any
    """How sure the agent was of the latest outcome, from 0 to 1. It starts a trial at 1."""
    reward: Any
    """What the environment pays for this step. By the time of `learn`, the feelings' share has been added."""
    task_reward: float
    """In `learn`, what the environment paid for this step, without the feelings' share."""
    terminated: Any
    """The environment sets it to end the trial, as at a goal or a death. So does the engine, at `max_steps`."""
    truncated: float
    """Whether the trial is cut short though it could have gone on, as by a `time_limit`."""
    step: int
    """How many steps of this trial are over."""
    age: int
    """How many trials of this life are over."""
    lived: int
    """How many of them were lived in this run. It is less than `age` if the agent lives on from `init`."""
    trial: int
    """The trial's number, with which an environment can deal out its conditions evenly."""
    progress: float
    """The share of the training that is done, from 0 to 1. It is 1 in a test."""
    acted: float
    """In `appraise`, 0 after the environment's `present` and 1 after its `respond`."""
    inputs: Array
    """What the controller sees: the senses, then `felt`."""
    felt: Array
    """The feelings that reach the controller, as the control passes them on. In `learn`, those after the outcome."""
    outputs: Array
    """What the controller puts out: a number from 0 to 1 for each motor."""
    observations: Array
    """Every `Observation` in a row. `senses`, `feelings`, `motors` and `actions` do the same for their kinds."""
    senses: Array
    feelings: Array
    motors: Array
    actions: Array
    player: int
    """The agent's seat in a world of several players, from 0."""
    playing: Array
    """For each player, 1 until it leaves the trial, which it does when its element of `terminated` is set."""
    shown: Array
    """For each player, the sum of the feelings that it expresses. The environment can charge for it."""
    sees: Array
    """A table that the environment may write: `sees[i, j]` weighs player j in what i senses of the others' feelings."""
    objects: dict[Any, Any]
    """Python objects that the part keeps for one life. Using it makes the part run in Python.

    When the life ends, any of them that has a `close` method is closed.
    """

    def choose(self, chances: Any, action: str | None = None) -> int:
        """In a controller's `act`: draw an option with these chances, set the outputs to take it, and return it.

        In a fit it returns the person's own choice, and scores it. Name the `action` if the task has several.
        """
        ...

    def report(self, name: str, mean: float, sd: float) -> float:
        """Fill the part's `Rating` of that name with a normal draw, and return it. A fit scores the person's own."""
        ...

    def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None: ...
