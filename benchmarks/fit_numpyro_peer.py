"""The withdrawal study's hierarchies in NumPyro, on one core: `python fit_numpyro_peer.py FILE MODEL`.

It prints the seconds of 4 chains of 1,000 and 1,000, less compiling, and the least effective size of the group's means
and deviations.
"""

import os
import sys
import time

import numpy as np
import pandas as pd

SETTINGS = {
    "plain": ("beta", "rate"),
    "bias": ("beta", "rate", "bias"),
    "fixed": ("beta", "rate", "bias", "weight"),
    "flexible": ("beta", "rate", "bias", "kappa", "first", "slowing"),
}


def sample(file, names):
    os.environ |= {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}
    import arviz
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions
    from numpyro.infer import MCMC, NUTS

    table = pd.read_csv(file, sep="\t")
    people = table["subjID"].nunique()
    cue, went, outcome = table[["cue", "keyPressed", "outcome"]].to_numpy().reshape(people, -1, 3).T
    # Masks are several times as fast as indexing, under JAX's derivatives on a CPU.
    shown = jax.nn.one_hot(cue - 1, 4, axis=1)
    links = dict.fromkeys(("beta", "kappa", "first"), jnp.exp) | {"bias": lambda z: z}

    def model():
        mean = numpyro.sample("mean", distributions.Normal().expand([len(names)]))
        deviation = numpyro.sample("deviation", distributions.HalfNormal(0.2).expand([len(names)]))
        z = mean + deviation * numpyro.sample("z", distributions.Normal().expand([people, len(names)]))
        own = {name: links.get(name, jax.scipy.special.ndtr)(z[:, k]) for k, name in enumerate(names)}

        def trial(state, row):
            (approach, withdraw, value, uncertainty), (shown, went, outcome) = state, row
            a, w, v = ((each * shown).sum(0) for each in (approach, withdraw, value))
            weight = jnp.minimum(1, own["kappa"] * uncertainty) if "kappa" in own else own.get("weight", 0)
            logit = own["beta"] * ((1 - weight) * (a - w) + own.get("bias", 0) + weight * v)
            error = outcome - jnp.where(went, a, w)
            change = shown * own["rate"] * error
            if "kappa" in own:
                uncertainty += own["rate"] * own["slowing"] * (jnp.abs((1 - own["rate"]) * error) - uncertainty)
            value += shown * own["rate"] * (outcome - v)
            return (approach + went * change, withdraw + (1 - went) * change, value, uncertainty), logit

        state = (*jnp.zeros((3, 4, people)), own.get("first", jnp.zeros(people)))
        logits = jax.lax.scan(trial, state, (shown, went.astype(float), outcome.astype(float)))[1]
        numpyro.sample("went", distributions.Bernoulli(logits=logits), obs=went)

    compiling = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, seconds, **_: compiling.append(seconds) if "backend_compile" in event else None
    )
    sampler = MCMC(
        NUTS(model), num_warmup=1000, num_samples=1000, num_chains=4, chain_method="sequential", progress_bar=False
    )
    began = time.process_time()
    sampler.run(jax.random.key(0))
    draws = {name: np.asarray(each) for name, each in sampler.get_samples(group_by_chain=True).items() if name != "z"}
    seconds = time.process_time() - began - sum(compiling)
    return seconds, float(arviz.ess(arviz.convert_to_dataset(draws)).to_array().min())


if __name__ == "__main__":
    print(*sample(sys.argv[1], SETTINGS[sys.argv[2]]))
