"""The board: identical stimuli, each to be stored if safe and discarded if dangerous."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from agentlab import Action, Declaration, Environment, Measure, Signal, State, Tick, Wiring
from agentlab.ops import logistic
from agentlab_icub.ordering import bring_nearest_first, distance_squared

GONE = 1e6  # the x of a stimulus that is not on the board
BEHAVIOURS = ("SS", "DS", "DD", "SD")
# Placing discs at random jams at a coverage of 0.547, and slows sharply on the way there.
_MAX_COVERAGE = 0.48
_MAX_MISSES = 2000


class Board(Environment):
    """A board of stimuli that are safe or dangerous, with nothing visible to say which."""

    option = "board"
    precision = "float32"
    citations = ("Pacella, Ponticorvo, Gigliotta and Miglino (2017)",)
    example = ("+experiment=fear", "environment.steps=200")

    stimuli: int = Field(16, ge=1, le=256)
    steps: int = Field(1000, ge=1, le=100_000, description="T, the length of a trial")
    size: float = Field(400.0, gt=0, le=1e5, description="side of the board, in pixels")
    extent: float = Field(110.0, gt=0, description="stimuli lie within this of the centre on each axis")
    separation: float = Field(40.0, ge=0, le=1e6, description="least distance between two stimuli")
    reach: float = Field(20.0, gt=0, le=1e5, description="a stimulus nearer than this to the gaze is the target")

    danger_early: float = Field(1 / 3, ge=0, le=1, description="share of dangerous trials before the switch")
    danger_late: float = Field(2 / 3, ge=0, le=1, description="share of dangerous trials after it")
    danger_switch: float = Field(0.5, ge=0, le=1, description="when to switch, as a share of the run")
    dangerous_board_mix: float = Field(1.0, ge=0, le=1, description="share of dangerous stimuli in a dangerous trial")
    safe_board_mix: float = Field(0.0, ge=0, le=1, description="share of dangerous stimuli in a safe trial")

    dark: float = Field(0.5, ge=0, le=1, description="luminance of a dark stimulus")
    light: float = Field(1.0, ge=0, le=1, description="luminance of a light stimulus")
    light_share: float = Field(0.0, ge=0, le=1, description="chance of light, independent of danger")
    light_per_stimulus: bool = Field(False, description="draw the luminance for each stimulus, not each trial")

    press_cost: float = Field(1.0, ge=0, description="steps lost by a press")
    shock: float = Field(0.0, ge=0, description="further steps lost by a wrong action")
    lost_steps_count_as_time: bool = Field(True, description="whether lost steps advance the clock and the reward")
    end_margin: float = Field(1.0, ge=0, description="a trial ends once steps taken and lost reach T less this")

    reward_slope: float = Field(10.0, description="a correct action earns logistic(slope * t/T - offset)")
    reward_offset: float = 4.0
    reward_stair: int = Field(0, ge=0, description="round t down to a multiple of this; 0 for a smooth curve")
    flat_reward: float | None = Field(None, gt=0, description="earn this at any time instead")
    penalty: float = Field(1.0, ge=0, description="lost at the end of a trial, in units of T")
    penalty_unless: Literal["any_reward", "last_step_reward"] = "any_reward"

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if 2 * self.extent > self.size:
            raise ValueError(f"extent={self.extent:g} reaches past a board of size={self.size:g}; raise size")
        disc = math.pi * (self.separation / 2) ** 2
        room = _MAX_COVERAGE * (2 * self.extent + self.separation) ** 2
        if self.stimuli > 1 and self.stimuli * disc > room:
            raise ValueError(
                f"{self.stimuli} stimuli, {self.separation:g} apart, do not fit within ±{self.extent:g}; at most "
                f"{max(int(room / disc), 1)} do. Lower stimuli or separation, or raise extent"
            )
        return self

    @property
    def max_steps(self) -> int:
        return self.steps

    @property
    def mixed(self) -> bool:
        return (self.dangerous_board_mix, self.safe_board_mix) != (1, 0)

    def channels(self, wiring: Wiring) -> list[Declaration]:
        count = self.stimuli
        return [
            Action("gaze_x", -self.size / 2, self.size / 2),
            Action("gaze_y", -self.size / 2, self.size / 2),
            Action("store", 0, 1),
            Action("discard", 0, 1),
            Action("certainty", 0, 1),
            Signal("stimulus_x", -self.extent, GONE, count),
            Signal("stimulus_y", -self.extent, self.extent, count),
            Signal("luminance", 0, 1, count if self.light_per_stimulus else 1),
            Signal("dangerous", 0, 1),
            Signal("time", 0),
            Signal("view_changed", 0, 1),
            Signal("stored", 0, 1),
            Signal("discarded", 0, 1),
            *(Measure(name, 0, count) for name in (*BEHAVIOURS, "errors")),
            State("harmful", size=count if self.mixed else 1),
            *(State(name, hidden=True) for name in ("lost", "earned", "removed", "last_x", "last_y")),
        ]

    def reset(self, tick: Tick) -> None:
        # Spread evenly, so that a share of a third puts one dangerous trial in every triplet.
        share = self.danger_early if tick.progress < self.danger_switch else self.danger_late
        tick.dangerous = math.floor((tick.trial + 1) * share + 0.5) > math.floor(tick.trial * share + 0.5)
        if tick.dangerous:
            tick.SS = tick.DS = math.nan
        else:
            tick.DD = tick.SD = math.nan
        tick.view_changed = tick.removed = True
        self._deal(tick)
        self._scatter(tick)

    def _deal(self, tick: Tick) -> None:
        """Every option makes the same draws, so that changed conditions meet the same boards."""
        to_harm = math.floor((self.dangerous_board_mix if tick.dangerous else self.safe_board_mix) * self.stimuli + 0.5)
        for index in range(self.stimuli):
            harmful = np.random.uniform(0, self.stimuli - index) < to_harm
            to_harm -= harmful
            is_light = np.random.random() < self.light_share
            if index < len(tick.harmful):
                tick.harmful[index] = harmful
            if index < len(tick.luminance):
                tick.luminance[index] = self.light if is_light else self.dark

    def _scatter(self, tick: Tick) -> None:
        """Place stimuli one after another, and start a board again if it jams."""
        placed = misses = 0
        while placed < self.stimuli:
            x, y = self.extent * (2 * np.random.random() - 1), self.extent * (2 * np.random.random() - 1)
            gaps = ((tick.stimulus_x[other] - x) ** 2 + (tick.stimulus_y[other] - y) ** 2 for other in range(placed))
            if all(gap >= self.separation**2 for gap in gaps):
                tick.stimulus_x[placed], tick.stimulus_y[placed] = x, y
                placed, misses = placed + 1, 0
            elif misses + 1 < _MAX_MISSES:
                misses += 1
            else:
                placed = misses = 0

    def respond(self, tick: Tick) -> None:
        moved = tick.gaze_x != tick.last_x or tick.gaze_y != tick.last_y
        tick.last_x, tick.last_y = tick.gaze_x, tick.gaze_y
        if moved or tick.removed:
            bring_nearest_first(tick)

        on_target = distance_squared(tick, 0) < self.reach**2
        presses = tick.store + tick.discard
        tick.removed = on_target and presses == 1
        tick.view_changed = moved or tick.removed
        tick.stored, tick.discarded = tick.removed * tick.store, tick.removed * tick.discard
        if tick.removed:
            self._take_target(tick)

        tick.lost += self.press_cost * (min(presses, 1) if on_target else presses) + self.shock * tick.wrong
        if tick.step + tick.lost >= self.steps - self.end_margin or tick.step >= self.steps - 1:
            tick.terminated = True
            if not (tick.earned if self.penalty_unless == "any_reward" else tick.correct):
                tick.reward -= self.penalty
        tick.time = self._elapsed(tick, tick.step + 1) / self.steps

    def _take_target(self, tick: Tick) -> None:
        tick.correct = tick.discarded if tick.harmful[0] else tick.stored
        tick.wrong, tick.confidence = 1 - tick.correct, tick.certainty
        tick.reward = tick.correct * self._worth(tick)
        tick.stimulus_x[0], tick.stimulus_y[0] = GONE, 0
        tick.SS += tick.stored
        tick.SD += tick.stored
        tick.DS += tick.discarded
        tick.DD += tick.discarded
        tick.errors += tick.wrong
        tick.earned += tick.correct

    def _worth(self, tick: Tick) -> float:
        """What a correct action earns now."""
        if self.flat_reward is not None:
            return self.flat_reward
        time = self._elapsed(tick, tick.step)
        if self.reward_stair:
            time -= time % self.reward_stair
        return float(logistic(self.reward_slope * time / self.steps - self.reward_offset))

    def _elapsed(self, tick: Tick, steps: float) -> float:
        return float(steps + tick.lost) if self.lost_steps_count_as_time else steps
