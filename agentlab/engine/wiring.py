"""Collects what each part declares, and refuses parts that do not fit."""

import copy
from collections import Counter
from collections.abc import Sequence

from agentlab.model.channels import (
    Action,
    Channel,
    Constant,
    Declaration,
    Feeling,
    Measure,
    Motor,
    Observation,
    Sense,
    Signal,
    State,
    Unit,
    Weights,
)
from agentlab.model.parts import Affect, LoopPart
from agentlab.model.wiring import Wiring
from agentlab.support.errors import UserError, choices

OUTCOME = ("correct", "wrong", "confidence", "reward", "terminated", "truncated")
CLOCKWORK = ("step", "acted", "running", "task_reward")
CONTEXT = ("trial", "age", "progress", "rehearsal")
GROUPS: dict[str, type[Channel]] = {
    "senses": Sense,
    "feelings": Feeling,
    "units": Unit,
    "motors": Motor,
    "observations": Observation,
    "actions": Action,
    "measures": Measure,
    "signals": Signal,
}
# What every part can read. A part's own channel of the same name comes first.
TICK_NAMES = (*GROUPS, *OUTCOME, *CLOCKWORK, *CONTEXT, "inputs", "outputs", "felt", "routes")
RESULTS = ("fitness", "shaped", "length")
# With `scale_inputs`, the controller sees (input - shift) * exp(-log_scale).
SCALING = ("input_shift", "input_log_scale")
_MOST_NUMBERS = 50_000_000
_MAY_DECLARE: dict[str, tuple[type, ...]] = {
    "environment": (Signal, Observation, Action, Measure),
    "body": (Sense, Motor, Measure),
    "affect": (Feeling, Measure),
    "controller": (Unit, Measure),
    "control": (),
}


def wire(parts: Sequence[LoopPart], max_steps: int) -> tuple[Wiring, list[Sequence[Declaration]]]:
    """The experiment's channels, and each part's declarations."""
    if not 1 <= max_steps < 2**31:
        raise UserError(f"{parts[0].title()} has max_steps={max_steps}. A trial takes from 1 to 2**31 - 1 steps.")
    wiring = Wiring(max_steps)
    declared = []
    for part in parts:
        _check_needs(part, wiring)
        declarations = part.channels(wiring)
        _check_declarations(part, declarations)
        for declaration in declarations:
            if not isinstance(declaration, State | Constant):
                wiring.add(declaration, part.title())
        if isinstance(part, Affect):
            seen = _by_feeling(part, declarations, "to_input")
            wiring.felt += [label for label, chosen in seen.items() if chosen]
        has_weights = any(isinstance(declaration, Weights) for declaration in declarations)
        if part.kind == "controller" and has_weights and not (wiring.inputs and wiring.outputs):
            raise UserError(
                f"The controller would have {len(wiring.inputs)} inputs and {len(wiring.outputs)} outputs. "
                "Choose a body with motors, and a body or an affect that gives it something to sense."
            )
        declared.append(declarations)
    _name_private_channels(parts, declared, wiring)
    for part in parts:
        if missing := [name for name in part.consults() if name not in wiring.private]:
            raise UserError(
                f"{part.title()} does not fit: it reads the traits {', '.join(missing)}, and exactly one other part "
                f"must have them. Choose a controller that does, or another {part.kind}."
            )
    return wiring, declared


def _name_private_channels(parts: Sequence[LoopPart], declared: list[Sequence[Declaration]], wiring: Wiring) -> None:
    private = [
        (part, item) for part, own in zip(parts, declared, strict=True) for item in own if isinstance(item, State)
    ]
    uses = Counter([*TICK_NAMES, *RESULTS, *wiring.channels, *(item.name for _, item in private)])
    for part, item in private:
        named = copy.copy(item)
        if uses[item.name] > 1:
            owner = part.option if sum(other.option == part.option for other in parts) == 1 else part.kind
            vars(named)["name"] = f"{owner}.{item.name}"
        wiring.private[named.name], wiring.owners[named.name] = named, part.title()


def reward_weights(parts: Sequence[LoopPart], declared: Sequence[Sequence[Declaration]], on: str) -> list[float]:
    """For each feeling, the weight in the reward of its `change` or of its `level`."""
    return [
        weight * (part.reward_on == on)
        for part, declarations in zip(parts, declared, strict=True)
        if isinstance(part, Affect)
        for weight in _by_feeling(part, declarations, "reward_weight").values()
    ]


def _by_feeling(affect: Affect, declarations: Sequence[Declaration], key: str) -> dict[str, float]:
    feelings = {item.name: item for item in declarations if isinstance(item, Feeling)}
    setting = getattr(affect, key)
    if isinstance(setting, list):
        setting = dict.fromkeys(setting, 1.0)
    elif not isinstance(setting, dict):
        setting = dict.fromkeys(feelings, float(setting))
    for name in setting.keys() - feelings.keys():
        raise UserError(f"affect.{affect.option}.{key}: there is no feeling '{name}'. {choices(name, feelings)}")
    return {label: setting.get(name, 0.0) for name, feeling in feelings.items() for label in feeling.labels}


def _check_needs(part: LoopPart, wiring: Wiring) -> None:
    missing = [name for name in part.needs() if name not in wiring and name not in TICK_NAMES]
    if missing:
        offers = ", ".join(dict.fromkeys(wiring.owners.values())) or "the other parts"
        raise UserError(
            f"{part.title()} does not fit: it needs the channels {', '.join(missing)}, but {offers} "
            f"offer only {', '.join(wiring.channels) or 'the outcome'}. Choose another {part.kind}."
        )


def _check_declarations(part: LoopPart, declarations: Sequence[Declaration]) -> None:
    allowed = (*_MAY_DECLARE[part.kind], Weights, Constant, State)
    names = [getattr(declaration, "name", None) for declaration in declarations]
    for declaration in declarations:
        if not isinstance(declaration, allowed):
            kinds = ", ".join(kind.__name__ for kind in allowed)
            raise UserError(f"{part.title()} declares {declaration!r}; it may declare {kinds} and Trait.")
        name, shape = declaration.name, getattr(declaration, "shape", ())
        if names.count(name) > 1 or not name.isidentifier() or name.startswith("_"):
            raise UserError(f"{part.title()} cannot name a channel '{name}': it is taken or not a name. Rename it.")
        reported = name in (*OUTCOME, "running", "task_reward") and isinstance(declaration, Channel)
        if (reported and not isinstance(declaration, State)) or (name in RESULTS and isinstance(declaration, Measure)):
            raise UserError(
                f"{part.title()} declares '{name}', which every trial has already, and which is recorded under that "
                "name. Leave the declaration out, or rename the channel."
            )
        whole = isinstance(shape, tuple) and all(hasattr(size, "__index__") and size >= 0 for size in shape)
        if not whole or len(shape) > 2 or getattr(declaration, "rows", 0) > _MOST_NUMBERS:
            raise UserError(
                f"{part.title()} gives '{name}' the size {shape}. A size is a whole number or (rows, columns), of up "
                f"to {_MOST_NUMBERS:,} numbers."
            )
