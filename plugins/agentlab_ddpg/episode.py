"""One episode of a group of agents: act, remember, update."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agentlab import TRACE, Array, Arrays, Evaluator, Lanes
from agentlab_ddpg.agents import Agents
from agentlab_ddpg.settings import Ddpg

_STEPS_DRAWN_AT_ONCE = 32


class _Draws(NamedTuple):
    """For one step, and each agent. Rows count through all the group's replays."""

    kick: Array
    written_row: Array
    sampled_rows: Array


def _draws(settings: Ddpg, rngs: Sequence[np.random.Generator], own: Arrays, max_steps: int) -> Iterator[_Draws]:
    """Many steps' worth at once, which works because an agent that is live at a step was so at each before it."""
    (agents, capacity, _), steps = own["replay"].shape, min(_STEPS_DRAWN_AT_ONCE, max_steps)
    kicks = np.empty((agents, _STEPS_DRAWN_AT_ONCE, own["noise"].shape[1]))
    picks, first_row = np.empty((agents, steps, settings.batch)), np.arange(agents)[:, None] * capacity
    while True:
        for rng, own_kicks, own_picks in zip(rngs, kicks, picks, strict=True):
            rng.standard_normal(out=own_kicks)
            rng.random(out=own_picks)
        kicks *= settings.noise_sigma * settings.noise_dt**0.5
        stored = own["stored"][:, None] + np.arange(steps)
        picks *= np.minimum(stored + 1.0, capacity)[..., None]
        sampled = picks.astype(np.intp)
        sampled += first_row[..., None]
        yield from map(_Draws, *(values.swapaxes(0, 1) for values in (kicks, first_row + stored % capacity, sampled)))


def play(settings: Ddpg, lab: Evaluator, cohort: Lanes, agents: Agents, own: Arrays, episode: int) -> Arrays:
    """Changes `own`, the group's rows of the training state, in place. Returns numbers for each agent."""
    draws = _draws(
        settings, [lab.rng("ddpg", agent, episode) for agent in cohort.agents], own, lab.environment.max_steps
    )
    noise, replay = own["noise"], own["replay"].reshape(-1, own["replay"].shape[2])
    trace: dict[str, list[Array]] = {name: [] for name in TRACE}
    traced, kept_noise = [(f"tick.{name}", trace[name]) for name in TRACE], 1 - settings.noise_theta * settings.noise_dt
    running, losses = [], []

    cohort.begin(episode)
    cohort.perceive()
    states, live = cohort["tick.inputs"], cohort["running"] > 0
    while count := np.count_nonzero(live):
        draw, rows = next(draws), live if count < len(live) else slice(None)  # a slice is much quicker
        noise[rows] = (kept_noise * noise + draw.kick)[rows]
        cohort["tick.outputs"] = np.minimum(np.maximum(agents.act(states, live) + noise, 0), 1)
        cohort.respond()
        for name, values in traced:
            values.append(cohort[name])

        # A truncated trial would have gone on, so its last step still looks ahead.
        outcome = trace["outputs"][-1], trace["reward"][-1][:, None], 1 - cohort["terminated"][:, None]
        cohort.perceive()
        following = cohort["tick.inputs"]
        replay[draw.written_row[rows]] = np.concatenate([states, *outcome, following], axis=1)[rows]
        own["stored"] += live
        losses.append(agents.update(replay.take(draw.sampled_rows, axis=0), live))
        running.append(live)
        states, live = following, cohort["running"] > 0

    stacked = {name: np.array(values) for name, values in (trace | {"running": running}).items()}
    # In order, since NumPy's sum would round differently for a group of one.
    loss = np.where(stacked["running"], losses, 0).cumsum(0)[-1] / stacked["running"].sum(0)
    return {"reward": cohort["tick.shaped"], "critic_loss": loss} | lab.environment.episode_statistics(
        lab.wiring, stacked
    )
