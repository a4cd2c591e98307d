"""The fear task: against its peers, and away from the default sizes."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import agentlab
from agentlab import Table
from agentlab.extend.scaffold import write_plugin
from timing import blas_note, fastest, peak_nanoseconds

compose = partial(agentlab.compose, "+experiment=fear")


def generation(lab, population=None):
    """A whole generation from a fixed state: selection, mutation, boards and trials."""
    training = lab.learner.start(lab, population)
    training.step(0)
    state = {name: values.copy() for name, values in training.state().items()}

    def run():
        training.restore(state)
        training.step(1)

    return run


@cache
def evolved(arch):
    lab = compose(f"arch={arch}", "learner.generations=200", "seed=1")
    training = lab.learner.start(lab, None)
    for index in range(200):
        training.step(index)
    return training.population()


def nanoseconds_per_step(*cases):
    """For each (lab, weights): on one core, for the steps that the trials really took."""
    tests = [partial(lab.changed(threads=1).test, weights, lab.learner.trials) for lab, weights in cases]
    times = fastest(*tests, repeats=4)
    return [float(1e9 * seconds / test().length.sum()) for seconds, test in zip(times, tests, strict=True)]


def random_population(lab):
    return lab.learner.start(lab, None).state()["initial"]


def peers():
    import deap_peer
    import jax_peer

    rows, peak = [], peak_nanoseconds()
    for arch in ("rnn", "ann"):
        lab = compose(f"arch={arch}")
        for kind, weights in (("random", random_population(lab)), ("evolved", evolved(arch))):
            batch = lab.batch(weights[:1], 30)
            boards = batch["stimulus_x"].T.copy(), batch["stimulus_y"].T.copy(), batch["dangerous"] > 0
            theirs = partial(jax_peer.evaluate, lab.wiring.split(weights), *boards)
            own = np.mean([lab.test(row[None], 30).fitness for row in weights])
            agreement = f"{own:.2f}, {theirs().mean():.2f}"
            # Selection would leave a random population no longer random, so it is timed as generation 0.
            ours, alone = (
                partial(lambda each, weights=weights: each.learner.start(each, weights).step(0), each)
                if kind == "random"
                else generation(each, weights)
                for each in (lab, lab.changed(threads=1))
            )
            jax, unpadded, fused, single = fastest(theirs, partial(theirs, pad=False), ours, alone, repeats=5)
            floor = peak * sum(np.prod(block.shape) for block in lab.wiring.weights.values() if len(block.shape) == 2)
            (step,) = nanoseconds_per_step((lab, weights))
            rows.append(
                [
                    arch,
                    kind,
                    1e3 * fused,
                    1e3 * jax,
                    jax / fused,
                    unpadded / fused,
                    single / fused,
                    step,
                    float(floor),
                    agreement,
                ]
            )
    slow = deap_peer.seconds_per_generation(boards, lab.threads)
    columns = [
        "arch",
        "population",
        "ours, ms",
        "JAX, ms",
        "times JAX",
        "unpadded",
        "threads' gain",
        "ns a step",
        "floor, ns",
        "fitness here, in JAX",
    ]
    note = f"DEAP with a NumPy task, rnn, random: {slow:.1f} s, {slow * 1e3 / rows[0][2]:.0f} times ours. {blas_note()}"
    return Table(f"A generation of 100 x 30 on {lab.threads} cores", columns, rows, note)


def _costs(*cases):
    """For each set of overrides, the nanoseconds for one of the network's multiply-adds."""
    labs = [compose(*case.split()) for case in cases]
    steps = nanoseconds_per_step(*((lab, random_population(lab)) for lab in labs))
    return [step / lab.wiring.weight_count for step, lab in zip(steps, labs, strict=True)]


def cost_over_peak():
    return _costs("")[0] / peak_nanoseconds()


def cliffs():
    with tempfile.TemporaryDirectory() as folder:
        sys.path.append(str(write_plugin("unease", "affect", Path(folder))))
        agentlab.register(importlib.import_module("agentlab_unease").UneaseAffect)
        return _cliffs()


def _cliffs():
    cases = [
        "learner.trials=7",
        "learner.trials=300",
        "learner.population=20",
        "learner.population=1000",
        "controller.hidden=5",
        "controller.hidden=200",
        "body.retina_size=3",
        "body.retina_size=15",
        "environment.light_share=0.5",
        "environment.light_share=0.5 environment.light_per_stimulus=true",
        "lesion=[fear,hidden.7]",
        "lesion=[retina.24]",
        "affect=unease",
    ]
    rows = [[case, float(np.divide(*_costs(case, "")))] for case in cases]
    if np._core._multiarray_umath.__cpu_features__.get("AVX512F"):
        script = "import fear; print(fear.cost_over_peak())"
        env = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "OPENBLAS_CORETYPE": "Haswell"}
        said = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent, env=os.environ | env)
        rows.append(["AVX2 only, each against its own peak", json.loads(said) / cost_over_peak()])
    note = "affect=unease is what `agentlab new-plugin unease` writes."
    return Table("Cost for each of the network's multiply-adds", ["setting", "times the default's"], rows, note)
