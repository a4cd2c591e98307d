"""The names that every tick has, and the rules for what a part may declare beside them."""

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
    Rating,
    Sense,
    Signal,
    State,
    Unit,
    Weights,
)
from agentlab.model.parts import Affect, LoopPart
from agentlab.support.errors import UserError, choices

OUTCOME = ("correct", "wrong", "confidence", "reward", "terminated", "truncated")
CLOCKWORK = ("step", "acted", "running")
CONTEXT = ("trial", "age", "lived", "progress", "rehearsal")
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
TICK_NAMES = (*GROUPS, *OUTCOME, *CLOCKWORK, *CONTEXT, "task_reward", "inputs", "outputs", "felt", "routes")
RESULTS = ("fitness", "shaped", "length")
# With `scale_inputs`, the controller sees (input - shift) * exp(-log_scale).
SCALING = ("input_shift", "input_log_scale")
# With `output_noise`, this block has the size of the noise on each output's logit.
NOISE = "output_noise"

_MOST_NUMBERS, _MOST_AXES = 50_000_000, 4
_MAY_DECLARE: dict[str, tuple[type, ...]] = {
    "environment": (Signal, Observation, Action, Measure),
    "body": (Sense, Motor, Measure, Rating),
    "affect": (Feeling, Measure, Rating),
    "controller": (Unit, Measure, Rating),
}


def shares_of(affect: Affect, declared: Sequence[Declaration], key: str) -> dict[str, float]:
    """For each label of the affect's feelings, its number in a setting that takes all, a list, or each by name."""
    feelings = {item.name: item for item in declared if isinstance(item, Feeling)}
    setting = getattr(affect, key)
    if isinstance(setting, list):
        setting = dict.fromkeys(setting, 1.0)
    elif not isinstance(setting, dict):
        setting = dict.fromkeys(feelings, float(setting))
    for name in setting.keys() - feelings.keys():
        raise UserError(f"affect.{affect.option}.{key}: there is no feeling '{name}'. {choices(name, feelings)}")
    return {label: setting.get(name, 0.0) for name, feeling in feelings.items() for label in feeling.labels}


def check_declarations(part: LoopPart, declared: Sequence[Declaration]) -> None:
    allowed = (*_MAY_DECLARE.get(part.kind, ()), Weights, Constant, State)
    names = [getattr(declaration, "name", None) for declaration in declared]
    for declaration in declared:
        if not isinstance(declaration, allowed):
            kinds = ", ".join(kind.__name__ for kind in allowed)
            raise UserError(f"{part.title()} declares {declaration!r}; it may declare {kinds} and Trait.")
        name = declaration.name
        if names.count(name) > 1 or not name.isidentifier() or name.startswith("_"):
            raise UserError(f"{part.title()} cannot name a channel '{name}': it is taken or not a name. Rename it.")
        reported = name in (*OUTCOME, "running", "task_reward") and isinstance(declaration, Channel)
        if (reported and not isinstance(declaration, State)) or (name in RESULTS and isinstance(declaration, Measure)):
            raise UserError(
                f"{part.title()} declares '{name}', which every trial has already, and which is recorded under that "
                "name. Leave the declaration out, or rename the channel."
            )
        _check_size(part, declaration)


def _check_size(part: LoopPart, declaration: Declaration) -> None:
    name, shape = declaration.name, getattr(declaration, "shape", ())
    whole = isinstance(shape, tuple) and all(hasattr(size, "__index__") and size >= 0 for size in shape)
    if not whole or len(shape) > _MOST_AXES or getattr(declaration, "rows", 0) > _MOST_NUMBERS:
        raise UserError(
            f"{part.title()} gives '{name}' the size {shape}. A size is a whole number or a shape of up to "
            f"{_MOST_AXES} axes, such as (rows, columns), with up to {_MOST_NUMBERS:,} numbers."
        )
    if isinstance(declaration, Rating) and shape:
        raise UserError(f"{part.title()} gives the rating '{name}' a size. Declare a Rating for each question.")
    if isinstance(declaration, Channel) and len(names := declaration.names):
        plain = not isinstance(names, str) and all(isinstance(each, str) and each.isidentifier() for each in names)
        if not (plain and shape and len(set(names)) == len(names) == declaration.rows):
            raise UserError(
                f"{part.title()} gives '{name}' the names {names}. Give it a size, and a different name of letters, "
                "digits and underscores for each of its numbers."
            )
