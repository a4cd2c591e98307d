"""The conformance checker: tries a part against the rules that results depend on."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from agentlab.api import compose
from agentlab.discovery.registry import register, registry
from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.extend.bench import Bench
from agentlab.model.channels import Measure
from agentlab.model.learning import Learner, Training
from agentlab.model.parts import LoopPart, Part
from agentlab.runs.job import describe
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices
from agentlab.support.files import read_arrays, write_arrays

_TRIALS, _MOST_STEPS = 19, 200
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: x.clip(0),
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "identity": lambda x: x,
}


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise UserError(problem)


def _same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second, equal_nan=True)


def _weights(lab: Lab) -> Array:
    return lab.rng("check").normal(0, 1.5, (2, lab.wiring.weight_count)).astype(np.float32)


def _stages(batch: Batch) -> Iterator[str]:
    """Names each stage after running it, to the trials' end or near enough."""
    for _ in range(_MOST_STEPS):
        for stage in ("perceive", "act", "respond"):
            getattr(batch, stage)()
            yield stage
        if not batch["running"].any():
            return


def shapes_and_bounds(lab: Lab) -> None:
    batch = lab.batch(_weights(lab), _TRIALS)
    running = batch["running"] > 0
    for stage in _stages(batch):
        if stage != "respond":
            continue
        for name, channel in lab.wiring.channels.items():
            values = batch[name][running]
            values = values[~np.isnan(values)] if isinstance(channel, Measure) else values
            outside = values[~((values >= channel.low - 1e-5) & (values <= channel.high + 1e-5) & np.isfinite(values))]
            _require(
                not outside.size, f"'{name}' reached {outside[:1]}, outside its bounds [{channel.low}, {channel.high}]"
            )
        _require(np.isfinite(batch["reward"][running]).all(), "the reward is not finite")
        running = batch["running"] > 0


def _course(lab: Lab, trials: int) -> Array:
    """Every public value of the first few trials, for as long as each runs."""
    record = lab.record(_weights(lab)[:1], trials, [*lab.wiring.channels, "reward"])
    running = record.pop("running")[:, :3]
    return np.concatenate([values[:, :3][running].ravel() for values in record.values()])


def seeding(lab: Lab) -> None:
    first = _course(lab, _TRIALS)
    _require(_same(first, _course(lab.changed(), _TRIALS)), "two runs of one seed differ; draw only with agentlab.ops")
    _require(
        _same(first, _course(lab, 3)),
        "a trial depends on those beside it; any_of may only skip work that has no effect",
    )


def trial_reset(lab: Lab) -> None:
    used, fresh = lab.cohort(range(3)), lab.changed().cohort(range(3))
    outputs = lab.rng("outputs").random((_MOST_STEPS, 3, len(lab.wiring.outputs)))
    courses = []
    for cohort, episode in ((used, 0), (used, 1), (fresh, 1)):
        cohort["lifetime_rows"] = fresh["lifetime_rows"]
        cohort.begin(episode)
        course = []
        for wanted in outputs[: lab.environment.max_steps]:
            if not (running := cohort["running"] > 0).any():
                break
            cohort.perceive()
            cohort["outputs"] = wanted
            cohort.respond()
            course.append(cohort["trial_rows"][running].ravel())
        courses.append(np.concatenate(course))
    _require(_same(courses[1], courses[2]), "a trial depends on the one before; keep state in a State or a Trait")


def fused_equals_stepped(lab: Lab) -> None:
    record = lab.record(_weights(lab), _TRIALS, ["fitness"])
    _require(
        _same(lab.test(_weights(lab), _TRIALS).fitness.ravel(), record["fitness"][-1]), "the two give different returns"
    )


def compiled_equals_uncompiled(lab: Lab) -> None:
    """Stage by stage from the same state, because rounding would otherwise grow."""
    if not lab.compiled:
        return
    compiled, plain = (each.batch(_weights(lab), _TRIALS) for each in (lab, lab.changed(engine="numpy")))
    rows = np.delete(
        np.arange(lab.assembly.slots["trial_rows"].size),
        lab.assembly.slots["draws"].offset - lab.assembly.slots["trial_rows"].offset,
    )
    agreeing = [np.allclose(compiled["lifetime_rows"], plain["lifetime_rows"], 1e-4, 1e-4)]
    _require(agreeing[0], "the traits at birth differ")
    for stage in _stages(compiled):
        getattr(plain, stage)()
        close = np.isclose(compiled["trial_rows"][:, rows], plain["trial_rows"][:, rows], 1e-3, 1e-3, equal_nan=True)
        agreeing += close.all(1)[compiled["running"] > 0].tolist()
        plain["trial_rows"], plain["lifetime_rows"] = compiled["trial_rows"], compiled["lifetime_rows"]
    # Now and then a value falls on the other side of a threshold.
    _require(np.mean(agreeing) > 0.995, f"they differ in {1 - np.mean(agreeing):.1%} of the stages run")


def layers_match(lab: Lab) -> None:
    if not (layers := lab.controller.layers()):
        return
    weights = _weights(lab)[:1]
    record, blocks = lab.record(weights, _TRIALS, ["inputs", "outputs"]), lab.wiring.split(weights[0].astype(float))
    values = record["inputs"]
    for layer in layers:
        values = _ACTIVATIONS[layer.activation](values @ blocks[layer.weights].T + blocks[layer.bias])
    _require(
        np.allclose(values, record["outputs"], atol=1e-3), "layers() describes another function than act() computes"
    )


def _train(lab: Lab, steps: range, state: Path | None = None) -> tuple[Training, list[dict[str, float]]]:
    training = lab.learner.start(lab, None)
    if state:
        training.restore(read_arrays(state))
    return training, [training.step(index) for index in steps]


def learner_results(lab: Lab) -> None:
    training, metrics = _train(lab, range(2))
    _require(
        all(list(row)[:2] == ["best", "mean"] and np.isfinite(list(row.values())).all() for row in metrics),
        "step() must return finite metrics, `best` and `mean` first",
    )
    shapes = [(1, lab.wiring.weight_count), (lab.agents, lab.wiring.weight_count)]
    _require(
        np.shape(training.champions()) in shapes,
        f"champions() has the shape {np.shape(training.champions())}, not {shapes[0]}",
    )


def learner_seeding(lab: Lab) -> None:
    metrics = _train(lab, range(2))[1]
    _require(
        metrics == _train(lab.changed(threads=1), range(2))[1], "two runs of one seed differ; draw only from lab.rng"
    )
    _require(metrics != _train(lab.changed(seed=lab.seed + 1), range(2))[1], "two seeds give the same run")


def save_and_restore(lab: Lab) -> None:
    whole, metrics = _train(lab, range(4))
    with tempfile.TemporaryDirectory() as folder:
        write_arrays(Path(folder, "state.npz"), _train(lab, range(2))[0].state())
        resumed, rest = _train(lab, range(2, 4), Path(folder, "state.npz"))
    _require(
        rest == metrics[2:] and _same(whole.champions(), resumed.champions()),
        "a restored run goes on differently; state() must hold everything",
    )


_LOOP_RULES = (shapes_and_bounds, seeding, trial_reset, fused_equals_stepped, compiled_equals_uncompiled, layers_match)
_LEARNER_RULES = (learner_results, learner_seeding, save_and_restore)


def named(parts: list[type[Part]], name: str) -> list[type[Part]]:
    """Those called `name`, as OPTION or KIND=OPTION."""
    found = [part for part in parts if name in (part.option, part.title())]
    _require(found, f"There is no part '{name}'. {choices(name, {part.option for part in parts})}")
    return found


def checkable(name: str | None = None) -> list[type[Part]]:
    parts: list[type[Part]] = [part for part in registry().offered() if issubclass(part, LoopPart | Learner)]
    return named(parts, name) if name else parts


def check(part: type[Part]) -> dict[str, str | None]:
    """Each rule, with what is wrong or None."""
    register(Bench)
    if part not in registry().sources:
        register(part)
    overrides = list(part.example or ["environment=_bench"] * (part.kind != "environment"))
    if not any(override.startswith(f"{part.kind}=[") for override in overrides):
        overrides.append(part.title())
    try:
        lab = compose(*overrides)
        lab.prepare()
    except Exception as error:  # any fault of the part's is a finding
        return {"fits and compiles": describe(error)}
    rules: tuple[Callable[[Lab], None], ...] = _LEARNER_RULES if issubclass(part, Learner) else _LOOP_RULES
    findings: dict[str, str | None] = {"fits and compiles": None}
    for rule in rules:
        try:
            rule(lab)
            problem = None
        except Exception as error:
            problem = describe(error)
        findings[rule.__name__.replace("_", " ")] = problem
    return findings
