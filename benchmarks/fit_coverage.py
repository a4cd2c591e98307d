"""Whether a fit's intervals hold the truth and the true model wins, on simulated people of the withdrawal task."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

import agentlab
from agentlab import Simulation, Table
from agentlab_fit.model import Model
from fit import estimate

PEOPLE, TRIALS = 30, 160
# On the links' scale, the mean and the deviation of the inverse temperature, the learning rate and the bias.
MEANS, DEVIATIONS = np.array([1.0, -0.5, 0.1]), np.array([0.4, 0.5, 0.15])


def settings_at(z):
    return np.stack([np.exp(z[..., 0]), ndtr(z[..., 1]), z[..., 2]], axis=-1)


def lab_of(variant):
    """Under the default priors, and not the study's."""
    design = pd.DataFrame({"subject": np.arange(PEOPLE).repeat(TRIALS), "cue": 1, "keyPressed": 0, "outcome": 0})
    defaults = ("learner.priors={}", "learner.spread=null")
    return agentlab.compose("+experiment=withdrawal", f"variant={variant}", *defaults, data=design)


def studies(lab, count, has_bias=True):
    rng, simulate = np.random.default_rng(0), Simulation(lab, lab.people, lab.origin[None])
    for study in range(count):
        true = settings_at(rng.normal(MEANS, DEVIATIONS, (PEOPLE, 3))) * [1, 1, has_bias]
        yield true, simulate(dict(zip(lab.settings.fit, true.T, strict=True)), study)


def coverage(count=100):
    lab, rows = lab_of("bias"), []
    for method in ("mle", "map", "em", "mcmc"):
        people, groups = [], []
        for true, study in studies(lab, count):
            fit = estimate(Model(lab, None, study), method=method, chains=2, draws=500, warmup=200)
            people.append((fit.people["low"] <= true) & (true <= fit.people["high"]))
            for group in fit.groups:
                low, high = np.quantile(group.state["plausible"][:, :3], [0.025, 0.975], axis=0)
                groups.append((low < MEANS) & (high > MEANS))
        rows.append([method, *np.mean(people, (0, 1)).round(3), np.mean(groups).round(3) if groups else None])
    title = f"Share of 95% intervals that hold the truth, in {count} studies of {PEOPLE} people and {TRIALS} trials"
    return Table(title, ["method", "inverse temperature", "learning rate", "bias", "the group's medians"], rows)


def winners(count=40):
    labs, rows = {variant: lab_of(variant) for variant in ("plain", "bias")}, []
    for truth in labs:
        wins = dict.fromkeys(labs, 0)
        for _, study in studies(labs["bias"], count, truth == "bias"):
            evidence = {name: estimate(Model(lab, None, study)).people["evidence"].sum() for name, lab in labs.items()}
            wins[max(evidence, key=evidence.get)] += 1
        rows.append([truth, *wins.values()])
    return Table(f"The model with the most evidence under EM, in {count} studies of each", ["true model", *labs], rows)
