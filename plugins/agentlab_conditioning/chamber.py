"""A conditioning chamber, whose protocol is config."""

import math
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from agentlab import Action, Canvas, Constant, Declaration, Environment, Measure, Observation, Tick, Wiring

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class Phase(BaseModel):
    """Some trials that are all alike. Phases of one name share a result."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    trials: int = Field(ge=1, le=100_000)
    cues: list[Name] = []
    context: Name | None = None
    shock: float = Field(0.0, ge=0, le=1, description="true, false, or the chance of one")

    @property
    def shown(self) -> list[str]:
        """The cues and the context, which is one more thing to be seen."""
        return [*self.cues, self.context] if self.context else self.cues


class Chamber(Environment):
    """A life goes through the phases in order. Each trial is one step: cues, the agent's freezing, and maybe a shock.

    A shock is a reward of -1, whatever the agent does. The results are `freezing`, and `freezing_NAME` for each phase.
    """

    option = "chamber"
    example = ("+experiment=conditioning",)

    phases: list[Phase] = Field(
        [Phase(name="acquisition", trials=20, cues=["tone"], shock=1.0)],
        min_length=1,
        description="each has a name, trials, cues, a context and a shock",
    )

    @property
    def max_steps(self) -> int:
        return 1

    @property
    def phases_of_life(self) -> list[tuple[str, int]]:
        return [(phase.name, phase.trials) for phase in self.phases]

    @cached_property
    def stimuli(self) -> tuple[str, ...]:
        """Every cue and context, in the order of their first showing."""
        return tuple(dict.fromkeys(name for phase in self.phases for name in phase.shown))

    @cached_property
    def results(self) -> tuple[str, ...]:
        """The name of each phase's result."""
        return tuple(dict.fromkeys(f"freezing_{phase.name}" for phase in self.phases))

    def channels(self, wiring: Wiring) -> list[Declaration]:
        phases = self.phases
        return [
            *(Observation(name, 0, 1, levels=2) for name in self.stimuli),
            Action("freeze", 0, 1),
            *(Measure(name, 0, 1) for name in ("freezing", "shock", *self.results)),
            Constant("phase_at", np.repeat(range(len(phases)), [phase.trials for phase in phases])),
            Constant("shown_in", [[name in phase.shown for name in self.stimuli] for phase in phases]),
            Constant("shock_chance", [phase.shock for phase in phases]),
            Constant("result_of", [self.results.index(f"freezing_{phase.name}") for phase in phases]),
        ]

    def reset(self, tick: Tick) -> None:
        for index, name in enumerate(self.stimuli):
            setattr(tick, name, tick.shown_in[self._phase(tick), index])

    def respond(self, tick: Tick) -> None:
        phase = self._phase(tick)
        tick.shock = np.random.random() < tick.shock_chance[phase]
        tick.reward, tick.wrong, tick.terminated = -tick.shock, tick.shock, True
        tick.freezing = tick.freeze
        for index, name in enumerate(self.results):
            setattr(tick, name, tick.freeze if index == tick.result_of[phase] else math.nan)

    def _phase(self, tick: Tick) -> int:
        return int(tick.phase_at[tick.lived % len(tick.phase_at)])

    def draw(self, tick: Tick, canvas: Canvas) -> None:
        phase = self.phases[int(np.searchsorted(np.cumsum([each.trials for each in self.phases]), tick.lived, "right"))]
        canvas.view(0, 4, 0, 3)
        canvas.text(2, 2.7, f"{phase.name}: {', '.join(phase.shown)}")
        canvas.line(0.5, 0.5, 3.5, 0.5, "#D55E00" if tick.shock else "grey", 6)
        canvas.circle(2, 1.1, 0.5, (1 - tick.freezing, 1 - 0.55 * tick.freezing, 1 - 0.3 * tick.freezing))
        canvas.circle(2, 1.1, 0.5, fill=False)
