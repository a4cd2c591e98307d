"""Collects what each part declares, and refuses parts that do not fit."""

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
    Wiring,
)
from agentlab.model.parts import Affect, LoopPart
from agentlab.support.errors import UserError, choices

OUTCOME = ("correct", "wrong", "confidence", "reward", "terminated", "truncated")
CONTEXT = ("trial", "progress", "rehearsal")
CLOCKWORK = ("step", "acted", "running")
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
RESERVED = {*GROUPS, *OUTCOME, *CONTEXT, *CLOCKWORK, "inputs", "outputs", "felt", "routes", "fitness", "length"}
_MAY_DECLARE: dict[str, tuple[type, ...]] = {
    "environment": (Signal, Observation, Action, Measure),
    "body": (Sense, Motor),
    "affect": (Feeling,),
    "controller": (Unit, Weights),
    "control": (),
}


def wire(parts: Sequence[LoopPart], max_steps: int) -> tuple[Wiring, list[Sequence[Declaration]]]:
    """The public channels, and each part's declarations."""
    wiring = Wiring(max_steps)
    declared = []
    for part in parts:
        _check_needs(part, wiring)
        declarations = part.channels(wiring)
        _check_declarations(part, declarations)
        for declaration in declarations:
            if isinstance(declaration, Channel) and not isinstance(declaration, State):
                wiring.add(declaration, part.title())
            elif isinstance(declaration, Weights):
                wiring.weights[declaration.name] = declaration
        if isinstance(part, Affect):
            seen = _by_feeling(part, declarations, "to_input")
            wiring.felt += [label for label, chosen in seen.items() if chosen]
        if part.kind == "controller" and not (wiring.inputs and wiring.outputs):
            raise UserError(
                f"The controller would have {len(wiring.inputs)} inputs and {len(wiring.outputs)} outputs. "
                "Choose a body with motors, and a body or an affect that gives it something to sense."
            )
        declared.append(declarations)
    return wiring, declared


def reward_weights(parts: Sequence[LoopPart], declared: Sequence[Sequence[Declaration]]) -> list[float]:
    return [
        weight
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
    missing = [name for name in part.needs() if name not in wiring and name not in RESERVED]
    if missing:
        offers = ", ".join(dict.fromkeys(wiring.owners.values())) or "the other parts"
        raise UserError(
            f"{part.title()} does not fit: it needs the channels {', '.join(missing)}, but {offers} "
            f"offer only {', '.join(wiring.channels) or 'the outcome'}. Choose another {part.kind}."
        )


def _check_declarations(part: LoopPart, declarations: Sequence[Declaration]) -> None:
    allowed = (*_MAY_DECLARE[part.kind], State, Constant)
    names = [getattr(declaration, "name", None) for declaration in declarations]
    for declaration in declarations:
        if not isinstance(declaration, allowed):
            kinds = ", ".join(kind.__name__ for kind in allowed)
            raise UserError(f"{part.title()} declares {declaration!r}; it may declare {kinds} and Trait.")
        name = declaration.name
        if name in RESERVED or names.count(name) > 1 or not name.isidentifier() or name.startswith("_"):
            raise UserError(f"{part.title()} cannot name a channel '{name}': it is taken or not a name. Rename it.")
