"""One episode of a group of agents: act, remember, update."""

import numpy as np

from agentlab import TRACE, Array, Arrays, Cohort, Lab
from agentlab_ddpg.agents import Agents
from agentlab_ddpg.settings import Ddpg

_STEPS_DRAWN_AT_ONCE = 32


def play(settings: Ddpg, lab: Lab, cohort: Cohort, agents: Agents, own: Arrays, episode: int) -> Arrays:
    """Changes `own`, the group's rows of the training state, in place. Returns numbers for each agent."""
    rngs = [lab.rng("ddpg", agent, episode) for agent in cohort.agents]
    noise, replay, stored, rows = own["noise"], own["replay"], own["stored"], np.arange(len(rngs))
    trace: dict[str, list[Array]] = {name: [] for name in (*TRACE, "running")}
    losses = []

    cohort["lifetime_rows"] = own["traits"]
    cohort.begin(episode)
    cohort.perceive()
    states, step = cohort["inputs"], 0
    while (running := cohort["running"] > 0).any():
        live, turn = np.flatnonzero(running), step % _STEPS_DRAWN_AT_ONCE
        if not turn:
            kicks = np.stack([rng.standard_normal((_STEPS_DRAWN_AT_ONCE, noise.shape[1])) for rng in rngs], 1)
            picks = np.stack([rng.random((_STEPS_DRAWN_AT_ONCE, settings.batch)) for rng in rngs], 1)
        drift = (
            settings.noise_sigma * settings.noise_dt**0.5 * kicks[turn]
            - settings.noise_theta * settings.noise_dt * noise
        )
        noise[live] += drift[live]
        cohort["outputs"] = (agents.act(states, live) + noise).clip(0, 1)
        cohort.respond()
        for name, values in trace.items():
            values.append(running if name == "running" else cohort[name])

        # A truncated trial would have gone on, so its last step still looks ahead.
        goes_on = 1 - cohort["terminated"]
        cohort.perceive()
        following = cohort["inputs"]
        transitions = np.column_stack([states, trace["outputs"][-1], trace["reward"][-1], goes_on, following])
        replay[live, stored[live] % replay.shape[1]] = transitions[live]
        stored[live] += 1
        chosen = (picks[turn] * np.minimum(stored, replay.shape[1])[:, None]).astype(np.intp)
        samples = replay.reshape(-1, replay.shape[2]).take(chosen + rows[:, None] * replay.shape[1], axis=0)
        losses.append(agents.update(samples, live))
        ended = running & (cohort["running"] == 0)
        if ended.any():
            own["traits"][ended] = cohort["lifetime_rows"][ended]
        states, step = following, step + 1

    stacked = {name: np.stack(values) for name, values in trace.items()}
    loss = np.mean(losses, 0, where=stacked["running"])
    return {"reward": cohort["shaped"], "critic_loss": loss} | lab.environment.episode_statistics(lab.wiring, stacked)
