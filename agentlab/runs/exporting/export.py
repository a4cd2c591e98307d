"""Writes a run's network as ONNX, and checks the file against the engine before it is put in place."""

import importlib.util
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agentlab.engine.declarations import NOISE
from agentlab.experiment.differentiable import Acting
from agentlab.experiment.lab import Lab
from agentlab.experiment.networks import controllers_of
from agentlab.model.channels import Feeling, Motor, Observation, Sense
from agentlab.runs.exporting.stepping import staleness
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError
from agentlab.support.files import replacing

POLICY = "policy.onnx"
_PACKAGES = ("onnx", "onnxruntime")
_CHECKED_TRIALS, _CHECKED_STEPS, _TOLERANCE = 8, 100, 1e-3


class Exported(NamedTuple):
    """What `export` wrote.

    Attributes:
        path: The file.
        metadata: What the file says about itself, such as the names of its `inputs` and `outputs`.
        steps: How many steps of the run's test the file was checked on.
        difference: The most by which onnxruntime's outputs differed from the engine's in those steps.
    """

    path: Path
    metadata: dict[str, Any]
    steps: int
    difference: float


def export(run: Run | Path | str, agent: int | None = None) -> Exported:
    """Write a run's controller, with its scaling, noise and lesions, to policy.onnx in the run's folder.

    Of a run with several agents, `agent` chooses one, counted from 0, and the file is policy-N.onnx. Of several
    players, it is the first one's controller.
    """
    run = run if isinstance(run, Run) else Run(run)
    lab, champion = run.lab.testing, _champion(run, agent)
    if problem := staleness(run):
        raise UserError(problem)
    network = Acting(controllers_of(lab, lab.held)[0])
    if missing := [name for name in _PACKAGES if not importlib.util.find_spec(name)]:
        raise UserError(f"Exporting needs {', '.join(missing)}. Install with: pip install {' '.join(missing)}")
    from agentlab.runs.exporting.onnx_graph import PLAIN, file_name, model_of, run_in_onnxruntime

    plain = champion.copy()
    lab.wiring.split(np.asarray(plain)).get(NOISE, np.zeros(0))[:] = 0
    seen, wanted = _sample(lab, plain, network)
    names, gains = _sources(lab, champion, seen)
    metadata = {
        "inputs": names,
        "outputs": lab.wiring.outputs,
        "choices": [motor.labels for motor in lab.wiring.of(Motor) if motor.choice],
        "memory": {file_name(name): seen[name][0].tolist() for name in network.memory},
        "noisy": bool((plain != champion).any()),
        "lesion": lab.lesions,
        "control": lab.control.option,
        "agent": agent or 0,
    }
    model = model_of(
        lab, champion, network, gains, _lesions(lab), {key: json.dumps(each) for key, each in metadata.items()}
    )

    given = {"inputs": seen["tick.inputs"] / gains} | {file_name(name): seen[name] for name in network.reads}
    found = run_in_onnxruntime(model, given)
    found["outputs"] = found.get(PLAIN, found["outputs"])
    for name, values in wanted.items():
        if found[name].shape != values.shape or not np.allclose(found[name], values, _TOLERANCE, _TOLERANCE):
            raise UserError(
                f"In onnxruntime the network gives other '{name}' than in the run, so nothing was written. The file "
                f"computes in float32, which may be too coarse for {lab.controller.title()}. Use run.policy()."
            )
    with replacing(path := run.folder / (POLICY if len(run.champions) == 1 else f"policy-{agent}.onnx")) as file:
        file.write(model)
    return Exported(path, metadata, len(wanted["outputs"]), float(np.abs(found["outputs"] - wanted["outputs"]).max()))


def _champion(run: Run, agent: int | None) -> Array:
    count = len(run.champions)
    if not run.lab.wiring.weight_count - len(run.lab.genes):
        raise UserError(f"{run.lab.controller.title()} has no network to export. run.policy() gives the whole agent.")
    if 0 not in run.lab.learning_players:
        raise UserError(
            f"Of several players it is the first that is exported, and {run.folder} did not train that one."
        )
    if agent is None and count > 1:
        raise UserError(f"{run.folder} has {count} agents. Choose one with --agent N, from 0 to {count - 1}.")
    if not 0 <= (agent := agent or 0) < count:
        raise UserError(f"There is no agent {agent}. Those of {run.folder} run from 0 to {count - 1}.")
    return run.champions[agent : agent + 1]


def _sample(lab: Lab, champion: Array, network: Acting) -> tuple[Arrays, Arrays]:
    """For steps of the test, one after another: what the controller saw, and what the file must make of it."""
    batch = lab.batch(champion, _CHECKED_TRIALS)
    seen: dict[str, list[Array]] = {name: [] for name in ("tick.inputs", "tick.observations", *network.reads)}
    made: dict[str, list[Array]] = {name: [] for name in ("tick.outputs", *network.memory)}
    for _ in range(_CHECKED_STEPS):
        if not len(running := np.flatnonzero(batch["tick.running"])):
            break
        for stage, noted in ((batch.perceive, seen), (batch.act, made)):
            stage()
            ticks = [batch.tick(trial, lab.controller) for trial in running.tolist()]
            for name, values in noted.items():
                own = name in network.reads
                values.append(np.array([getattr(tick, name) for tick in ticks], float) if own else batch[name][running])
        batch.respond()
    batch.close()
    outputs, held = np.concatenate(made.pop("tick.outputs")), _lesions(lab)[1]
    wanted = {"outputs": np.where(np.isnan(held), outputs, held)}
    wanted |= {f"next_{name}": np.concatenate(values) for name, values in made.items()}
    return {name: np.concatenate(values) for name, values in seen.items()}, wanted


def _sources(lab: Lab, champion: Array, seen: Arrays) -> tuple[list[str], Array]:
    """The names of the file's inputs, and by what each is multiplied to give the controller's.

    Where each sense is only an observation in other units, the file takes the observations, as a user's loop has them.
    """
    wiring, gains = lab.wiring, np.ones(len(lab.wiring.inputs))
    senses, observations = list(wiring.of(Sense)), list(wiring.of(Observation))
    if not senses or [each.shape for each in senses] != [each.shape for each in observations]:
        return wiring.inputs, gains
    probe = lab.batch(champion, 1)
    probe["tick.observations"] = 1  # for those that stayed at 0 in the sample
    with suppress(UserError):  # a part need not expect such a world
        probe.perceive()
    probe.close()
    shown, sensed = (np.concatenate([seen[name], probe[name]]) for name in ("tick.observations", "tick.inputs"))
    sensed, shown = sensed[:, : shown.shape[1]], shown.astype(float)
    intact = np.isnan(_lesions(lab)[0][: shown.shape[1]])

    # The bounds tell the units of what the world has kept at 0 throughout.
    bounds = np.array([[max(-each.low, each.high) for each in both] for both in (senses, observations)], float)
    ratios = np.divide(
        bounds[0], bounds[1], out=np.ones(len(senses)), where=((bounds > 0) & np.isfinite(bounds)).all(0)
    )
    own = np.repeat(ratios, [each.rows for each in senses])
    np.divide((sensed * shown).sum(0), (shown**2).sum(0), out=own, where=intact & shown.any(0))
    if not own.all() or not np.allclose(sensed[:, intact], (own * shown)[:, intact]):
        return wiring.inputs, gains
    gains[: len(own)] = own
    return wiring.labels(Observation) + wiring.felt, gains


def _lesions(lab: Lab) -> tuple[Array, Array]:
    """The value at which each input and each output is held, or NaN.

    A control that cuts something stands between the controller and the feelings and motors, so theirs stay outside.
    """
    slots, table, wiring = lab.engine.assembly.slots, lab.engine.shared.clamps, lab.wiring
    feelings = dict(zip(wiring.labels(Feeling), table[slots["feelings"].span], strict=True))
    felt, motors = np.array([feelings[label] for label in wiring.felt]), table[slots["motors"].span]
    through = 1.0 if lab.control.intact else np.nan
    return np.concatenate([table[slots["senses"].span], felt * through]), motors * through
