"""The rules that results depend on. Each raises `UserError` if a part breaks it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from agentlab.config.seats import number_of, split_seat
from agentlab.experiment.lab import Lab
from agentlab.extend.agreement import hold_to_python, watch_decisions
from agentlab.model.channels import Channel, Measure, Observation
from agentlab.model.learning import Training
from agentlab.runs.exporting.stepping import ages, seats
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError
from agentlab.support.files import read_arrays, write_arrays

Rule = Callable[[Lab], None]
_TRIALS, _MOST_STEPS = 19, 200


class DoesNotApply(Exception):
    """The rule says nothing about this part, so it is neither passed nor failed."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise UserError(problem)


def _same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second, equal_nan=True)


def _weights(lab: Lab) -> Array:
    random = lab.rng("check").normal(0, 1.5, (2, lab.wiring.weight_count)).astype(np.float32)
    return np.where(np.isnan(lab.origin), random, lab.origin)


def _steps(lab: Lab, weights: Array, trials: int, names: list[str]) -> dict[str, Array]:
    """Like `lab.record`, but only the first steps of a long trial."""
    batch = lab.batch(weights, trials)
    steps: dict[str, list[Array]] = {name: [] for name in (*names, "running")}
    while (running := batch["running"] > 0).any() and len(steps["running"]) < _MOST_STEPS:
        batch.step()
        for name, values in steps.items():
            values.append(running if name == "running" else batch[name])
    return {name: np.stack(values) for name, values in steps.items()}


def _public(lab: Lab) -> dict[str, Channel]:
    """Every player's."""
    pairs = zip(seats(lab), lab.wirings, strict=True)
    return {seat + name: channel for seat, wiring in pairs for name, channel in wiring.channels.items()}


def shapes_and_bounds(lab: Lab) -> None:
    bounded = _public(lab) | {name: each for name, each in lab.recordable.items() if each.high - each.low < np.inf}
    rewards = [f"{seat}reward" for seat in seats(lab)]
    record = _steps(lab, _weights(lab), _TRIALS, [*bounded, *rewards, "tick.playing"])
    for name, channel in bounded.items():
        # The observation after a trial's last step is shown to nobody.
        stays = record["tick.playing"][:-1, :, number_of(split_seat(name)[0] or "player0")] > 0
        values = (
            record[name][:-1][record["running"][1:] & stays]
            if isinstance(channel, Observation)
            else record[name][record["running"]]
        )
        values = values[~np.isnan(values)] if isinstance(channel, Measure) else values
        outside = values[~((values >= channel.low - 1e-5) & (values <= channel.high + 1e-5) & np.isfinite(values))]
        require(not outside.size, f"'{name}' reached {outside[:1]}, outside its bounds [{channel.low}, {channel.high}]")
    require(all(np.isfinite(record[name][record["running"]]).all() for name in rewards), "the reward is not finite")


def _course(lab: Lab, trials: int) -> Array:
    """Every public value of the first few trials, for as long as each runs."""
    record = _steps(lab, _weights(lab)[:1], trials, [*_public(lab), *(f"{seat}reward" for seat in seats(lab))])
    running = record.pop("running")[:, :3]
    return np.concatenate([values[:, :3][running].ravel() for values in record.values()])


def seeding(lab: Lab) -> None:
    first = _course(lab, _TRIALS)
    require(
        _same(first, _course(lab.changed(), _TRIALS)),
        "two runs of one seed differ; draw only with np.random or random, and keep memory in a State or a Trait",
    )
    require(_same(first, _course(lab, 3)), "a trial depends on those beside it; keep memory in a State or a Trait")


def trial_reset(lab: Lab) -> None:
    used, fresh = (lab.changed(lifetime=None).cohort(range(3)) for _ in range(2))
    outputs = {
        f"{seat}tick.outputs": lab.rng(f"{seat}outputs").random((_MOST_STEPS, 3, len(wiring.outputs)))
        for seat, wiring in zip(seats(lab), lab.wirings, strict=True)
    }
    fresh.begin(0)  # so that both are of one age in the trial that is compared
    courses = []
    for cohort, episode in ((used, 0), (used, 1), (fresh, 1)):
        cohort["tick.lifetime_rows"] = fresh["tick.lifetime_rows"]
        cohort.begin(episode)
        course = []
        for step in range(min(lab.environment.max_steps, _MOST_STEPS)):
            if not (running := cohort["running"] > 0).any():
                break
            cohort.perceive()
            for name, wanted in outputs.items():
                cohort[name] = wanted[step]
            cohort.respond()
            course.append(cohort["tick.trial_rows"][running].ravel())
        courses.append(np.concatenate(course))
    require(_same(courses[1], courses[2]), "a trial depends on the one before; keep state in a State or a Trait")


def fused_equals_stepped(lab: Lab) -> None:
    lab = lab.changed(lifetime=None)
    batch = lab.batch(_weights(lab), _TRIALS)
    totals = dict.fromkeys(seats(lab), np.zeros(1))
    for _ in ages(lab, batch):  # several only if the environment lays down the life
        while batch["running"].any():
            batch.step()
        totals = {seat: total + batch[f"{seat}tick.shaped"] for seat, total in totals.items()}
    fused = lab.test(_weights(lab), _TRIALS)
    returns = fused.measures | {"shaped": fused.shaped}
    require(
        all(
            np.allclose(returns[f"{seat}shaped"].ravel(), total / (lab.lifetime or 1), 1e-12, 1e-12, equal_nan=True)
            for seat, total in totals.items()
        ),
        "whole trials and trials stepped by hand give different returns",
    )


def compiled_equals_uncompiled(lab: Lab) -> None:
    if lab.engine.uses_python:
        raise DoesNotApply
    hold_to_python(lab, _weights(lab)[:1])


def finite_decisions(lab: Lab) -> None:
    watch_decisions(lab, _weights(lab)[:1])


def _train(lab: Lab, steps: range, state: Path | None = None) -> tuple[Training, list[dict[str, float]]]:
    training = lab.learner.start(lab, None)
    if state:
        training.restore(read_arrays(state))
    return training, [training.step(index) for index in steps]


def learner_results(lab: Lab) -> None:
    training, metrics = _train(lab, range(2))
    require(
        all(list(row)[:2] == ["best", "mean"] and np.isfinite(list(row.values())).all() for row in metrics),
        "step() must return finite metrics, `best` and `mean` first",
    )
    shapes = [(1, lab.wiring.weight_count), (lab.agents, lab.wiring.weight_count)]
    shape = np.shape(training.champions())
    require(shape in shapes, f"champions() has the shape {shape}, not {shapes[0]}")


def learner_seeding(lab: Lab) -> None:
    metrics = _train(lab, range(2))[1]
    require(
        metrics == _train(lab.changed(threads=1), range(2))[1], "two runs of one seed differ; draw only from lab.rng"
    )
    require(metrics != _train(lab.changed(seed=lab.seed + 1), range(2))[1], "two seeds give the same run")


def save_and_restore(lab: Lab) -> None:
    whole, metrics = _train(lab, range(4))
    with tempfile.TemporaryDirectory() as folder:
        write_arrays(Path(folder, "state.npz"), _train(lab, range(2))[0].state())
        resumed, rest = _train(lab, range(2, 4), Path(folder, "state.npz"))
    require(
        rest == metrics[2:] and _same(whole.champions(), resumed.champions()),
        "a restored run goes on differently; state() must hold everything",
    )


LOOP_RULES: tuple[Rule, ...] = (
    shapes_and_bounds,
    seeding,
    trial_reset,
    fused_equals_stepped,
    compiled_equals_uncompiled,
    finite_decisions,
)
LEARNER_RULES: tuple[Rule, ...] = (learner_results, learner_seeding, save_and_restore)
