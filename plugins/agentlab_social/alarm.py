"""Fear as an alarm: it helps those who see it, and costs the one who shows it."""

import numpy as np
from pydantic import Field

from agentlab import (
    Affect,
    Canvas,
    Choice,
    Declaration,
    Environment,
    Feeling,
    Measure,
    Observation,
    Signal,
    Tick,
    Wiring,
)


class Alarm(Environment):
    """Foragers eat or hide. A hawk circles for one step, seen only by some, and in the next it dives at those who eat.

    Whoever is caught leaves the trial. A faint show of fear is easily missed: its strength is the chance that it draws
    another's eye in the next step. Otherwise evolution would turn it into a whisper that costs nothing.
    """

    option = "alarm"
    example = ("+experiment=alarm",)

    players: int = 4
    steps: int = Field(30, ge=1)
    danger: float = Field(0.2, ge=0, le=1, description="chance in each step that the hawk comes")
    sight: float = Field(0.4, ge=0, le=1, description="chance that a forager sees it")
    catch: float = Field(0.3, ge=0, le=1, description="chance that it catches a forager who eats")
    cost: float = Field(0.5, ge=0, le=10, description="food lost in a step of showing fear at full strength")

    @property
    def max_steps(self) -> int:
        return self.steps

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [
            Signal("circling", 0, 1),
            Signal("diving", 0, 1),
            Observation("sees_hawk", 0, 1, levels=2),
            Choice("hide", 2),
            Measure("caught", 0, 1, per_player=True),
            Measure("display", per_player=True),
        ]

    def present(self, tick: Tick) -> None:
        tick.diving = tick.circling
        tick.circling = not tick.diving and np.random.random() < self.danger
        tick.sees_hawk = tick.circling * (np.random.random(self.players) < self.sight)
        tick.sees = np.random.random((self.players, self.players)) < tick.shown

    def respond(self, tick: Tick) -> None:
        eats = tick.playing * (1 - tick.hide)
        caught = eats * tick.diving * (np.random.random(self.players) < self.catch)
        tick.reward = eats - caught - self.cost * tick.shown
        tick.terminated = tick.wrong = caught
        tick.caught += caught
        tick.display += tick.shown

    def draw(self, tick: Tick, canvas: Canvas) -> None:
        canvas.view(-1, self.players, -1, 2.5)
        if tick.circling or tick.diving:
            canvas.text((self.players - 1) / 2, 2, "the hawk dives" if tick.diving else "a hawk circles", "firebrick")
        for player in range(self.players):
            canvas.text(player, -0.7, "caught" if tick.caught[player] else player)
            if not tick.caught[player]:
                height = 0 if tick.hide[player] else 0.8
                canvas.circle(player, height, 0.2 + 0.25 * tick.shown[player], "orange")
                canvas.circle(player, height, 0.2, "firebrick" if tick.sees_hawk[player] else "saddlebrown")
            canvas.rectangle(player - 0.4, -0.4, 0.8, 0.4, "#228b22b0")


class Fright(Affect):
    """Fear that leaps up at the sight of the hawk, and then fades."""

    option = "fright"
    example = Alarm.example

    memory: float = Field(0.5, ge=0, le=1, description="share of the fear that is left after a step")

    def needs(self) -> list[str]:
        return ["sees_hawk"]

    def channels(self, wiring: Wiring) -> list[Declaration]:
        return [Feeling("fear", 0, 1)]

    def attend(self, tick: Tick) -> None:
        tick.fear = max(tick.sees_hawk, self.memory * tick.fear)
